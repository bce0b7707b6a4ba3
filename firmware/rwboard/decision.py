"""The health decision: one block in, one state out. Integers only, and no allocation."""

from array import array

from rwboard.block import CLIPPED, CODES_PER_DOUBLING, FLAGS
from rwboard.boundaries import FAULTY, GROUND, NORMAL, UNKNOWN, Boundaries, weigh
from rwboard.hum import QUIET_LEVEL, Hum
from rwboard.posture import Posture

# Why the state is UNKNOWN.
NO_REASON = 0
STARTING = 1
NO_PROFILE = 2
NO_SENSOR = 3
FROZEN = 4
CLIPPING = 5
FALLING = 6
TOO_QUIET = 7
REMOUNTED = 8
REASON_NAMES = (
    "",
    "starting",
    "no profile",
    "no sensor",
    "sensor frozen",
    "sensor clipping",
    "free fall",
    "too quiet",
    "sensor remounted",
)

NO_EXCESS = -4096

_TAKE_OFF_BLOCKS = 5
_HUM_BLOCKS = 25  # a hand shakes a sensor as much as faint rotors do, but not without a pause
_FALL_BLOCKS = 3
_REST_BLOCKS = 12
_LANDING_BLOCKS = 25
_TOO_QUIET_BLOCKS = 50
_DEAD_AXIS_BLOCKS = 5
_CLIPPED_BLOCKS = 12
_RELEASE_BLOCKS = 50  # an alarm that has lasted takes at least this long to clear
_COUNT_LIMIT = 1000
# Ringing dies away and damage does not. Both are sums over the three accelerometer levels.
_CREST_SINKS = 3 * 8  # a block: slower than any ringing fades
_FADED_BY = 3 * 80  # 1.5 times


