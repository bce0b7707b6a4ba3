"""One flight judged against one profile, window by window and as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rotorwatch.detectors import anomaly, ensemble
from rotorwatch.detectors.ensemble.network import CLASSES, Ensemble, Vote
from rotorwatch.detectors.ensemble.section import EnsembleSection
from rotorwatch.detectors.ensemble.views import SENSES, Quad, Singles, limited_to, shows, views_of
from rotorwatch.detectors.ensemble.windows import windows_of
from rotorwatch.detectors.model import find_model
from rotorwatch.detectors.signals import conditioned
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import Profile
from tools.bench import Figures

ALONE = Options(methods=(ensemble,))
BESIDE_ANOMALY = Options(methods=(anomaly, ensemble))
_MOST_WINDOWS = 10_000


def profile_of(healthy: Sequence[Flight], options: Options = BESIDE_ANOMALY) -> Profile:
    return calibrate(healthy, options).profile


@dataclass(frozen=True)
class Trial:
    flight: Flight
    profile: Profile
    damaged: tuple[str, ...] = ()  # motors
    models: tuple[Path, ...] = ()

    @cached_property
    def windows(self) -> tuple[Singles, float]:
        """Each member's probabilities for each window, and the profile's threshold."""
        section = EnsembleSection.model_validate(self.profile.section(ensemble.NAME, "autopilot"))
        windows = windows_of(conditioned(self.flight), _MOST_WINDOWS)
        senses = next(s for s in SENSES if s in section.baselines and shows(windows, s).all())
        baseline, network = section.baselines[senses], Ensemble(find_model("ensemble", self.models))
        views = views_of(limited_to(windows, senses), Quad.of(section.airframe))
        healthy = np.reshape(baseline.mean_features, network.settings.feature_shape)
        return network.probabilities(views, healthy), baseline.entropy_threshold

    def accused(self, options: Options) -> set[str] | None:
        """Every motor that a finding named, or None if there was no finding."""
        findings = judge(self.flight, self.profile, Options(options.methods, self.models)).findings
        return {motor for f in findings for motor in f.suspect.accused} if findings else None


def score_windows(
    trials: Sequence[Trial], members: slice = slice(None), threshold: float | None = None
) -> Figures:
    """By the profile's threshold, unless one is given."""
    windows = accepted = right = 0
    for trial in trials:
        probabilities, own = trial.windows
        vote = Vote.of(probabilities[:, members])
        sure = vote.entropy < (own if threshold is None else threshold)
        truths = [CLASSES.index(name) for name in trial.damaged or ("healthy",)]
        windows += len(sure)
        accepted += int(sure.sum())
        right += int(np.isin(vote.winner[sure], truths).sum())
    return {
        "windows": windows,
        "accepted": accepted,
        "coverage": accepted / windows,
        "accuracy": right / accepted if accepted else None,  # 0 of 0 is not 100%
    }


def count_findings(trials: Sequence[Trial], options: Options = ALONE) -> tuple[int, int]:
    """Flights whose findings name damaged motors alone, and flights with any other finding."""
    found = [(each, t) for t in trials if (each := t.accused(options)) is not None]
    right = sum(bool(each) and each <= set(trial.damaged) for each, trial in found)
    return right, len(found) - right


def score_case(case: str, trials: Sequence[Trial]) -> Figures:
    ours, theirs = count_findings(trials), count_findings(trials, Options(methods=(anomaly,)))
    return {
        "case": case,
        **score_windows(trials),
        "flights": len(trials),
        **dict(zip(("named", "wrong"), ours, strict=True)),
        **dict(zip(("anomaly_named", "anomaly_wrong"), theirs, strict=True)),
    }
