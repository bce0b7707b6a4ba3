"""From windows to findings: the vote, abstention, and lasting agreement."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.ensemble.network import CLASSES, HEALTHY, NAME, Ensemble, Vote
from rotorwatch.detectors.ensemble.section import Baseline, EnsembleSection
from rotorwatch.detectors.ensemble.views import (
    SENSES,
    Quad,
    command_shares,
    limited_to,
    shows,
    steady_lean_rad,
    views_of,
)
from rotorwatch.detectors.ensemble.windows import Cuts, Cutter
from rotorwatch.finding import Finding, Kind, State, Suspect, actuator_in_words
from rotorwatch.flight import Chunk, Floats
from rotorwatch.statement import Code, Statement

WINDOWS_FOR_NORMAL = 2
# Half of the windows since take-off, within these: a short hop has few, and a long flight has many
# gusts, each of which stays in the window for 8 s.
WINDOWS_FOR_ALARM = (4, 10)
# Their least mean probability, by the number of healthy flights. One flight may have been flown
# on an unusual day, so an alarm against it takes more.
ALARM_PROBABILITIES = (0.96, 0.94, 0.92)
_LEAST_RISE = 0.05
# Wind or a load off centre raises one motor and lowers the opposite one as much. A weak propeller
# leaves the opposite one alone, so that the pair rises by half of the motor's own rise.
_LEAST_PAIR_RISE, _LEAST_PAIR_SHARE = 0.04, 0.25
# But wind on an aircraft that is also loaded off centre yaws it too, just as a weak propeller does.
_LEANING_RAD, _PROBABILITY_LEANING = 0.1, 0.985


@dataclass(frozen=True)
class _Opinion:
    winner: int
    probability: float
    entropy: float
    baseline: Baseline
    ratios: Floats  # each motor's share of the commands, over its share in the profile
    lean_rad: float


class EnsembleDetector:
    """An alarm stands until the aircraft has landed."""

    slowest_test_s = float(WINDOWS_FOR_ALARM[0] - WINDOWS_FOR_NORMAL)  # a window comes each second

    def __init__(self, ensemble: Ensemble, section: EnsembleSection, tracer: Tracer) -> None:
        self._ensemble, self._tracer, self._quad = ensemble, tracer, Quad.of(section.airframe)
        self._baselines = {s: section.baselines[s] for s in SENSES if s in section.baselines}
        self._means = {
            senses: np.reshape(baseline.mean_features, ensemble.settings.feature_shape)
            for senses, baseline in self._baselines.items()
        }
        self._cutter = Cutter()
        self._agreeing: deque[_Opinion] = deque(maxlen=WINDOWS_FOR_ALARM[1])
        self._windows_since_take_off = 0
        self._said: tuple[State, Statement | None] = (State.UNKNOWN, None)

    def update(self, chunk: Chunk) -> list[Finding]:
        cuts = self._cutter.update(chunk)
        moments: list[tuple[float, _Opinion | bool | None]] = list(cuts.breaks)
        if len(cuts.time_s):
            moments += zip(cuts.time_s.tolist(), self._opinions(cuts), strict=True)
        findings = []
        for time_s, moment in sorted(moments, key=lambda pair: pair[0]):
            landed = moment is False
            if landed:
                self._windows_since_take_off = 0
            elif self._said[0].is_alarm:
                continue
            if isinstance(moment, _Opinion):
                finding = self._weigh(time_s, moment)
            else:
                self._agreeing.clear()
                why = Code.INPUTS_UNLIKE if moment is None else Code.NOT_CRUISING
                finding = Finding(time_s, NAME, State.UNKNOWN, None if landed else why())
            if (finding.state, finding.statement) != self._said:
                self._said = (finding.state, finding.statement)
                findings.append(finding)
        return findings

    def notes(self) -> list[Statement]:
        return []

    def _opinions(self, cuts: Cuts) -> list[_Opinion | None]:
        """Each window's, through the richest signals that it shares with the profile."""
        count = len(cuts.time_s)
        opinions: list[_Opinion | None] = [None] * count
        curves, left = np.empty((count, len(CLASSES) + 2)), np.ones(count, bool)
        for senses, baseline in self._baselines.items():
            if not left.any():
                break
            chosen = np.flatnonzero(left & shows(cuts.windows, senses))
            if not len(chosen):
                continue
            left[chosen] = False
            windows = limited_to(cuts.windows[chosen], senses)
            views = views_of(windows, self._quad)
            vote = Vote.of(self._ensemble.probabilities(views, self._means[senses]))
            ratio = command_shares(windows) / baseline.command_shares
            lean_rad = steady_lean_rad(windows)
            curves[chosen, :-2], curves[chosen, -2] = vote.probabilities, vote.entropy
            curves[chosen, -1] = baseline.entropy_threshold
            for at, index in enumerate(chosen):
                winner, probability = int(vote.winner[at]), float(vote.probabilities[at].max())
                entropy = float(vote.entropy[at])
                opinions[index] = _Opinion(
                    winner, probability, entropy, baseline, ratio[at], lean_rad[at]
                )
        for name, curve in zip((*CLASSES, "entropy", "threshold"), curves[~left].T, strict=True):
            self._tracer.add(f"{NAME}.{name}", cuts.time_s[~left], curve)
        return opinions

    def _weigh(self, time_s: float, opinion: _Opinion) -> Finding:
        agreeing, baseline = self._agreeing, opinion.baseline
        accepted = opinion.entropy < baseline.entropy_threshold
        if not accepted or (agreeing and agreeing[-1].winner != opinion.winner):
            agreeing.clear()
        if accepted:
            agreeing.append(opinion)
        self._windows_since_take_off += 1
        least, most = WINDOWS_FOR_ALARM
        needed = min(max(self._windows_since_take_off // 2, least), most)
        if opinion.winner == HEALTHY:
            if len(agreeing) >= WINDOWS_FOR_NORMAL:
                return Finding(time_s, NAME, State.NORMAL)
        elif len(agreeing) >= needed and (alarm := self._alarm(time_s, list(agreeing)[-needed:])):
            return alarm
        return Finding(time_s, NAME, State.UNKNOWN, Code.UNSURE())

    def _alarm(self, time_s: float, agreeing: list[_Opinion]) -> Finding | None:
        """Networks can be sure of nonsense, so the commands themselves must bear them out."""
        latest, motor = agreeing[-1], agreeing[-1].winner - 1
        probability = float(np.mean([each.probability for each in agreeing]))
        ratios = np.mean([each.ratios for each in agreeing], axis=0)
        rise = float(ratios[motor] / max(np.delete(ratios, motor).mean(), 1e-9) - 1)
        pair_rise = ratios[motor] + ratios[self._quad.opposite[motor]] - ratios.sum() / 2
        leans = np.mean([each.lean_rad for each in agreeing]) > _LEANING_RAD
        flights = min(latest.baseline.flights, len(ALARM_PROBABILITIES))
        if not (
            probability >= (_PROBABILITY_LEANING if leans else ALARM_PROBABILITIES[flights - 1])
            and ratios.argmax() == motor
            and rise >= _LEAST_RISE
            and pair_rise >= max(_LEAST_PAIR_RISE, _LEAST_PAIR_SHARE * rise)
        ):
            return None
        name = CLASSES[latest.winner]
        evidence = Code.NETWORKS_AGREE(motor=actuator_in_words(name), windows=len(agreeing))
        details = {
            "probability": round(probability, 4),
            "entropy": round(latest.entropy, 4),
            "threshold": latest.baseline.entropy_threshold,
            "command_rise": round(rise, 3),
        }
        suspect = Suspect(name, kind=Kind.EFFICIENCY_LOSS)
        return Finding(time_s, NAME, State.FAULTY, evidence, suspect, details)