class Decision:
    def __init__(self, boundaries: "Boundaries | None") -> None:
        self.boundaries = boundaries
        self.posture = Posture(boundaries.up_axis) if boundaries else Posture()
        self.state = UNKNOWN
        self.reason = STARTING
        self.airborne = False
        self.running = False  # this block is sound, and shows turning rotors
        self.faint = False  # if they turn, it is only their hum that shows it
        self.worst = UNKNOWN  # of the present flight, or on the ground of the last
        # How far the last block was past the nearest boundary, in codes; negative is under it.
        self.past_yellow = NO_EXCESS
        self.past_red = NO_EXCESS
        self._lines = boundaries.lines if boundaries else []
        self._evidence = [0] * len(self._lines)
        self._raised = [False] * len(self._lines)
        self._uses_gyro = boundaries is not None and boundaries.has_gyro
        self._tells_x_from_y = any(
            line.weights[0] != line.weights[1] or line.weights[3] != line.weights[4]
            for line in self._lines
        )
        self._quiet_level = QUIET_LEVEL
        self.hum: Hum | None = None
        if boundaries is None or boundaries.hum:
            self.hum = Hum(boundaries.hum if boundaries else None)
        else:
            # Idling rotors are far quieter than flight, however rough the aircraft is.
            flying = sum(boundaries.healthy[:3]) // 3
            self._quiet_level = max(
                flying - 2 * CODES_PER_DOUBLING, min(QUIET_LEVEL, flying - CODES_PER_DOUBLING)
            )
        self._grounded = False
        self._loud = self._quiet = self._still = self._falling = 0
        self._judged = self._dead_axis = self._clipped = self._crest = 0

    def sensor_lost(self, reason: int = NO_SENSOR) -> int:
        """No sound samples are coming. What was known of damage is kept for when they return."""
        self._loud = self._still = self._judged = 0
        self._grounded = self.running = False
        self.past_yellow = self.past_red = NO_EXCESS
        return self._enter(UNKNOWN, reason)

    def step(
        self,
        block: "array | list[int]",
        told_airborne: "bool | None" = None,
        told_rise: "list[int] | None" = None,
    ) -> int:
        """What is told is for a host that knows better, from the autopilot's signals."""
        if not (block[0] or block[1] or block[2]):
            return self.sensor_lost(FROZEN)
        self.posture.step(block, told_rise)
        # A dead axis must not make a flight look quiet.
        loudest = max(block[0], block[1], block[2])
        overall = (block[0] or loudest) + (block[1] or loudest) + (block[2] or loudest)
        self.faint = quiet = overall < 3 * self._quiet_level
        if self.hum:
            may_rest = self.posture.steady and not told_airborne
            heard = self.hum.hears(overall, block[3] + block[4] + block[5], may_rest)
            # With no profile, nothing says how quiet this aircraft may be in the air.
            if heard or (told_airborne and self.boundaries is None):
                quiet = False
        self._follow_phase(quiet, told_airborne)
        dead = not (block[0] and block[1] and block[2]) or (
            self._uses_gyro and not (block[3] and block[4] and block[5])
        )
        turning = not quiet and told_airborne is not False
        self.running = turning and not dead
        # At rest a sound axis may read nothing too, but a quiet block revives no dead one.
        self._dead_axis = _count(self._dead_axis, dead and (self._dead_axis > 0 or not quiet))
        if dead and self.boundaries:
            _stand_in(self.posture.levels, self.boundaries.healthy)
        if block[FLAGS] & CLIPPED or self.posture.overloaded:
            self._clipped = min(self._clipped + 2, 2 * _CLIPPED_BLOCKS)
        elif self._clipped:
            self._clipped -= 1
        crest = self._crest - _CREST_SINKS
        self._crest = max(crest, overall)
        alarm = self._weigh_evidence(turning, crest - overall > _FADED_BY)
        if self._grounded:
            return self._enter(GROUND, NO_REASON)
        if alarm:
            return self._enter(alarm, NO_REASON)
        reason = self._doubt()
        return self._enter(UNKNOWN if reason else NORMAL, reason)

    def _follow_phase(self, quiet: bool, told_airborne: "bool | None") -> None:
        posture = self.posture
        self._loud = _count(self._loud, not quiet)
        self._quiet = _count(self._quiet, quiet)
        self._still = _count(self._still, quiet and posture.steady)
        # Drag soon brings the weight back, so a fall lasts until the rotors turn or it is at rest.
        fell = self._falling >= _FALL_BLOCKS and self.airborne
        self._falling = _count(self._falling, quiet and (posture.falling or fell))
        if told_airborne is None:
            weightless = posture.falling and self._falling >= _FALL_BLOCKS
            flying = self._loud >= (_HUM_BLOCKS if self.faint else _TAKE_OFF_BLOCKS) or weightless
            resting = self._still >= (_LANDING_BLOCKS if self.airborne else _REST_BLOCKS)
        else:
            flying, resting = told_airborne, not told_airborne
        if flying:
            if not self.airborne:
                self.worst = UNKNOWN
            self.airborne, self._grounded = True, False
        elif resting:
            self.airborne, self._grounded = False, True
        if self._grounded and (quiet or told_airborne is False):
            self._forget_evidence()

    def _forget_evidence(self) -> None:
        self._judged = 0
        for index in range(len(self._lines)):
            self._evidence[index] = 0
            self._raised[index] = False

    def _weigh_evidence(self, turning: bool, fading: bool) -> int:
        """The worst state whose line has been passed for long enough, or 0."""
        posture, evidence, raised = self.posture, self._evidence, self._raised
        past_yellow = past_red = NO_EXCESS
        alarm = 0
        for index in range(len(self._lines)):
            line = self._lines[index]
            excess = weigh(line.weights, posture.levels) - line.limit
            if line.state == FAULTY:
                past_yellow = max(past_yellow, excess)
            else:
                # Yellow lines come first. A fitted red line may slant into the healthy region.
                excess = min(excess, past_yellow) if past_yellow < 0 else excess
                past_red = max(past_red, excess)
            # A dead axis only hides vibration from an estimated line, so the others still count.
            if (self.running and evidence[index]) or (
                excess > 0 and (self.running or (turning and line.estimated))
            ):
                # What rings on after a knock must last longer to count as damage.
                most = line.margin // 3 if posture.jolted_blocks else line.margin
                total = evidence[index] + max(-line.margin, min(excess, most))
                if total >= line.hold_blocks * line.margin * (3 if fading else 1):
                    raised[index] = True
                elif total <= 0:
                    raised[index] = False
                    total = 0
                evidence[index] = min(total, (line.hold_blocks + _RELEASE_BLOCKS) * line.margin)
            if raised[index]:
                alarm = max(alarm, line.state)
        self.past_yellow, self.past_red = past_yellow, past_red
        # Blue is earned by blocks under the boundary, so a damaged aircraft does not start blue.
        if self.running and past_yellow <= 0 and self._judged < _TAKE_OFF_BLOCKS:
            self._judged += 1
        return alarm

    def _doubt(self) -> int:
        """Why the aircraft cannot be called normal, or NO_REASON."""
        if self._falling >= _FALL_BLOCKS:
            return FALLING
        if self._dead_axis >= _DEAD_AXIS_BLOCKS:
            return FROZEN
        if self._quiet >= _TOO_QUIET_BLOCKS:
            return TOO_QUIET
        if not self.airborne:
            return STARTING
        if self.boundaries is None:
            return NO_PROFILE
        if self._clipped >= _CLIPPED_BLOCKS:
            return CLIPPING
        if self._tells_x_from_y and self.posture.up_axis != self.boundaries.up_axis:
            return REMOUNTED
        return STARTING if self._judged < _TAKE_OFF_BLOCKS else NO_REASON

    def _enter(self, state: int, reason: int) -> int:
        self.state, self.reason = state, reason
        if state >= NORMAL and state > self.worst:
            self.worst = state
        return state


def _stand_in(levels: "list[int]", healthy: "list[int]") -> None:
    """Take each dead axis to have risen as much as the live one that rose least."""
    least = -NO_EXCESS
    for axis in range(6):
        if levels[axis] > 0 and healthy[axis]:
            least = min(least, levels[axis] - healthy[axis])
    for axis in range(6):
        if levels[axis] <= 0 and least < -NO_EXCESS:
            levels[axis] = healthy[axis] + least


def _count(run: int, goes_on: bool) -> int:
    return min(run + 1, _COUNT_LIMIT) if goes_on else 0
