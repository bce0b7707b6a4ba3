"""Marks the autopilot's estimates invalid while its raw sensors contradict them."""

from collections.abc import Iterator, Mapping

import numpy as np

from rotorwatch.detectors.signals.motion import (
    RATE_HZ,
    Mask,
    Motion,
    ago,
    angle_deg,
    change_over,
    highest_over,
    mean_over,
    share_over,
    throughout,
)
from rotorwatch.detectors.signals.switches import ATTITUDE_VALID, PATH_VALID
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, Floats
from rotorwatch.statement import Code, Statement

_HOLD_OFF_S = 5.0  # hold-off after a contradiction: an estimator takes seconds to reconverge
_WINDOW_S = 2.0
_MIN_RATE_HZ = 8.0  # fewer samples than this are mostly aliased vibration
_MAX_SINK_MS = 50.0  # past the terminal speed of a small aircraft
# A vibrating accelerometer reads about 1.5 m/s² off, and misses a part of any violent motion.
_FORCE_ERROR_MS2, _ERROR_SHARE = 2.5, 0.5
_DRIFT_S, _SPEED_ERROR_MS = 3.0, 1.3
_JUMP_S, _JUMP_DEG = 0.3, 20.0
_CALM_S, _CALM_RADS, _MISMATCH_DEG = 2.0, 0.1, 45.0
_MIN_NOTED_S = 2.0


class EstimateValidator:
    def __init__(self, rates_hz: Mapping[str, float]) -> None:
        def fast(names: tuple[str, ...]) -> bool:
            return all(rates_hz.get(name, 0.0) >= _MIN_RATE_HZ for name in names)

        self._has_accel, self._has_gyro = fast(ACCEL), fast(GYRO)
        self._has = {
            PATH_VALID: "down_m" in rates_hz or "vd_ms" in rates_hz,
            ATTITUDE_VALID: "roll_rad" in rates_hz,
        }
        self._contradicted_s = dict.fromkeys(self._has, -np.inf)
        self._invalid: dict[str, tuple[float, int]] = {}  # first time, and ticks

    def update(self, motion: Motion) -> dict[str, Mask]:
        """For the new ticks. `motion` must hold live sensors only."""
        valid, time_s = {}, motion.time_s[motion.first_new :]
        for switch, contradicted in ((ATTITUDE_VALID, self._attitude), (PATH_VALID, self._path)):
            if self._has[switch]:
                moments_s = np.where(contradicted(motion)[motion.first_new :], time_s, -np.inf)
                latest_s = np.maximum(
                    np.maximum.accumulate(moments_s), self._contradicted_s[switch]
                )
                self._contradicted_s[switch] = latest_s[-1]
                valid[switch] = time_s - latest_s > _HOLD_OFF_S + 0.5 / RATE_HZ
        return valid

    def count(self, time_s: Floats, switches: Mapping[str, Mask], relevant: Mask) -> None:
        for switch in self._has.keys() & switches.keys():
            if (invalid := relevant & ~switches[switch]).any():
                since_s, ticks = self._invalid.get(switch, (float(time_s[invalid][0]), 0))
                self._invalid[switch] = (since_s, ticks + int(invalid.sum()))

    def notes(self) -> Iterator[Statement]:
        codes = {PATH_VALID: Code.PATH_DOUBTED, ATTITUDE_VALID: Code.ATTITUDE_DOUBTED}
        for switch, code in codes.items():
            since_s, ticks = self._invalid.get(switch, (0.0, 0))
            if ticks >= _MIN_NOTED_S * RATE_HZ:
                yield code(since_s=since_s)

    def _path(self, motion: Motion) -> Mask:
        sink_ms = mean_over(motion.sink_ms, _DRIFT_S)
        contradicted = np.abs(motion.sink_ms) > _MAX_SINK_MS
        # The barometer corrects the height, while a diverged vertical speed stays wrong.
        sunk_ms = change_over(motion["down_m"], _DRIFT_S) / _DRIFT_S
        slower_ms = np.minimum(np.abs(sink_ms), np.abs(sunk_ms))
        contradicted |= np.abs(sunk_ms - sink_ms) > _SPEED_ERROR_MS + _ERROR_SHARE * slower_ms
        if self._has_accel and motion.has("roll_rad", "pitch_rad"):
            measured = (motion.stack(ACCEL) * motion.down).sum(axis=1) + GRAVITY_MS2
            estimated_ms2 = change_over(motion.sink_ms, _WINDOW_S) / _WINDOW_S
            measured_ms2 = mean_over(measured, _WINDOW_S)
            # The samples may show more acceleration than the estimate, so test only the reverse.
            excess_ms2 = np.abs(estimated_ms2) - (1 + _ERROR_SHARE) * np.abs(measured_ms2)
            violent = highest_over(np.abs(motion.force_g - 1), _WINDOW_S) > 1
            gaps = share_over(change_over(motion["az_ms2"], 0.05) == 0, _WINDOW_S) > 0.6
            contradicted |= (excess_ms2 > _FORCE_ERROR_MS2) & ~violent & ~gaps
        return contradicted

    def _attitude(self, motion: Motion) -> Mask:
        contradicted = np.zeros(len(motion), bool)
        if not self._has_gyro:
            return contradicted
        moved_deg = angle_deg((motion.down * ago(motion.down, _JUMP_S)).sum(axis=1))
        # An attitude that is logged slowly arrives late, and in steps.
        turned_deg = np.degrees(highest_over(motion.spin_rads, 2 * _JUMP_S)) * _JUMP_S
        contradicted |= moved_deg > _JUMP_DEG + (1 + _ERROR_SHARE) * turned_deg
        if self._has_accel and (motion.tilt_deg[motion.first_new :] > _MISMATCH_DEG).any():
            # Nothing that is tilted so far stays calm at 1 g, unless that force points up.
            upright = -(motion.force_vector_g * motion.down).sum(axis=1) / motion.force_g
            calm = (np.abs(motion.force_g - 1) < 0.1) & (motion.sway_rads < _CALM_RADS)
            contradicted |= throughout(calm, _CALM_S) & (angle_deg(upright) > _MISMATCH_DEG)
        return contradicted
