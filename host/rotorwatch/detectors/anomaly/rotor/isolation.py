"""After an alarm: which motors, what kind of fault, and how bad."""

from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.graph import ROTOR_RESPONSES
from rotorwatch.detectors.anomaly.residuals import Detection, Isolation
from rotorwatch.detectors.anomaly.rotor.explanations import (
    LIFT,
    PAIR_PENALTY,
    STRONG_PENALTY,
    TURN,
    YAW,
    Explanations,
    Fits,
)
from rotorwatch.detectors.anomaly.rotor.response import Response
from rotorwatch.detectors.signals.windows import Flags, Ticks, box, ticks
from rotorwatch.finding import Kind, Suspect
from rotorwatch.flight import Floats

_QUIET_S = 1.5  # before the fault, to compare with
_ONSET_S, _KIND_AFTER_S = 0.5, 0.8
_TIE = 2.0  # in χ²
_UNSEEN = 100.0
_MOST_FLICKER = 0.5  # of a motor that is off half of the time: more is no size of a motor's fault
_NEARLY_DEAD = 0.7
_IDLE = 0.01  # of hover thrust
QUICK, _FELT, _COMMANDED = slice(0, 2), slice(2, 6), slice(6, 10)
_FLYING, CRUISING, _THRUST = 10, 11, slice(12, None)


def record_of(quick: Floats, response: Response, flying: Flags, cruising: Flags) -> Floats:
    """`quick` is the brief tilt residuals, in standard deviations."""
    flags = (flying, cruising)
    return np.concatenate((quick, response.felt, response.commanded, flags, response.thrust))


@dataclass(frozen=True)
class _Evidence:
    """Tick by tick, in today's hover thrust and from the level before the fault."""

    residual: Floats
    yawed: Floats  # the yaw torque that the motion shows
    thrust: Floats
    before: Ticks
    after: Ticks


