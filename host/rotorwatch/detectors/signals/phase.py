"""Tells from an autopilot's signals whether the aircraft is in the air.

Each change needs evidence, and until the first there is no answer. Flight needs evidence that the
aircraft carries itself: turning motors, a height that drifts or the autopilot's "not landed" is
none. The autopilot's word only shortens or lengthens a wait.
"""

import math
from typing import NamedTuple

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.motion import (
    RATE_HZ,
    Mask,
    Motion,
    change_over,
    highest_over,
    length,
)
from rotorwatch.detectors.signals.support import Support
from rotorwatch.flight import GRAVITY_MS2, GYRO, MOTORS, Floats

# A racer hovers at a command at which another aircraft idles, but idling motors all get the same.
_LOWEST_HOVER = 0.1
HIGHEST_IDLE = 0.22
_STEERING_SPREAD = 0.01
_FREE_FALL_G = 0.3
_RESTING_G = 0.25  # either side of 1 g; cheap sensors are that far off
_RESTING_RADS = 0.5
_LIVELY_RADS = 0.08
_STILL_MS = 0.5
_LEVEL_DEG = 20.0
_OVERTURNED_DEG = 70.0
_LIFT_OFF_M = 0.2
_LIFT_OFF_MS = 0.15
_CLEAR_OF_GROUND_M = 2.0  # more than a barometer wanders in the propellers' wash
_FLYING_SPEED_MS = 8.0  # faster than anyone carries or taxis a plane
_NEVER = math.inf


def can_tell_phase(setup: Setup) -> bool:
    """Without such signals, the vibration decision tells ground from air, as on the board."""
    return any(map(setup.has, (*MOTORS, "landed", "vn_ms", "north_m", "airspeed_ms", "throttle")))


class _Tick(NamedTuple):
    """NaN is not known, so `not x > limit` reads "nothing says that it is over the limit"."""

    drive: float
    drive_rise: float
    spread: float
    armed: float
    landed: float
    height_m: float
    sink_ms: float
    ground_speed_ms: float
    airspeed_ms: float
    force_g: float
    spin_rads: float
    sway_rads: float
    tilt_deg: float
    numb: float  # 1 while the accelerometer reads exactly nothing
    motionless: float
    swaying: float
    balanced: float
    unanswered: float

    @property
    def said_down(self) -> bool:
        return self.armed == 0 or self.landed == 1

    @property
    def may_rest(self) -> bool:
        return not (abs(self.force_g - 1) > _RESTING_G or self.spin_rads > _RESTING_RADS)


class _Lift(NamedTuple):
    """What only a take-off needs, and so is not computed in flight."""

    free: float
    held: float
    lifted_ms: float
    # The most that each has been in the last seconds.
    climbed_m: float
    climb_ms: float
    throttled_up: float
    sway_rads: float


class _Ticks:
    def __init__(self, motion: Motion, gyro_alive: Mask | None, multirotor: bool) -> None:
        self._motion, self._support = motion, Support(motion)
        support, drive = self._support, motion.drive if multirotor else motion["throttle"]
        on_its_back = motion["az_ms2"] > 0.7 * GRAVITY_MS2
        unanswered = support.motionless.copy()
        if gyro_alive is not None:
            unanswered[motion.first_new :] &= gyro_alive  # a frozen gyro is motionless too
        if unanswered[motion.first_new :].any():
            unanswered &= support.unanswered
        self.each = [
            _Tick._make(row)
            for row in self._rows(
                drive,
                change_over(drive, 0.5),
                np.ptp(motion.motors, axis=1),
                motion["armed"],
                motion["landed"],
                -motion["down_m"],
                motion.sink_ms,
                motion.ground_speed_ms,
                motion["airspeed_ms"],
                motion.force_g,
                length(motion.rates_rads) if motion.has(*GYRO) else motion.spin_rads,
                motion.sway_rads,
                np.where(np.isnan(motion.tilt_deg) & on_its_back, 180.0, motion.tilt_deg),
                np.isnan(motion.force_g) & (motion["az_ms2"] == 0),
                support.motionless,
                support.swaying,
                support.balanced,
                unanswered,
            )
        ]
        self._lifts: list[list[float]] | None = None

    def lift(self, index: int) -> _Lift:
        if self._lifts is None:
            support, down_m = self._support, self._motion["down_m"]
            self._lifts = self._rows(
                support.free,
                support.held,
                highest_over(support.lifted_ms, 1.5),
                highest_over(down_m, 4.0) - down_m,
                highest_over(-self._motion.sink_ms, 3.0),
                highest_over(-self._motion.drive, 3.0) + self._motion.drive,
                highest_over(self._motion.sway_rads, 1.0),
            )
        return _Lift._make(self._lifts[index])

    def _rows(self, *columns: np.ndarray) -> list[list[float]]:
        rows: list[list[float]] = np.array(columns).T[self._motion.first_new :].tolist()
        return rows


