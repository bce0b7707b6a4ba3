"""What a block says of the aircraft itself: which way is up, its load, and whether it is still."""

from array import array

from rwboard.block import COUNTS_PER_G, FLAGS, MEAN, TURNING, log_code

# Mean accelerations are squared in units of 1/128 g, to stay within a small integer.
_SQUARE_SHIFT = 4
_ONE_G = (COUNTS_PER_G >> _SQUARE_SHIFT) ** 2
_FALLING = _ONE_G // 4  # 0.5 g
_RESTING_FROM = _ONE_G * 9 // 16  # 0.75 g; cheap sensors are that far off
_RESTING_TO = _ONE_G * 25 // 16  # 1.25 g
_JOLT = _ONE_G * 9 // 4  # 1.5 g
_OVERLOAD = _ONE_G * 9  # 3 g
_LOADED_CODE = log_code(_RESTING_TO)
_STEADY_CHANGE_COUNTS = COUNTS_PER_G // 20
_AFTER_JOLT_BLOCKS = 12
_GRAVITY_SMOOTHING_SHIFT = 5  # 1.3 s


class Posture:
    def __init__(self, up_axis: int = 2) -> None:
        # The six energies with the vertical axis as z, less what load or throttle explains.
        self.levels = [0] * 6
        self.up_axis = up_axis
        self.falling = False
        # A sensor shaken past its limits inside reads a large false mean, short of its range.
        self.overloaded = False
        self.steady = False  # at 1 g, and neither turning nor rocking
        self.jolted_blocks = 0  # counts down after a knock, such as touchdown
        self._gravity = [0, 0, 0]
        self._last = [0, 0, 0]
        self._started = False

    def step(self, block: "array | list[int]", told_rise: "list[int] | None" = None) -> None:
        """`told_rise` is how much of each of the block's energies the throttle explains."""
        x, y, z = block[MEAN], block[MEAN + 1], block[MEAN + 2]
        last, gravity = self._last, self._gravity
        change = abs(x - last[0]) + abs(y - last[1]) + abs(z - last[2])
        last[0], last[1], last[2] = x, y, z
        x, y, z = abs(x), abs(y), abs(z)
        smoothing = _GRAVITY_SMOOTHING_SHIFT if self._started else 0
        gravity[0] += (x - gravity[0]) >> smoothing
        gravity[1] += (y - gravity[1]) >> smoothing
        gravity[2] += (z - gravity[2]) >> smoothing
        self._started = True
        self._find_up()

        x, y, z = x >> _SQUARE_SHIFT, y >> _SQUARE_SHIFT, z >> _SQUARE_SHIFT
        load = x * x + y * y + z * z
        self.falling = load < _FALLING
        self.overloaded = load > _OVERLOAD
        self.steady = (
            _RESTING_FROM < load < _RESTING_TO
            and change < _STEADY_CHANGE_COUNTS
            and not block[FLAGS] & TURNING
        )
        if load > _JOLT:
            self.jolted_blocks = _AFTER_JOLT_BLOCKS
        elif self.jolted_blocks:
            self.jolted_blocks -= 1

        # Imbalance shakes in proportion to thrust, so a hard turn or climb shakes more.
        allowance = log_code(load) - _LOADED_CODE if load > _RESTING_TO else 0
        levels, up = self.levels, self.up_axis
        first, second = (up + 1) % 3, (up + 2) % 3
        levels[0], levels[3] = block[first] - allowance, block[first + 3] - allowance
        levels[1], levels[4] = block[second] - allowance, block[second + 3] - allowance
        levels[2], levels[5] = block[up] - allowance, block[up + 3] - allowance
        if told_rise:
            for axis, own in enumerate((first, second, up, first + 3, second + 3, up + 3)):
                # Load and throttle tell of the same thrust. A dead axis stays dead.
                if block[own] and (told_rise[own] > allowance or not allowance):
                    levels[axis] = block[own] - told_rise[own]

    def _find_up(self) -> None:
        gravity = self._gravity
        strongest = 0 if gravity[0] > gravity[1] else 1
        if gravity[2] >= gravity[strongest]:
            strongest = 2
        # Only a clear lead changes the axis, or a board mounted aslant would keep switching,
        # and be judged on another axis than it was calibrated on.
        if 2 * gravity[strongest] > 3 * gravity[self.up_axis]:
            self.up_axis = strongest
