"""Hears rotors that shake a filtered or softly mounted sensor too little to pass for loud.

Levels here are sums over a sensor's three axes, and `limits` are means.
"""

from rwboard.block import CODES_PER_DOUBLING

# The mean accelerometer level at 0.2 m/s² RMS: twice an MPU6050's noise, a fifth of a hover.
QUIET_LEVEL = 945
# The mean gyro level at 0.7 °/s RMS: nine times its noise, and more than a steady hand gives.
QUIET_GYRO_LEVEL = 707
DEAF = 1 << 15  # a limit that nothing passes

_ABOVE_REST = 75  # 1.5 times
_FAINTEST_LEVEL = 640  # 0.04 m/s² RMS; a hand gives a low-noise sensor up to 0.033 (a PX4 log)
_REST_BLOCKS = 12
_MAX_EXCESS = 3 * 64  # so that a knock is soon forgotten
_SMOOTHING_SHIFT = 2  # 0.16 s: at a low sample rate, one block's level is mostly chance


class Hum:
    def __init__(self, limits: "tuple[int, int] | None" = None) -> None:
        """With no `limits` for accelerometer and gyro, it takes them from the sensor at rest."""
        self._finds_limits = limits is None
        accel, gyro = limits or (QUIET_LEVEL, QUIET_GYRO_LEVEL)
        self._accel_limit, self._gyro_limit = 3 * accel, 3 * gyro
        self._heard = -_MAX_EXCESS
        self._rest_accel = self._rest_gyro = DEAF
        self._accel_sum = self._gyro_sum = self._rested = 0

    def hears(self, accel: int, gyro: int, may_rest: bool) -> bool:
        if self._finds_limits:
            self._follow_rest(accel, gyro, may_rest)
        excess = max(accel - self._accel_limit, gyro - self._gyro_limit, -_MAX_EXCESS)
        self._heard += (min(excess, _MAX_EXCESS) - self._heard) >> _SMOOTHING_SHIFT
        return self._heard > 0

    def _follow_rest(self, accel: int, gyro: int, may_rest: bool) -> None:
        if may_rest:
            self._accel_sum += accel
            self._gyro_sum += gyro
            self._rested += 1
            if self._rested < _REST_BLOCKS:
                return
            self._rest_accel = min(self._rest_accel, self._accel_sum // (3 * _REST_BLOCKS))
            self._rest_gyro = min(self._rest_gyro, self._gyro_sum // (3 * _REST_BLOCKS))
            # Not the gyro's: its noise is so low that any hand would lift it by as much.
            limit = max(_FAINTEST_LEVEL, self._rest_accel + _ABOVE_REST)
            self._accel_limit = 3 * min(QUIET_LEVEL, limit)
        self._accel_sum = self._gyro_sum = self._rested = 0

    def limits_for(self, healthy: "list[int]") -> "tuple[int, int]":
        """Levels that tell this flight from the rest that was heard, if any was."""
        accel, gyro = sum(healthy[:3]) // 3, sum(healthy[3:]) // 3
        accel_limit, gyro_limit = _between(self._rest_accel, accel), _between(self._rest_gyro, gyro)
        if min(accel_limit, gyro_limit) < DEAF:
            return accel_limit, gyro_limit
        # A sensor that is quiet in flight may be no quieter at rest, so trust the louder one.
        if gyro > QUIET_GYRO_LEVEL:
            return DEAF, gyro - CODES_PER_DOUBLING
        return max(0, accel - CODES_PER_DOUBLING), DEAF


def _between(rest: int, flying: int) -> int:
    if flying - rest < _ABOVE_REST:
        return DEAF
    return max((rest + flying) // 2, flying - 2 * CODES_PER_DOUBLING)
