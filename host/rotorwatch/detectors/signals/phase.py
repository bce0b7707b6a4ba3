"""Flight phase: decides from an autopilot's signals whether the aircraft is in the air.

Each transition is debounced, and the phase is unknown until the first. Take-off needs evidence that
the aircraft carries its own weight: turning motors, a drifting height or the autopilot's "not
landed" is not enough. The autopilot's flag only shortens or lengthens the debounce time.
"""

import math
from typing import NamedTuple

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.contact import ContactEvidence
from rotorwatch.detectors.signals.motion import (
    RATE_HZ,
    Mask,
    Motion,
    change_over,
    highest_over,
    length,
)
from rotorwatch.flight import GRAVITY_MS2, GYRO, MOTORS, Floats

# A racer hovers at a command at which another aircraft idles, but idling motors all get the same.
_MIN_HOVER_COMMAND = 0.1
MAX_IDLE_COMMAND = 0.22
_STEERING_SPREAD = 0.01
_FREE_FALL_G = 0.3
_RESTING_G = 0.25  # either side of 1 g; cheap sensors are that far off
_RESTING_RADS = 0.5
_HOVER_SWAY_RADS = 0.08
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


class _Features(NamedTuple):
    """NaN is not known, so `not x > limit` reads "nothing says that it is over the limit"."""

    collective: float
    collective_rise: float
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
    accel_is_zero: float  # 1 while the accelerometer reads exactly nothing
    motionless: float
    swaying: float
    balanced: float
    unresponsive: float

    @property
    def reported_down(self) -> bool:
        return self.armed == 0 or self.landed == 1

    @property
    def may_rest(self) -> bool:
        return not (abs(self.force_g - 1) > _RESTING_G or self.spin_rads > _RESTING_RADS)


class _TakeOffFeatures(NamedTuple):
    """Features that only take-off detection needs, so they are not computed in flight."""

    free: float
    held: float
    lifted_ms: float
    # The maximum of each over the last few seconds.
    climbed_m: float
    climb_ms: float
    throttled_up: float
    sway_rads: float


class _FeatureTable:
    def __init__(self, motion: Motion, gyro_alive: Mask | None, multirotor: bool) -> None:
        self._motion, self._contact = motion, ContactEvidence(motion)
        contact, collective = self._contact, motion.collective if multirotor else motion["throttle"]
        on_its_back = motion["az_ms2"] > 0.7 * GRAVITY_MS2
        unresponsive = contact.motionless.copy()
        if gyro_alive is not None:
            unresponsive[motion.first_new :] &= gyro_alive  # a frozen gyro is motionless too
        if unresponsive[motion.first_new :].any():
            unresponsive &= contact.unresponsive
        self.each = [
            _Features._make(row)
            for row in self._rows(
                collective,
                change_over(collective, 0.5),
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
                contact.motionless,
                contact.swaying,
                contact.balanced,
                unresponsive,
            )
        ]
        self._lifts: list[list[float]] | None = None

    def lift(self, index: int) -> _TakeOffFeatures:
        if self._lifts is None:
            contact, down_m = self._contact, self._motion["down_m"]
            self._lifts = self._rows(
                contact.free,
                contact.held,
                highest_over(contact.lifted_ms, 1.5),
                highest_over(down_m, 4.0) - down_m,
                highest_over(-self._motion.sink_ms, 3.0),
                highest_over(-self._motion.collective, 3.0) + self._motion.collective,
                highest_over(self._motion.sway_rads, 1.0),
            )
        return _TakeOffFeatures._make(self._lifts[index])

    def _rows(self, *columns: np.ndarray) -> list[list[float]]:
        rows: list[list[float]] = np.array(columns).T[self._motion.first_new :].tolist()
        return rows


def _climb_wait_s(now: _Features, lift: _TakeOffFeatures) -> float:
    """A barometer drifts, so the accelerometer or the gyro must confirm a small rise."""
    if not now.sink_ms < -_LIFT_OFF_MS:
        return _NEVER
    if lift.climbed_m > _LIFT_OFF_M and lift.lifted_ms > _LIFT_OFF_MS:
        return 0.1
    if math.isnan(now.force_g) and not now.motionless and lift.climbed_m > _LIFT_OFF_M:
        return 0.1 if now.sink_ms < -2 * _LIFT_OFF_MS else 1.0
    steep = lift.climbed_m > _CLEAR_OF_GROUND_M / 2 and now.sink_ms < -_STILL_MS
    return 0.5 if steep else _NEVER