def _climb_wait_s(now: _Tick, lift: _Lift) -> float:
    """A barometer drifts, so a small rise needs the accelerometer or the gyro to bear it out."""
    if not now.sink_ms < -_LIFT_OFF_MS:
        return _NEVER
    if lift.climbed_m > _LIFT_OFF_M and lift.lifted_ms > _LIFT_OFF_MS:
        return 0.1
    if math.isnan(now.force_g) and not now.motionless and lift.climbed_m > _LIFT_OFF_M:
        return 0.1 if now.sink_ms < -2 * _LIFT_OFF_MS else 1.0
    steep = lift.climbed_m > _CLEAR_OF_GROUND_M / 2 and now.sink_ms < -_STILL_MS
    return 0.5 if steep else _NEVER


class _Rotors:
    """A multirotor flies once its motors have lifted it, until something else carries it.

    Each wait is how long what the tick shows must last to be believed.
    """

    def __init__(self) -> None:
        self.hover = self._ground_m = math.nan
        self._began_idle = self._dropped = False

    def _idling(self, now: _Tick) -> bool:
        in_step = now.drive < HIGHEST_IDLE and now.spread < _STEERING_SPREAD
        too_low = now.drive < _LOWEST_HOVER and not now.drive > 0.7 * self.hover
        # A home-made sender may say "disarmed" throughout.
        steering = now.drive > HIGHEST_IDLE and now.spread > _STEERING_SPREAD
        return (now.armed == 0 and not steering) or too_low or in_step

    def may_lift(self, now: _Tick) -> bool:
        if self._idling(now) or now.drive < 0.65 * self.hover:
            self._began_idle, self._ground_m = True, now.height_m
            return False
        return now.drive > 0 and not now.tilt_deg > _OVERTURNED_DEG

    def take_off_wait_s(self, now: _Tick, lift: _Lift, seen_ground: bool) -> float:
        spooling = now.drive_rise > 0.04
        begins_under_power = not (seen_ground or self._began_idle or now.landed == 1)
        hovers = now.height_m > _CLEAR_OF_GROUND_M or (now.balanced and not now.drive_rise > 0.1)
        if begins_under_power and hovers:
            return 0.1
        if lift.held:
            return _NEVER
        waits = [0.2 if lift.free else _NEVER]
        if now.balanced:
            waits.append(_climb_wait_s(now, lift))
        elif lift.climbed_m > _CLEAR_OF_GROUND_M / 2 and not now.unanswered:
            waits.append(_climb_wait_s(now, lift) + 0.3)
        if now.balanced and not now.tilt_deg > _LEVEL_DEG:
            if lift.lifted_ms > 2 * _LIFT_OFF_MS:
                waits.append(0.25)  # longer than a knock lasts
            # Idling rotors can rock it a little, and whatever hovers on so little is lively.
            lively = now.drive > 1.5 * HIGHEST_IDLE or lift.sway_rads > _LIVELY_RADS
            if now.swaying and lively and not lift.climb_ms < _LIFT_OFF_MS / 2:
                # A knock leaves the measure sooner. Nothing lifts off without more power.
                waits.append(2.0 if lift.throttled_up < 0.02 else 0.8)
            blind = math.isnan(now.sway_rads) and math.isnan(now.sink_ms)
            if blind and not spooling and now.spread > 0:
                waits.append(0.5)
        return min(waits) * (3 if now.landed == 1 else 1)

    def landing_wait_s(self, now: _Tick, seen_flight: bool) -> float:
        sinking_known = not math.isnan(now.sink_ms)
        too_weak = 0.85 if now.landed == 1 else 0.6 if sinking_known else 0.45
        unpowered = self._idling(now) or now.drive < too_weak * self.hover
        overturned = now.tilt_deg > _OVERTURNED_DEG
        if not seen_flight:
            standing = unpowered or overturned or now.landed == 1 or now.motionless
            return _at_rest_from_the_start_s(now) if standing else _NEVER
        aloft = now.height_m - self._ground_m > 2 * _CLEAR_OF_GROUND_M and now.landed != 1
        if math.isnan(self._ground_m):
            aloft = now.height_m > 2 * _CLEAR_OF_GROUND_M and now.landed != 1
        moving = abs(now.sink_ms) > _STILL_MS or now.ground_speed_ms > 4 * _STILL_MS
        self._dropped = unpowered and (self._dropped or abs(now.force_g - 1) > _RESTING_G)
        if not (unpowered or overturned):
            if now.unanswered and now.may_rest and not (aloft or moving):
                return 0.5
            if now.drive > 0:
                self._learn_hover(now.drive)
            return _NEVER
        if now.drive == 0 and now.swaying and not (self._dropped or now.said_down):
            return _NEVER  # it neither fell nor stands, so it is the commands that read zero
        if not now.may_rest:
            carried = now.armed == 0 and abs(now.sink_ms) < 2 * _STILL_MS and now.force_g > 0.6
            return 2.0 if carried else _NEVER
        calm = now.spin_rads < 0.03 or (now.motionless and now.spin_rads < 0.08)
        if abs(now.sink_ms) > _STILL_MS:
            # A fall at terminal speed reads 1 g too, but a crash can leave the estimate adrift.
            return 3.0 if calm else _NEVER
        if overturned and now.force_g > 0 and now.spin_rads < 0.15:
            return 1.0
        # Drag can carry a coasting aircraft for a moment, with its motors nearly shut.
        if aloft and now.armed != 0 and (now.landed == 0 or not calm):
            return _NEVER  # motor commands that read zero, or a roof that it may yet rest on
        if aloft or moving or now.tilt_deg > _LEVEL_DEG:
            return 3.0
        if sinking_known:
            return 0.25 if now.spread < _STEERING_SPREAD or now.landed == 1 else 0.6
        if now.force_g > 0:
            return 0.5 if now.spin_rads < 0.15 else 2.0
        return 3.0

    def _learn_hover(self, drive: float) -> None:
        """Quick to fall and slow to rise, so that a hover after a sprint is not a landing."""
        if math.isnan(self.hover):
            self.hover = drive
        settle_s = 4.0 if drive < self.hover else 120.0
        self.hover += (drive - self.hover) / (settle_s * RATE_HZ)