class Isolator:
    def __init__(
        self,
        airframe: Airframe,
        explanations: Explanations,
        gain_variance: Floats,
        rate_hz: float,
        command_period_s: float,
    ) -> None:
        self._names, self._explanations = airframe.motor_names, explanations
        self._gain_variance, self._rate_hz, self._period_s = (
            gain_variance,
            rate_hz,
            command_period_s,
        )

    def isolate(self, record: Floats, detection: Detection, age: int) -> Isolation | None:
        scale = detection.scale
        if not (evidence := self._evidence(record, detection, age)):
            return None
        mean, variance, after = detection.mean, detection.variance, evidence.after
        after_s = len(after) / self._rate_hz
        if age and scale.steady:
            mean = np.append(mean[LIFT], evidence.residual[TURN, after].mean(axis=1))
        elif age:
            mean, variance = self._level(evidence, variance, after)
        elif not scale.steady:
            variance = variance + self._gain_variance * mean**2 * (0, 0, 0, 1)
        fits = self._explanations.fit(mean[:, None], variance[:, None], scale.steady, own=scale.own)
        single, pair = fits.single[:, 0].copy(), fits.pair[:, 0].copy()
        if after_s > 1.5 * _ONSET_S and not scale.steady:
            # A second motor shows best at the onset, before the airflow has changed.
            level, spread = self._level(evidence, variance, after[: ticks(_ONSET_S, self._rate_hz)])
            early = self._explanations.fit(level[:, None], spread[:, None], steady=False)
            pair -= np.maximum(early.single.min() - early.pair[:, 0] + PAIR_PENALTY, 0.0)
        sized = after_s > _KIND_AFTER_S
        kinds = [
            self._kind(evidence, variance, motor, scale.steady) if sized else (None, None)
            for motor in range(len(single))
        ]
        quick = np.zeros(len(single)) if scale.steady else self._quick_misfit(evidence, variance)
        quick -= quick.min()
        for motor, (kind, _) in enumerate(kinds):
            # A motor that follows its command does not gain thrust.
            too_strong = fits.lack[motor, 0] < 0
            if kind in (Kind.LOCK, Kind.FLUCTUATION):
                single[motor] -= STRONG_PENALTY * (too_strong + 1)
            elif sized and too_strong:
                single[motor] += STRONG_PENALTY
        single += quick
        states = _states(mean, variance)
        if fits.twist[0] < min(single.min(), pair.min()):
            return Isolation((Suspect(kind=Kind.YAW_IMBALANCE),), states)
        if pair.min() < single.min():
            return self._pair(replace(fits, pair=pair[:, None]), evidence, sized, states)
        best = int(single.argmin())
        tied = tuple(self._names[motor] for motor in np.flatnonzero(single < single[best] + _TIE))
        kind, severity = kinds[best] if sized or not age else self._dead(evidence, variance, best)
        suspect = Suspect(tied[0], kind=kind, severity=severity)
        if len(tied) > 1:
            suspect = Suspect(kind=kind, severity=severity, candidates=tied)
        ways = dict(zip(self._names, np.where(fits.lack[:, 0] < 0, 1, -1).tolist(), strict=True))
        return Isolation((suspect,), states, {name: ways[name] for name in tied})

    def _evidence(self, record: Floats, detection: Detection, age: int) -> _Evidence | None:
        scale = detection.scale
        count, alarm = record.shape[1], record.shape[1] - 1 - age
        onset = max(alarm - ticks(scale.window_s + scale.hold_s, self._rate_hz), 0)
        # What follows a tumble or a touchdown says nothing of the cause.
        upset = alarm + 1 + np.flatnonzero(record[CRUISING, alarm + 1 :] == 0)
        after = onset + np.flatnonzero(record[_FLYING, onset : min([count, *upset[:1]])])
        until = max(alarm - ticks(scale.gap_s, self._rate_hz), 0)
        before = np.flatnonzero(record[CRUISING, :until])[
            -ticks(max(_QUIET_S, scale.reference_s), self._rate_hz) :
        ]
        reference = (
            after if scale.steady else before[-ticks(2 * scale.reference_s, self._rate_hz) :]
        )
        if not (len(after) and len(reference)):
            return None
        level = max(record[_COMMANDED.start, reference].mean(), 0.05) / max(
            record[_FELT.start, reference].mean(), 0.05
        )
        residual = record[_FELT] - record[_COMMANDED] / level
        yaw = record[_FELT][YAW]
        if not scale.steady:
            residual -= residual[:, reference].mean(axis=1, keepdims=True)
        elif len(
            window := after[
                (after <= alarm) & (after > alarm - ticks(scale.window_s + 1, self._rate_hz))
            ]
        ):
            # The detection knew the airflow's part, and the flight's own beginning.
            residual[TURN] += (detection.mean - residual[:, window].mean(axis=1))[TURN, None]
        return _Evidence(
            residual, yaw - yaw[reference].mean(), record[_THRUST] / level, before, after
        )

    def _level(self, evidence: _Evidence, variance: Floats, span: Ticks) -> tuple[Floats, Floats]:
        """The mean of these ticks, and the variance that such means had before the fault."""
        length, after_s = min(len(span), len(evidence.before) // 3 + 1), len(span) / self._rate_hz
        spread = 1.5 * box(evidence.residual, length)[:, evidence.before].std(axis=1)
        # Over seconds the airflow changes, and a climb moves the lift by more than a motor does.
        drift = np.array(
            [0.03 + 0.15 * after_s, *[0.015 + 0.015 * after_s] * 2, 0.025 + 0.015 * after_s]
        )
        # In a spin, the error in yaw effectiveness outweighs the fault.
        yawed = self._gain_variance * evidence.yawed[span].mean() ** 2 * (0, 0, 0, 1)
        variance = np.where(variance > _UNSEEN, variance, spread**2 + drift**2 + yawed)
        return evidence.residual[:, span].mean(axis=1), variance

    def _quick_misfit(self, evidence: _Evidence, variance: Floats) -> Floats:
        """Each motor's χ² on the high-passed residuals: the onset without the drift."""
        total = np.zeros(len(self._names))
        for short_s, long_s in ((0.01, 0.1), (0.1, 0.4)):
            short = ticks(max(short_s, self._period_s), self._rate_hz)
            quick = box(evidence.residual, short) - box(
                evidence.residual, short + ticks(long_s, self._rate_hz)
            )
            noise = np.where(
                variance > _UNSEEN, variance, (quick[:, evidence.before] ** 2).mean(axis=1) + 1e-4
            )
            fits = self._explanations.fit(
                quick[:, evidence.after],
                np.tile(noise[:, None], len(evidence.after)),
                False,
                any_size=True,
            )
            total += fits.single.sum(axis=1) / (short + ticks(0.03, self._rate_hz))
        return total

    def _lack(self, evidence: _Evidence, variance: Floats, motor: int, steady: bool) -> Floats:
        """The thrust that this motor would lack at each tick, by the tilt and a steady yaw."""
        mark = self._explanations.marks[:, motor]
        weight = mark / (variance + 1e-3) * (0, 1, 1, steady)
        return weight @ evidence.residual / (weight @ mark)

    def _kind(
        self, evidence: _Evidence, variance: Floats, motor: int, steady: bool
    ) -> tuple[Kind | None, float | None]:
        """A weak motor lacks a share of its command, and a stuck one all of its changes."""
        length = ticks(0.1, self._rate_hz)
        lack, thrust = self._lack(evidence, variance, motor, steady), evidence.thrust[motor]
        after = evidence.after[2 * length :]
        slow_lack, slow_thrust = box(np.array([lack, np.maximum(thrust, _IDLE)]), length)[:, after]
        given, share = slow_thrust - slow_lack, slow_lack.sum() / slow_thrust.sum()
        as_weak = np.std(slow_lack - share * slow_thrust)
        # A loss that grows slowly also leaves the thrust constant, since the aircraft hovers on.
        if (
            not steady
            and given.std() < 0.4 * as_weak
            and as_weak > 0.02 + self._period_s / 2
            and given.mean() > 0.3
        ):
            return Kind.LOCK, float(given[: 2 * length].mean())
        mark = self._explanations.marks[1:3, motor]
        aside = (mark[::-1] * (1, -1)) @ evidence.residual[1:3] / (mark @ mark)
        shares = lack / np.maximum(thrust, 0.3)
        flicker, noise = (np.std((each - box(each, 5 * length))[after]) for each in (shares, aside))
        if not steady and flicker > max(2 * noise, 0.7 * abs(share)):
            size = float(np.sqrt(max(shares[after].var() - noise**2, 0.0)))
            return Kind.FLUCTUATION, size if size <= _MOST_FLICKER else None
        recent = slice(-ticks(2.0, self._rate_hz), None)
        share = slow_lack[recent].sum() / slow_thrust[recent].sum()
        return (Kind.EFFICIENCY_LOSS, float(min(share, 1.0))) if share > 0.03 else (None, None)

    def _dead(
        self, evidence: _Evidence, variance: Floats, motor: int
    ) -> tuple[Kind | None, float | None]:
        """A motor that gives next to nothing upsets the aircraft too soon for a finer reading."""
        late = evidence.after[len(evidence.after) // 2 :]
        lack = self._lack(evidence, variance, motor, steady=False)[late].mean()
        share = float(lack / max(evidence.thrust[motor, late].mean(), _IDLE))
        return (Kind.EFFICIENCY_LOSS, min(share, 1.0)) if share > _NEARLY_DEAD else (None, None)

    def _pair(
        self, fits: Fits, evidence: _Evidence, sized: bool, states: dict[str, int]
    ) -> Isolation:
        order = fits.pair[:, 0].argsort()
        alike = self._explanations.pairs[order[fits.pair[order, 0] < fits.pair[order[0], 0] + _TIE]]
        suspects = []
        for motor, lack in zip(alike[0], fits.pair_lack[order[0], :, 0], strict=True):
            share = min(
                float(lack / max(evidence.thrust[motor, evidence.after].mean(), _IDLE)), 1.0
            )
            if (alike == motor).any(axis=1).all():
                suspects.append(
                    Suspect(
                        self._names[motor],
                        kind=Kind.EFFICIENCY_LOSS,
                        severity=share if sized else None,
                    )
                )
        sure = {suspect.actuator for suspect in suspects}
        if doubtful := tuple(
            n for n in (self._names[m] for m in np.unique(alike)) if n not in sure
        ):
            suspects.append(Suspect(kind=Kind.EFFICIENCY_LOSS, candidates=doubtful))
        return Isolation(
            tuple(suspects), states, {name: -1 for s in suspects for name in s.actuators}
        )


def _states(mean: Floats, variance: Floats) -> dict[str, int]:
    least = np.maximum(np.sqrt(variance), 0.2 * np.abs(mean[1:]).max())
    signs = np.where(np.abs(mean) > least, np.sign(mean), 0).astype(int).tolist()
    seen = zip(ROTOR_RESPONSES, signs, variance < _UNSEEN, strict=True)
    return {name: sign for name, sign, is_seen in seen if is_seen}