class _MultirotorPhase:
    """A multirotor is airborne from when its motors lift it until something else carries it.

    Each `wait_s` is a debounce time: how long this tick's condition must last to be accepted.
    """

    def __init__(self) -> None:
        self.hover = self._ground_m = math.nan
        self._began_idle = self._dropped = False

    def _idling(self, now: _Features) -> bool:
        in_step = now.collective < MAX_IDLE_COMMAND and now.spread < _STEERING_SPREAD
        too_low = now.collective < _MIN_HOVER_COMMAND and not now.collective > 0.7 * self.hover
        # A home-made sender may say "disarmed" throughout.
        steering = now.collective > MAX_IDLE_COMMAND and now.spread > _STEERING_SPREAD
        return (now.armed == 0 and not steering) or too_low or in_step

    def may_lift(self, now: _Features) -> bool:
        if self._idling(now) or now.collective < 0.65 * self.hover:
            self._began_idle, self._ground_m = True, now.height_m
            return False
        return now.collective > 0 and not now.tilt_deg > _OVERTURNED_DEG

    def take_off_wait_s(self, now: _Features, lift: _TakeOffFeatures, seen_ground: bool) -> float:
        spooling = now.collective_rise > 0.04
        begins_under_power = not (seen_ground or self._began_idle or now.landed == 1)
        hovers = now.height_m > _CLEAR_OF_GROUND_M or (
            now.balanced and not now.collective_rise > 0.1
        )
        if begins_under_power and hovers:
            return 0.1
        if lift.held:
            return _NEVER
        waits = [0.2 if lift.free else _NEVER]
        if now.balanced:
            waits.append(_climb_wait_s(now, lift))
        elif lift.climbed_m > _CLEAR_OF_GROUND_M / 2 and not now.unresponsive:
            waits.append(_climb_wait_s(now, lift) + 0.3)
        if now.balanced and not now.tilt_deg > _LEVEL_DEG:
            if lift.lifted_ms > 2 * _LIFT_OFF_MS:
                waits.append(0.25)  # longer than a knock lasts
            # Idling rotors rock an aircraft a little; one that hovers that low sways more.
            sways_like_hover = (
                now.collective > 1.5 * MAX_IDLE_COMMAND or lift.sway_rads > _HOVER_SWAY_RADS
            )
            if now.swaying and sways_like_hover and not lift.climb_ms < _LIFT_OFF_MS / 2:
                # A knock's sway ends sooner. Wait longer if the throttle has not risen.
                waits.append(2.0 if lift.throttled_up < 0.02 else 0.8)
            no_motion_data = math.isnan(now.sway_rads) and math.isnan(now.sink_ms)
            if no_motion_data and not spooling and now.spread > 0:
                waits.append(0.5)
        return min(waits) * (3 if now.landed == 1 else 1)

    def landing_wait_s(self, now: _Features, seen_flight: bool) -> float:
        sinking_known = not math.isnan(now.sink_ms)
        too_weak = 0.85 if now.landed == 1 else 0.6 if sinking_known else 0.45
        unpowered = self._idling(now) or now.collective < too_weak * self.hover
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
            if now.unresponsive and now.may_rest and not (aloft or moving):
                return 0.5
            if now.collective > 0:
                self._learn_hover(now.collective)
            return _NEVER
        if now.collective == 0 and now.swaying and not (self._dropped or now.reported_down):
            return _NEVER  # no fall and not at rest: the logged commands are false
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
            return _NEVER  # either the commands are false, or it is on a roof
        if aloft or moving or now.tilt_deg > _LEVEL_DEG:
            return 3.0
        if sinking_known:
            return 0.25 if now.spread < _STEERING_SPREAD or now.landed == 1 else 0.6
        if now.force_g > 0:
            return 0.5 if now.spin_rads < 0.15 else 2.0
        return 3.0

    def _learn_hover(self, collective: float) -> None:
        """Quick to fall and slow to rise, so that a hover after a sprint is not a landing."""
        if math.isnan(self.hover):
            self.hover = collective
        settle_s = 4.0 if collective < self.hover else 120.0
        self.hover += (collective - self.hover) / (settle_s * RATE_HZ)