class _Path:
    """A plane, or any aircraft whose motors are not logged, flies when it moves like one."""

    hover = math.nan

    def __init__(self, may_hover: bool) -> None:
        self._may_hover = may_hover
        self._ground_m = 0.0

    def may_lift(self, now: _Tick) -> bool:
        return now.armed != 0

    def take_off_wait_s(self, now: _Tick, lift: _Lift, seen_ground: bool) -> float:
        # Wind alone gives a parked plane an airspeed.
        blown = now.airspeed_ms > 1.5 * _FLYING_SPEED_MS and not now.ground_speed_ms < _STILL_MS
        fast = now.ground_speed_ms > _FLYING_SPEED_MS or blown
        if not seen_ground:
            high = self._may_hover and now.height_m > _CLEAR_OF_GROUND_M and now.landed != 1
            if fast or (self._may_hover and now.landed == 0):
                return 0.1
            if high and now.swaying:
                return 1.0
        if seen_ground and not math.isnan(now.height_m - lift.climbed_m):
            self._ground_m = now.height_m - lift.climbed_m
        waits = [_NEVER]
        if lift.climbed_m > _CLEAR_OF_GROUND_M and fast:
            waits.append(0.3)
        if lift.climbed_m > 2 * _CLEAR_OF_GROUND_M and now.swaying and now.drive != 0:
            waits.append(1.0)  # into a wind as fast as it flies
        if fast and not now.motionless:
            waits.append(1.0 if math.isnan(now.height_m) else 8.0)
        if self._may_hover and now.landed != 1 and not lift.held:
            waits.append(_climb_wait_s(now, lift) + 0.3)
            if lift.free:
                waits.append(0.5)
            if now.swaying and lift.climbed_m > _CLEAR_OF_GROUND_M / 4:
                waits.append(0.8)
        no_path = math.isnan(now.ground_speed_ms) and math.isnan(now.airspeed_ms)
        if no_path and (now.drive > HIGHEST_IDLE or now.landed == 0) and now.landed != 1:
            waits.append(_NEVER if now.motionless or lift.held else 2.0)
        return min(waits)

    def landing_wait_s(self, now: _Tick, seen_flight: bool) -> float:
        if now.said_down and not seen_flight:
            return _at_rest_from_the_start_s(now)
        moving = (
            now.ground_speed_ms > 4 * _STILL_MS
            or abs(now.sink_ms) > _STILL_MS
            or (now.airspeed_ms > 1.5 * _FLYING_SPEED_MS and not now.ground_speed_ms < _STILL_MS)
        )
        # No plane holds still in the air, short of its flying speed.
        if not self._may_hover and now.motionless and now.ground_speed_ms < _FLYING_SPEED_MS / 2:
            return 1.0 if now.may_rest and not now.airspeed_ms > _FLYING_SPEED_MS else 5.0
        if moving or not now.may_rest:
            return _NEVER
        if now.said_down:
            return 1.0
        slow = now.ground_speed_ms < _STILL_MS or (
            math.isnan(now.ground_speed_ms) and now.airspeed_ms < _FLYING_SPEED_MS / 2
        )
        if not self._may_hover:
            if now.motionless and (slow or now.spin_rads < 0.03):
                return 1.0 if slow else 3.0
            return 3.0 if slow and now.drive < _LOWEST_HOVER else _NEVER
        if now.landed == 0:
            return _NEVER
        low = not now.height_m - self._ground_m > _CLEAR_OF_GROUND_M / 2
        if slow and low and not now.spin_rads > 0.03:
            return 1.0
        return 10.0 if now.spin_rads < 0.01 else _NEVER


