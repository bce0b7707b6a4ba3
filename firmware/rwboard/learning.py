"""Learns boundaries from one healthy flight, in bounded memory and without allocating in flight."""

from array import array

from rwboard.block import BLOCKS_PER_S, CLIPPED, CODES_PER_DOUBLING, FLAGS
from rwboard.boundaries import FAILURE, FAULTY, HOLD_BLOCKS, Boundaries, Line, weigh
from rwboard.decision import Decision
from rwboard.hum import QUIET_LEVEL

MIN_AIRBORNE_S = 10

# A payload hardly changes the vertical gyro's level, while a chipped tip does.
VERTICAL = (0, 0, 77, 0, 0, 179)
# All that an accelerometer-only log has, and the net for damage that shakes only sideways.
OVERALL = (85, 85, 86, 0, 0, 0)
# Yellow's distance from the healthy centre, in codes. A payload can double the overall level.
VERTICAL_TO_YELLOW = 146  # 2.2 times
OVERALL_TO_YELLOW = 231  # 3.5 times
OVERALL_ALONE_TO_YELLOW = 169  # 2.5 times
YELLOW_TO_RED = 2 * CODES_PER_DOUBLING  # 4 times

# A chip's one tone holds the level steady, while sound rotors beat against each other. So a level
# that never dips counts from a little lower (chosen on udesa and the healthy field logs).
_STEADY_UNDER_YELLOW = 9
_STEADY_MARGIN = 48
_STEADY_BLOCKS = 10
# Beside faint rotors, a flip, the wash or a landing is loud too, but for under a second.
_SLOW_MARGIN = 64
_SLOW_BLOCKS = 25

_ENOUGH_BLOCKS = MIN_AIRBORNE_S * BLOCKS_PER_S
_LOUD_BLOCKS = 3 * BLOCKS_PER_S
_LOUD_SHARE = 4  # a quarter of the time in motion
_CLEAR_OF_QUIET = 64  # 1.4 times: any nearer, and a good part of the flight is only heard as a hum
_ABOVE_PEAK = 41  # 1.25 times: yellow also clears the flight's own roughest moment
_PEAK_BLOCKS = 12
_UNEVEN = 203  # 3 times
_IDLE_BELOW = 203  # 3 times
_BIN_SHIFT = 3
_BINS = 288
_MOVED_BLOCKS = BLOCKS_PER_S
_MAX_BLOCKS = 60000  # 40 minutes, and what a bin can count

# Why a flight was refused.
NEVER_AIRBORNE = 1
TOO_SHORT = 2
CLIPPED_BEYOND_USE = 3
UNEVEN = 4
DEAD_AXIS = 5


class Refusal(Exception):
    """`args[0]` is one of the reasons above."""


class _Tally:
    """Histograms of the six levels and of the two scores."""

    def __init__(self) -> None:
        self.blocks = 0
        self.histograms = [array("H", bytes(2 * _BINS)) for _ in range(8)]

    def add(self, values: "list[int]") -> None:
        if self.blocks < _MAX_BLOCKS:
            self.blocks += 1
            for index in range(8):
                self.histograms[index][min(max(values[index] >> _BIN_SHIFT, 0), _BINS - 1)] += 1

    def centre(self, index: int) -> int:
        """The median, leaving out what is as quiet as a spool-up."""
        histogram = self.histograms[index]
        first = max(0, _median_bin(histogram, 0) - (_IDLE_BELOW >> _BIN_SHIFT))
        found = _median_bin(histogram, first)
        return (found << _BIN_SHIFT) + (1 << _BIN_SHIFT) // 2 if found else 0


def _median_bin(histogram: array, first: int) -> int:
    left = sum(histogram[index] for index in range(first, _BINS))
    for index in range(first, _BINS):
        left -= 2 * histogram[index]
        if left <= 0:
            return index
    return first


class _Peak:
    """The highest level that has lasted for so many blocks."""

    def __init__(self, blocks: int) -> None:
        self.level = 0
        self._recent = array("i", [0] * blocks)
        self._at = 0

    def add(self, level: int) -> None:
        recent = self._recent
        self._at = (self._at + 1) % len(recent)
        recent[self._at] = level
        for index in range(len(recent)):
            level = min(level, recent[index])
            if level <= self.level:
                return
        self.level = level


class _Flight:
    """The blocks in the air, and apart from them those that cannot be idling on the ground."""

    def __init__(self) -> None:
        self.running, self.moving = _Tally(), _Tally()

    def add(self, values: "list[int]", has_moved: bool) -> None:
        self.running.add(values)
        if has_moved:
            self.moving.add(values)

    def surest(self) -> _Tally:
        return self.moving if self.moving.blocks >= _ENOUGH_BLOCKS else self.running


