"""Believes the autopilot's estimates only while its raw sensors agree with them."""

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
from rotorwatch.detectors.signals.switches import ATTITUDE_BELIEVED, PATH_BELIEVED
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, Floats
from rotorwatch.statement import Code, Statement

_DOUBT_S = 5.0  # an estimator takes seconds to find its way back
_WINDOW_S = 2.0
_SLOWEST_HZ = 8.0  # fewer samples than this are mostly aliased vibration
_FASTEST_SINK_MS = 50.0  # past the terminal speed of a small aircraft
# A vibrating accelerometer reads about 1.5 m/s² off, and misses a part of any violent motion.
_FORCE_ERROR_MS2, _ERROR_SHARE = 2.5, 0.5
_DRIFT_S, _SPEED_ERROR_MS = 3.0, 1.3
_JUMP_S, _JUMP_DEG = 0.3, 20.0
_CALM_S, _CALM_RADS, _ASKEW_DEG = 2.0, 0.1, 45.0
_NOTEWORTHY_S = 2.0


class Estimator:
    def __init__(self, rates_hz: Mapping[str, float]) -> None:
        def fast(names: tuple[str, ...]) -> bool:
            return all(rates_hz.get(name, 0.0) >= _SLOWEST_HZ for name in names)

        self._has_accel, self._has_gyro = fast(ACCEL), fast(GYRO)
        self._has = {
            PATH_BELIEVED: "down_m" in rates_hz or "vd_ms" in rates_hz,
            ATTITUDE_BELIEVED: "roll_rad" in rates_hz,
        }
        self._belied_s = dict.fromkeys(self._has, -np.inf)
        self._doubted: dict[str, tuple[float, int]] = {}  # in the air: from when, and how long

    def update(self, motion: Motion) -> dict[str, Mask]:
        """For the new ticks. `motion` must hold live sensors only."""
        believed, time_s = {}, motion.time_s[motion.first_new :]
        for switch, belied in ((ATTITUDE_BELIEVED, self._attitude), (PATH_BELIEVED, self._path)):
            if self._has[switch]:
                moments_s = np.where(belied(motion)[motion.first_new :], time_s, -np.inf)
                latest_s = np.maximum(np.maximum.accumulate(moments_s), self._belied_s[switch])
                self._belied_s[switch] = latest_s[-1]
                believed[switch] = time_s - latest_s > _DOUBT_S + 0.5 / RATE_HZ
        return believed

    def count(self, time_s: Floats, switches: Mapping[str, Mask], matters: Mask) -> None:
        for switch in self._has.keys() & switches.keys():
            if (doubted := matters & ~switches[switch]).any():
                since_s, ticks = self._doubted.get(switch, (float(time_s[doubted][0]), 0))
                self._doubted[switch] = (since_s, ticks + int(doubted.sum()))

    def notes(self) -> Iterator[Statement]:
        codes = {PATH_BELIEVED: Code.PATH_DOUBTED, ATTITUDE_BELIEVED: Code.ATTITUDE_DOUBTED}
        for switch, code in codes.items():
            since_s, ticks = self._doubted.get(switch, (0.0, 0))
            if ticks >= _NOTEWORTHY_S * RATE_HZ:
                yield code(since_s=since_s)

    def _path(self, motion: Motion) -> Mask:
        sink_ms = mean_over(motion.sink_ms, _DRIFT_S)
        belied = np.abs(motion.sink_ms) > _FASTEST_SINK_MS
        # The barometer pulls the height back, while a speed that has run away stays.
        sunk_ms = change_over(motion["down_m"], _DRIFT_S) / _DRIFT_S
        slower_ms = np.minimum(np.abs(sink_ms), np.abs(sunk_ms))
        belied |= np.abs(sunk_ms - sink_ms) > _SPEED_ERROR_MS + _ERROR_SHARE * slower_ms
        if self._has_accel and motion.has("roll_rad", "pitch_rad"):
            felt = (motion.stack(ACCEL) * motion.down).sum(axis=1) + GRAVITY_MS2
            claimed_ms2 = change_over(motion.sink_ms, _WINDOW_S) / _WINDOW_S
            felt_ms2 = mean_over(felt, _WINDOW_S)
            # A blow is too brief for the samples, so they may well show more than the estimate.
            excess_ms2 = np.abs(claimed_ms2) - (1 + _ERROR_SHARE) * np.abs(felt_ms2)
            violent = highest_over(np.abs(motion.force_g - 1), _WINDOW_S) > 1
            gaps = share_over(change_over(motion["az_ms2"], 0.05) == 0, _WINDOW_S) > 0.6
            belied |= (excess_ms2 > _FORCE_ERROR_MS2) & ~violent & ~gaps
        return belied

    def _attitude(self, motion: Motion) -> Mask:
        belied = np.zeros(len(motion), bool)
        if not self._has_gyro:
            return belied
        moved_deg = angle_deg((motion.down * ago(motion.down, _JUMP_S)).sum(axis=1))
        # An attitude that is logged slowly arrives late, and in steps.
        turned_deg = np.degrees(highest_over(motion.spin_rads, 2 * _JUMP_S)) * _JUMP_S
        belied |= moved_deg > _JUMP_DEG + (1 + _ERROR_SHARE) * turned_deg
        if self._has_accel and (motion.tilt_deg[motion.first_new :] > _ASKEW_DEG).any():
            # Nothing that is tilted so far stays calm at 1 g, unless that force points up.
            upright = -(motion.force_vector_g * motion.down).sum(axis=1) / motion.force_g
            calm = (np.abs(motion.force_g - 1) < 0.1) & (motion.sway_rads < _CALM_RADS)
            belied |= throughout(calm, _CALM_S) & (angle_deg(upright) > _ASKEW_DEG)
        return belied