def _at_rest_from_the_start_s(now: _Tick) -> float:
    """An unpowered aircraft that has not flown yet may be carried about, but must not fall."""
    return _NEVER if now.force_g < 2 * _FREE_FALL_G or now.sink_ms > 4 * _STILL_MS else 0.25


class _Lasting:
    """Sums evidence whose waits differ from tick to tick."""

    def __init__(self) -> None:
        self._earned = 0.0

    def proves(self, wait_s: float) -> bool:
        self._earned = 0.0 if wait_s == _NEVER else self._earned + 1 / (wait_s * RATE_HZ)
        if self._earned < 1 - 1e-9:
            return False
        self._earned = 0.0
        return True


class Phase:
    def __init__(self, setup: Setup) -> None:
        self._multirotor = setup.is_multirotor
        self._craft = _Rotors() if self._multirotor else _Path(may_hover=not setup.is_plane)
        self._airborne = math.nan
        self._taking_off, self._landing, self._falling = _Lasting(), _Lasting(), _Lasting()
        self._felt_gravity = False

    def update(self, motion: Motion, gyro_alive: Mask | None) -> tuple[Floats, Floats]:
        """For each new tick: 1 in the air, 0 on the ground or NaN, and what a hover takes."""
        ticks, rows = _Ticks(motion, gyro_alive, self._multirotor), []
        for index, now in enumerate(ticks.each):
            before = self._airborne
            if before != 1 and self._takes_off(now, ticks, index):
                self._airborne = 1.0
            elif before != 0 and self._lands(now):
                self._airborne = 0.0
            if self._airborne == 1 - before or math.isnan(before) != math.isnan(self._airborne):
                self._taking_off, self._landing, self._falling = _Lasting(), _Lasting(), _Lasting()
            rows.append((self._airborne, self._craft.hover))
        airborne, hover = np.array(rows).T
        return airborne, hover

    def _takes_off(self, now: _Tick, ticks: _Ticks, index: int) -> bool:
        # Some tables hold acceleration with gravity taken out, which is no fall.
        self._felt_gravity |= now.force_g > 1 - _RESTING_G
        falling = now.force_g < _FREE_FALL_G and (self._felt_gravity or now.sink_ms > 4 * _STILL_MS)
        wait_s = _NEVER
        if self._craft.may_lift(now):
            wait_s = self._craft.take_off_wait_s(now, ticks.lift(index), self._airborne == 0)
        return self._taking_off.proves(wait_s) | self._falling.proves(0.2 if falling else _NEVER)

    def _lands(self, now: _Tick) -> bool:
        wait_s = self._craft.landing_wait_s(now, self._airborne == 1)
        # A logger that has lost its source may write zeros, which look like rest.
        return self._landing.proves(_NEVER if now.numb and self._felt_gravity else wait_s)