class BoundaryLearner:
    def __init__(self, rate_hz: int, has_gyro: bool = True, patient: bool = False) -> None:
        """`patient` asks for the slow lines that a quiet sensor gets in any case."""
        self.decision = Decision(None)
        self._rate_hz = rate_hz
        self._has_gyro = has_gyro
        self._patient = patient
        self._heard = _Flight()
        self._loud = _Flight()  # less the mere hum, which beside loud flight is idling or a hand
        self._moved_blocks = 0
        self._clipped = 0
        self._up_axis_votes = [0, 0, 0]
        self._values = [0] * 8
        # Of each score, for quick lines and for slow ones.
        self._peaks = [(_Peak(_PEAK_BLOCKS), _Peak(2 * _SLOW_BLOCKS)) for _ in range(2)]

    @property
    def airborne_s(self) -> int:
        return self._heard.running.blocks // BLOCKS_PER_S

    def add(
        self,
        block: "array | list[int]",
        told_airborne: "bool | None" = None,
        told_rise: "list[int] | None" = None,
    ) -> None:
        decision, values = self.decision, self._values
        decision.step(block, told_airborne, told_rise)
        if not (decision.airborne and decision.running):
            return
        posture = decision.posture
        for axis in range(6):
            values[axis] = posture.levels[axis]
        values[6], values[7] = weigh(VERTICAL, values), weigh(OVERALL, values)
        self._moved_blocks = max(0, self._moved_blocks - 1) if posture.steady else _MOVED_BLOCKS
        self._heard.add(values, self._moved_blocks > 0)
        if told_airborne or not decision.faint:
            self._loud.add(values, self._moved_blocks > 0)
        if block[FLAGS] & CLIPPED or posture.overloaded:
            self._clipped += 1
        self._up_axis_votes[posture.up_axis] += 1
        for score in range(2):
            quick, slow = self._peaks[score]
            quick.add(values[6 + score])
            slow.add(values[6 + score])

    def finish(self) -> Boundaries:
        """Raises Refusal."""
        is_loud = self._is_loud()
        flight = self._loud if is_loud else self._heard
        blocks = flight.running.blocks
        if blocks < BLOCKS_PER_S:
            raise Refusal(NEVER_AIRBORNE)
        if self._clipped * 5 > blocks:
            raise Refusal(CLIPPED_BEYOND_USE)
        if blocks < _ENOUGH_BLOCKS:
            raise Refusal(TOO_SHORT)
        tally = flight.surest()
        healthy = [tally.centre(axis) if axis < 3 or self._has_gyro else 0 for axis in range(6)]
        slow = self._patient or tally.centre(7) < QUIET_LEVEL
        if self._has_gyro:
            if not all(healthy):
                raise Refusal(DEAD_AXIS)
            lines = self._lines(tally, 0, VERTICAL_TO_YELLOW, slow)
            lines += self._lines(tally, 1, OVERALL_TO_YELLOW, slow)
            if not slow:
                limit = lines[0].limit - _STEADY_UNDER_YELLOW
                lines.append(Line(FAULTY, VERTICAL, limit, _STEADY_MARGIN, _STEADY_BLOCKS))
        else:
            lines = self._lines(tally, 1, OVERALL_ALONE_TO_YELLOW, slow)
        up_axis = self._up_axis_votes.index(max(self._up_axis_votes))
        hum = self.decision.hum
        limits = hum.limits_for(healthy) if hum and not is_loud else None
        return Boundaries(self._rate_hz, up_axis, healthy, lines, blocks // BLOCKS_PER_S, limits)

    def _is_loud(self) -> bool:
        """A faint flight has loud moments too: its take-off, its landing and its punches."""
        blocks = self._loud.running.blocks
        return (
            blocks >= _LOUD_BLOCKS
            and blocks * _LOUD_SHARE > self._heard.moving.blocks
            and self._loud.surest().centre(7) >= QUIET_LEVEL + _CLEAR_OF_QUIET
        )

    def _lines(self, tally: _Tally, score: int, to_yellow: int, slow: bool) -> "list[Line]":
        centre, peak = tally.centre(6 + score), self._peaks[score][slow].level
        if peak - centre > _UNEVEN:
            raise Refusal(UNEVEN)
        weights, yellow = (VERTICAL, OVERALL)[score], max(centre + to_yellow, peak + _ABOVE_PEAK)
        margin, hold = (_SLOW_MARGIN, _SLOW_BLOCKS) if slow else (CODES_PER_DOUBLING, HOLD_BLOCKS)
        return [
            Line(FAULTY, weights, yellow, margin, hold),
            Line(FAILURE, weights, yellow + YELLOW_TO_RED, margin, hold),
        ]


def roughness(old: Boundaries, new: Boundaries) -> int:
    """How far the new healthy centre lies above the old, in codes."""
    weights = VERTICAL if old.has_gyro and new.has_gyro else OVERALL
    return weigh(weights, new.healthy) - weigh(weights, old.healthy)


def is_much_rougher(old: Boundaries, new: Boundaries) -> bool:
    """Whether the new flight's typical level is about where the old one's damage begins."""
    overall = weigh(OVERALL, new.healthy) - weigh(OVERALL, old.healthy)
    if old.has_gyro and new.has_gyro:
        return roughness(old, new) > CODES_PER_DOUBLING or overall > OVERALL_TO_YELLOW
    return overall > OVERALL_ALONE_TO_YELLOW