class _KinematicPhase:
    """A plane, or any aircraft whose motors are not logged, flies when it moves like one."""

    hover = math.nan

    def __init__(self, may_hover: bool) -> None:
        self._may_hover = may_hover
        self._ground_m = 0.0

    def may_lift(self, now: _Features) -> bool:
        return now.armed != 0

    def take_off_wait_s(self, now: _Features, lift: _TakeOffFeatures, seen_ground: bool) -> float:
        # Wind alone gives a parked plane an airspeed.
        has_airspeed = (
            now.airspeed_ms > 1.5 * _FLYING_SPEED_MS and not now.ground_speed_ms < _STILL_MS
        )
        fast = now.ground_speed_ms > _FLYING_SPEED_MS or has_airspeed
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
        if lift.climbed_m > 2 * _CLEAR_OF_GROUND_M and now.swaying and now.collective != 0:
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
        if no_path and (now.collective > MAX_IDLE_COMMAND or now.landed == 0) and now.landed != 1:
            waits.append(_NEVER if now.motionless or lift.held else 2.0)
        return min(waits)

    def landing_wait_s(self, now: _Features, seen_flight: bool) -> float:
        if now.reported_down and not seen_flight:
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
        if now.reported_down:
            return 1.0
        slow = now.ground_speed_ms < _STILL_MS or (
            math.isnan(now.ground_speed_ms) and now.airspeed_ms < _FLYING_SPEED_MS / 2
        )
        if not self._may_hover:
            if now.motionless and (slow or now.spin_rads < 0.03):
                return 1.0 if slow else 3.0
            return 3.0 if slow and now.collective < _MIN_HOVER_COMMAND else _NEVER
        if now.landed == 0:
            return _NEVER
        low = not now.height_m - self._ground_m > _CLEAR_OF_GROUND_M / 2
        if slow and low and not now.spin_rads > 0.03:
            return 1.0
        return 10.0 if now.spin_rads < 0.01 else _NEVER


def _at_rest_from_the_start_s(now: _Features) -> float:
    """An unpowered aircraft that has not flown yet may be carried about, but must not fall."""
    return _NEVER if now.force_g < 2 * _FREE_FALL_G or now.sink_ms > 4 * _STILL_MS else 0.25


class _Debouncer:
    """Integrates 1 / `wait_s` up to 1, since the required time differs from tick to tick."""

    def __init__(self) -> None:
        self._progress = 0.0

    def update(self, wait_s: float) -> bool:
        self._progress = 0.0 if wait_s == _NEVER else self._progress + 1 / (wait_s * RATE_HZ)
        if self._progress < 1 - 1e-9:
            return False
        self._progress = 0.0
        return True


class PhaseDetector:
    def __init__(self, setup: Setup) -> None:
        self._multirotor = setup.is_multirotor
        self._craft = (
            _MultirotorPhase()
            if self._multirotor
            else _KinematicPhase(may_hover=not setup.is_plane)
        )
        self._airborne = math.nan
        self._taking_off, self._landing, self._falling = _Debouncer(), _Debouncer(), _Debouncer()
        self._has_seen_gravity = False

    def update(self, motion: Motion, gyro_alive: Mask | None) -> tuple[Floats, Floats]:
        """For each new tick: 1 in the air, 0 on the ground or NaN; and the hover command."""
        ticks, rows = _FeatureTable(motion, gyro_alive, self._multirotor), []
        for index, now in enumerate(ticks.each):
            before = self._airborne
            if before != 1 and self._takes_off(now, ticks, index):
                self._airborne = 1.0
            elif before != 0 and self._lands(now):
                self._airborne = 0.0
            if self._airborne == 1 - before or math.isnan(before) != math.isnan(self._airborne):
                self._taking_off, self._landing, self._falling = (
                    _Debouncer(),
                    _Debouncer(),
                    _Debouncer(),
                )
            rows.append((self._airborne, self._craft.hover))
        airborne, hover = np.array(rows).T
        return airborne, hover

    def _takes_off(self, now: _Features, ticks: _FeatureTable, index: int) -> bool:
        # Some tables hold acceleration with gravity taken out, which is no fall.
        self._has_seen_gravity |= now.force_g > 1 - _RESTING_G
        falling = now.force_g < _FREE_FALL_G and (
            self._has_seen_gravity or now.sink_ms > 4 * _STILL_MS
        )
        wait_s = _NEVER
        if self._craft.may_lift(now):
            wait_s = self._craft.take_off_wait_s(now, ticks.lift(index), self._airborne == 0)
        return self._taking_off.update(wait_s) | self._falling.update(0.2 if falling else _NEVER)

    def _lands(self, now: _Features) -> bool:
        wait_s = self._craft.landing_wait_s(now, self._airborne == 1)
        # A logger that has lost its source may write zeros, which look like rest.
        return self._landing.update(
            _NEVER if now.accel_is_zero and self._has_seen_gravity else wait_s
        )
