"""Which motor, what kind of fault, and how bad."""

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.evidence import Diagnosis, Test
from rotorwatch.detectors.anomaly.graph import ROTOR_RESPONSES
from rotorwatch.detectors.anomaly.rotor import rows
from rotorwatch.detectors.anomaly.rotor.tolerance import Tolerance
from rotorwatch.detectors.anomaly.windows import Ticks, box, ticks
from rotorwatch.finding import Kind, Suspect
from rotorwatch.flight import Floats
from rotorwatch.statement import Code

_QUIET_S = 1.5
_KIND_AFTER_S = 0.8
_FINEST = np.array([0.03, 0.012, 0.012, 0.02])  # no residual is trusted further
_LEAST_LOSS = 0.03
_FLICKER_RATE_HZ = 60.0
_SLIGHT = 0.15
_UNSEEN = 1e3
# In units of χ².
_TIE, _FLICKER_TIE = 2.0, 6.0
_TOO_STRONG = 4.0  # motors weaken far more often than they stick high
_IMPOSSIBLE = 12.0  # none is steadily too strong while it follows its command


class Diagnostician:
    def __init__(self, airframe: Airframe, tolerance: Tolerance, rate_hz: float) -> None:
        self._names, self._mixer = airframe.motor_names, airframe.mixer()
        self._tolerance, self._has_lift, self._rate_hz = tolerance, tolerance.feels_airflow, rate_hz

    def diagnose(self, record: Floats, test: Test, age: int) -> Diagnosis | None:
        sudden = test.drift > 0
        onset = max(record.shape[1] - 1 - age - (test.span // 2 if sudden else test.window), 0)
        usable = record[rows.CALM if sudden else rows.USABLE] > 0
        fit_until = np.flatnonzero(~usable[max(record.shape[1] - 1 - age, 0) :])
        if sudden and len(fit_until):
            # What follows a tumble or a touchdown says nothing of the cause.
            usable[record.shape[1] - 1 - age + fit_until[0] :] = False
        after = onset + np.flatnonzero(usable[onset:])
        if not len(after):
            return None
        residual, thrust, airflow = (
            record[rows.RESIDUAL].copy(),
            record[rows.THRUST],
            record[rows.AIRFLOW],
        )
        spread = np.array(
            [_UNSEEN, *[self._tolerance.day_tilt / 2] * 2, self._tolerance.day_yaw / 2]
        )
        jitter = None
        if sudden:
            until = record.shape[1] - age - test.lead
            before = np.flatnonzero(usable[:until])[-ticks(_QUIET_S, self._rate_hz) :]
            if not len(before):
                return None
            # The level has been taking the fault for a payload; undo that.
            ratio = record[rows.LEVEL] / record[rows.LEVEL, before].mean()
            residual[0] -= thrust.sum(axis=0) * (ratio - 1)
            residual[1:] *= ratio
            thrust = thrust * ratio
            nearest = before[-max(test.drift, test.span) :]
            residual -= residual[:, nearest].mean(axis=1, keepdims=True)
            airflow = airflow - airflow[:, nearest].mean(axis=1, keepdims=True)
            jitter = self._jitter(residual, before, after)
            spread = self._spread(residual, before, after)
        level = residual[:, after].mean(axis=1)
        wind_tilt, wind_yaw = self._tolerance.wind(airflow[:, after].mean(axis=1)[:, None])
        spread = np.hypot(spread, [0.0, wind_tilt.max() / 2, wind_tilt.max() / 2, wind_yaw[0] / 2])

        misfit, lack = self._fit(level[:, None], spread)
        if jitter is not None:
            misfit += jitter
        lacks = self._fit(residual, spread * (_UNSEEN, 1, 1, 1 if not sudden else _UNSEEN))[1]
        kinds = [
            self._kind(lacks[motor], thrust[motor], after, residual, motor, sudden)
            for motor in range(len(self._names))
        ]
        for motor, (kind, _, _) in enumerate(kinds):
            if kind is Kind.LOCK:
                misfit[motor] -= _IMPOSSIBLE
            elif lack[motor, 0] < 0 and kind is not Kind.FLUCTUATION:
                settled = len(after) > _KIND_AFTER_S * self._rate_hz
                misfit[motor] += _IMPOSSIBLE if settled else _TOO_STRONG
        best = int(misfit.argmin())
        kind, severity, severity_sd = kinds[best]
        tied = self._tied(misfit, lack[:, 0], kind, len(after) / self._rate_hz)
        if kind is Kind.FLUCTUATION:
            level = residual[:, after] @ np.sign(lacks[best, after]) / len(after)
        ways = np.where((lack[:, 0] < 0) & (kind is not Kind.FLUCTUATION), 1, -1)
        names = tuple(self._names[motor] for motor in tied)
        caveat = None
        if not sudden and kind in (Kind.EFFICIENCY_LOSS, None):
            caveat = Code.LIKE_A_LOAD()
        suspect = Suspect(
            actuator=names[0] if len(names) == 1 else None,
            kind=kind,
            severity=severity,
            severity_sd=severity_sd,
            candidates=names if len(names) > 1 else (),
        )
        directions = {self._names[motor]: int(ways[motor]) for motor in tied}
        return Diagnosis(suspect, self._states(level, spread), directions, caveat)

    def _tied(self, misfit: Floats, lack: Floats, kind: Kind | None, seen_s: float) -> Ticks:
        """The opposite motor tilts it alike; only the lift and the yaw tell them apart."""
        best = misfit.argmin()
        tied = misfit < misfit[best] + (_FLICKER_TIE if kind is Kind.FLUCTUATION else _TIE)
        aliased = kind is Kind.FLUCTUATION and self._rate_hz < _FLICKER_RATE_HZ
        unlikely = kind is None and seen_s > _KIND_AFTER_S and -_SLIGHT < lack[best] < 0
        if aliased or unlikely:
            tied[(self._mixer[1:3, best] @ self._mixer[1:3]).argmin()] = True
        return np.flatnonzero(tied)

    def _fit(self, residual: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """For each motor: the χ² that it leaves unexplained, and the thrust it would lack."""
        marks, scaled = -self._mixer / spread[:, None], residual / spread[:, None]
        weight = (marks**2).sum(axis=0)[:, None]
        lack = marks.T @ scaled / weight
        return (scaled**2).sum() - (lack**2 * weight).sum(axis=1), lack

    def _spread(self, residual: Floats, before: Ticks, after: Ticks) -> Floats:
        """How far a mean as long as `after` strayed before the fault."""
        length = min(len(after), len(before) // 3 + 1)
        spread = np.hypot(1.5 * box(residual, length)[:, before].std(axis=1), _FINEST)
        # Over seconds, a climb or an updraught moves the lift by more than a motor does.
        spread[0] = (
            np.hypot(spread[0], 0.3 * len(after) / self._rate_hz) if self._has_lift else _UNSEEN
        )
        return spread

    def _jitter(self, residual: Floats, before: Ticks, after: Ticks) -> Floats:
        """The χ² of the quick changes, the onset among them, which no drift can mislead."""
        total = np.zeros(len(self._names))
        for short_s, long_s in ((0.01, 0.1), (0.1, 0.4)):
            short, long = ticks(short_s, self._rate_hz), ticks(long_s, self._rate_hz) + 1
            quick = box(residual, short) - box(residual, long)
            spread = np.hypot(np.sqrt((quick[:, before] ** 2).mean(axis=1)), _FINEST / 2)
            spread[0] = spread[0] if self._has_lift else _UNSEEN
            # Where the model is off by a share, a large fault must not decide by that alone.
            size = np.hypot(quick[1, after], quick[2, after])
            damped = quick[:, after] / np.sqrt(1 + (size / 0.2) ** 2)
            total += self._fit(damped, spread)[0] / (short + ticks(0.03, self._rate_hz))
        return total

    def _kind(
        self, lack: Floats, thrust: Floats, after: Ticks, residual: Floats, motor: int, sudden: bool
    ) -> tuple[Kind | None, float | None, float | None]:
        """A weak motor lacks a share of its command, and a stuck one all of its changes."""
        if len(after) < _KIND_AFTER_S * self._rate_hz:
            return None, None, None
        after = after[ticks(0.1, self._rate_hz) :]
        aside = self._tolerance.per_motor(residual)[1, motor]
        length = ticks(0.1, self._rate_hz)
        slow_lack, slow_thrust = box(np.array([lack, thrust]), length)[:, after]
        given = slow_thrust - slow_lack
        share = slow_lack.sum() / slow_thrust.sum()
        as_weak = np.std(slow_lack - share * slow_thrust)
        # A loss that grows slowly also leaves the thrust constant, since the aircraft hovers on.
        if sudden and given.std() < 0.4 * as_weak and as_weak > 0.02:
            return Kind.LOCK, float(given.mean()), float(given.std())
        shares = (lack / np.maximum(thrust, 0.3))[after]
        flicker, noise = (
            np.std((values - box(values, 5 * length))[after])
            for values in (lack / np.maximum(thrust, 0.3), aside)
        )
        if flicker > max(2 * noise, 0.7 * abs(share)):
            return Kind.FLUCTUATION, float(np.sqrt(max(shares.var() - noise**2, 0.0))), None
        recent = slice(-ticks(2.0, self._rate_hz), None)
        share = slow_lack[recent].sum() / slow_thrust[recent].sum()
        if share < _LEAST_LOSS:
            return None, None, None
        return Kind.EFFICIENCY_LOSS, float(min(share, 1.0)), None

    def _states(self, level: Floats, spread: Floats) -> dict[str, int]:
        least = np.maximum(spread, 0.2 * np.abs(level[1:]).max())
        signs = np.where(np.abs(level) > least, np.sign(level), 0).astype(int).tolist()
        seen = zip(ROTOR_RESPONSES, signs, spread < _UNSEEN, strict=True)
        return {name: sign for name, sign, is_seen in seen if is_seen}
