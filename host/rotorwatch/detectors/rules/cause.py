"""The likely cause of a crash, from the seconds before it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.rules.power import collapses
from rotorwatch.detectors.rules.tracking import MOTOR_LIMIT, Tracking
from rotorwatch.detectors.rules.trigger import Rule, Trigger
from rotorwatch.detectors.signals.motion import RATE_HZ, any_within, mean_over, throughout, ticks
from rotorwatch.detectors.signals.switches import AIRBORNE, ATTITUDE_VALID
from rotorwatch.finding import Cause, Crash, actuator_in_words
from rotorwatch.flight import GYRO, RATE_CMD, Event, Floats, Topic
from rotorwatch.statement import Code, Statement

LOOK_BACK_S = 5.0

# The first response singles out the motor; later all saturate in turn.
_FIRST_RESPONSE_S = 0.6
_IMPACT_S = 0.4
_MODE_CHANGE_S = 3.0
_MIN_HALF_CYCLES, _MIN_GROWTH, _MIN_AMPLITUDE_RADS = 6, 1.8, 0.5
_AXES = (("roll", "aileron"), ("pitch", "elevator"))


class CauseClassifier:
    """Classifies the seconds up to a crash's trigger. `motor` is the failed one, if any."""

    def __init__(self, tracking: Tracking, trigger: Trigger, events: Sequence[Event]) -> None:
        self._tracking, self._trigger, self._events = tracking, trigger, events
        self._motion = motion = tracking.motion
        self.motor = trigger.suspect.actuator
        # Motion after the first deviation is effect and not cause, and so is the impact itself.
        self._end = len(motion) - (ticks(_IMPACT_S) if trigger.rule is Rule.IMPACT else 0)
        error_deg = motion.attitude_error_deg
        deviating = (error_deg > 15) | (np.isnan(error_deg) & (motion.tilt_deg > 30))
        deviating |= (
            (tracking.spin_error_rads > 2) | (motion.force_g < 0.5) | tracking.opposes_rotation
        )
        calm = np.flatnonzero(throughout(~deviating, 0.3)[: self._end])
        self._onset = int(calm[-1]) if len(calm) else 0
        self._upset_s = self._time_s(min(self._onset + ticks(_FIRST_RESPONSE_S), self._end - 1))

    def crash(self, *, weakened: bool) -> Crash:
        """`weakened` says that the propulsion changed earlier on."""
        struck = self._trigger.rule is Rule.IMPACT
        return (
            self._flipped()
            or self._switched_off()
            or self._power_failed()
            or self._estimate_failed()
            or self._oscillated()
            or (None if struck else self._motor_failed())
            or (None if struck and self._was_tracking() else self._reversed())
            or (None if weakened else self._thrust_failed())
            or self._reported(Topic.PROPULSION, Cause.PROPULSION)
            or self._reported(Topic.ESTIMATOR, Cause.ESTIMATOR)
            or (self._flip_commanded() if struck else None)
            or (None if struck and self._was_tracking() else self._saturated())
            or self._mode_changed()
            or (self._flown_into_obstacle() if struck else None)
            or self._saturated()
            or self._reported(Topic.POWER, Cause.POWER)
            or (self._crash(Cause.PROPULSION, Code.CHANGED_EARLIER()) if weakened else None)
            or self._crash(Cause.CANNOT_TELL, Code.NO_LEAD_UP())
        )

    def _time_s(self, tick: int) -> float:
        return float(self._motion.time_s[tick])

    def _crash(self, cause: Cause, because: Statement, at: int | None = None) -> Crash:
        events = () if at is None else ((self._time_s(at), because),)
        return Crash(cause, because, self._upset_s, events)

    def _before_the_upset(self, kind: str) -> list[Event]:
        until_s = self._time_s(self._onset) + 0.3
        return [e for e in self._events if e.kind == kind and not e.time_s > until_s]

    def _reported(self, topic: Topic, cause: Cause) -> Crash | None:
        texts = [error.text for error in self._before_the_upset("error") if error.topic is topic]
        return self._crash(cause, Code.REPORTED(text=texts[-1])) if texts else None

    def _flipped(self) -> Crash | None:
        if self._trigger.rule is not Rule.FLIP:
            return None
        because = Code.TIPPED_AGAINST_MOTORS()
        if self.motor:
            because = Code.TIPPED_ONTO_MOTOR(motor=actuator_in_words(self.motor))
        return self._crash(Cause.FLIP_AT_TAKE_OFF, because)

    def _switched_off(self) -> Crash | None:
        motion, end = self._motion, self._end
        for name, value, cause, code in (
            ("landed", 1, Cause.ESTIMATOR, Code.LANDED_IN_THE_AIR),
            ("armed", 0, Cause.COMMANDED, Code.DISARMED_IN_THE_AIR),
        ):
            switch = motion[name][:end]
            changes = np.flatnonzero((switch[1:] == value) & (switch[:-1] == 1 - value))
            if len(changes) and motion[AIRBORNE][changes[0] : end].all():
                return self._crash(cause, code(), changes[0] + 1)
        killed = any(event.topic is Topic.KILL for event in self._events)
        if killed and self._trigger.rule is Rule.MOTORS_CUT:
            return self._crash(Cause.COMMANDED, Code.KILLED())
        return None

    def _power_failed(self) -> Crash | None:
        if self._trigger.rule is Rule.POWER:
            return self._crash(Cause.POWER, Code.VOLTAGE_FIRST())
        collapsed, before_v = collapses(self._motion)
        if not len(at := np.flatnonzero(collapsed[: self._end])):
            return None
        fell = Code.VOLTAGE_FELL(
            before_v=before_v[at[0]], after_v=self._motion["battery_v"][at].min()
        )
        return self._crash(Cause.POWER, fell, at[0])

    def _estimate_failed(self) -> Crash | None:
        until = min(self._end, self._onset + ticks(0.5))
        invalid = np.flatnonzero(self._motion[ATTITUDE_VALID][:until] == 0)
        return (
            self._crash(Cause.ESTIMATOR, Code.ESTIMATE_JUMPED(), invalid[0])
            if len(invalid)
            else None
        )

    def _oscillated(self) -> Crash | None:
        """A growing, uncommanded oscillation that lasts up to the upset."""
        motion = self._motion
        for axis, (name, _) in enumerate(_AXES):
            rate = motion[GYRO[axis]] if motion.has(*GYRO) else motion.rates_rads[:, axis]
            crossings = _growing_oscillation(rate[: self._end], self._onset - ticks(1.0))
            if crossings is None:
                continue
            part = slice(crossings[0], crossings[-1])
            flown, setpoint = motion[f"{name}_rad"][part], motion[f"{name}_cmd_rad"][part]
            if np.isnan(flown - setpoint).any():
                flown, setpoint = rate[part], motion[RATE_CMD[axis]][part]
            if not np.std(flown - setpoint) < np.std(flown) / 2:
                frequency_hz = RATE_HZ / (2 * np.diff(crossings).mean())
                swung = Code.OSCILLATED(frequency_hz=frequency_hz, axis=name)
                return self._crash(Cause.OSCILLATION, swung, crossings[0])
        return None

    def _motor_failed(self) -> Crash | None:
        motion, onset = self._motion, self._onset
        if len(motion.motor_names) < 2 or onset < ticks(0.5):
            return None
        response = motion.motors[onset : onset + ticks(0.5)].mean(axis=0)
        top = int(response.argmax())
        others = np.arange(len(response)) != top
        # A motor may have been failing for seconds before the aircraft strays.
        starts = (onset - ticks(0.5), max(0, onset - ticks(2.0)))
        rises = [response - motion.motors[at : at + ticks(0.4)].mean(axis=0) for at in starts]
        rose_alone = any(r[top] > 0.1 and r[top] - r[others].max() > 0.15 for r in rises)
        stood_out = response[top] > 0.85 and response[top] - response[others].max() > 0.2
        if not (rose_alone or stood_out):
            return None
        self.motor = motion.motor_names[top]
        driven = Code.MOTOR_UNANSWERED(motor=actuator_in_words(self.motor), command=response[top])
        return self._crash(Cause.PROPULSION, driven, onset)

    def _reversed(self) -> Crash | None:
        """A strong response of the wrong sign. A dead actuator would give no response at all."""
        motion = self._motion
        part = slice(max(0, self._onset - ticks(1.0)), min(self._end, self._onset + ticks(1.0)))
        for axis, (name, surface) in enumerate(_AXES):
            rate = motion.rates_rads[:, axis]
            if motion.motor_names:
                torque = mean_over(self._tracking.torque[:, axis], 0.2)
                against = _correlation(torque[part], np.gradient(rate)[part]) < -0.9
            else:
                # A surface's sign is the installer's, so the setpoint tells which way it should go.
                error = (motion[f"{name}_cmd_rad"] - motion[f"{name}_rad"])[part]
                deflection = mean_over(motion[surface], 0.2)[part]
                with_error, with_rate = (
                    _correlation(deflection, error),
                    _correlation(deflection, rate[part]),
                )
                against = with_error * with_rate < -0.5 and float(np.ptp(deflection)) > 0.3
            if against and np.ptp(rate[part]) > 0.7:
                return self._crash(Cause.REVERSED_CONTROL, Code.REVERSED(axis=name), self._onset)
        return None

    def _thrust_failed(self) -> Crash | None:
        all_weak = self._trigger.rule in (Rule.NO_THRUST, Rule.SINKING)
        return self._crash(Cause.POWER, Code.ALL_TOO_WEAK()) if all_weak else None

    def _mode_changed(self) -> Crash | None:
        onset_s = self._time_s(self._onset)
        aloft = self._motion.time_s[self._motion[AIRBORNE] == 1]
        # A log's first mode is no change.
        since_s = max(onset_s - _MODE_CHANGE_S, aloft[0] if len(aloft) else np.inf)
        modes = [event for event in self._before_the_upset("mode") if event.time_s > since_s]
        if not modes:
            return None
        before_s = self._time_s(-1) - modes[-1].time_s
        return self._crash(
            Cause.MODE_CHANGE, Code.MODE_CHANGED(mode=modes[-1].text, before_s=before_s)
        )

    def _saturated(self) -> Crash | None:
        response = self._motion.motors[self._onset : self._end]
        fighting = (response.max(axis=1) >= MOTOR_LIMIT) & (np.ptp(response, axis=1) > 0.3)
        if fighting.sum() < max(ticks(0.25), len(response) / 3):
            return None
        return self._crash(
            Cause.PROPULSION, Code.OVERPOWERED(), self._onset + int(fighting.argmax())
        )

    def _was_tracking(self) -> bool:
        return bool(any_within(self._tracking.follows_commands, 0.3)[self._end - 1])

    def _flip_commanded(self) -> Crash | None:
        tracking, recent = self._tracking, max(0, self._end - ticks(1.5))
        acrobatic = (tracking.commanded_tilt_deg > 70) | (tracking.commanded_spin_rads > 4)
        if not (len(starts := np.flatnonzero(acrobatic[recent:])) and self._was_tracking()):
            return None
        return self._crash(Cause.COMMANDED, Code.FLIP_COMMANDED(), recent + starts[0])

    def _flown_into_obstacle(self) -> Crash | None:
        recent = self._motion.motors[max(0, self._end - ticks(1.5)) : self._end]
        if not self._was_tracking() or (recent.max(axis=1) >= MOTOR_LIMIT).mean() > 0.5:
            return None
        return self._crash(Cause.COMMANDED, Code.FOLLOWED_COMMANDS())


def _growing_oscillation(rate: Floats, lasting_until: int) -> NDArray[np.intp] | None:
    """The zero crossings of the latest oscillation with an even period and growing amplitude."""
    crossings = 1 + np.flatnonzero(rate[1:] * rate[:-1] < 0)
    while len(crossings) > _MIN_HALF_CYCLES and crossings[-1] >= lasting_until:
        halves = np.diff(crossings)
        half = np.median(halves[-_MIN_HALF_CYCLES:])
        uneven = np.flatnonzero(np.abs(halves - half) > 0.3 * half + 1)
        run = crossings[uneven[-1] + 1 :] if len(uneven) else crossings
        if len(run) > _MIN_HALF_CYCLES:
            # Medians, since the ticks miss a fast oscillation's peaks, and an impact adds one.
            thirds = np.array_split(np.abs(rate[run[0] : run[-1]]), 3)
            early, middle, late = map(np.median, thirds)
            if early < middle < late and late > max(_MIN_GROWTH * early, _MIN_AMPLITUDE_RADS):
                return run
        crossings = crossings[:-1]
    return None


def _correlation(one: Floats, other: Floats) -> float:
    """NaN if either is unknown or constant."""
    one, other = one - one.mean(), other - other.mean()
    size = np.sqrt((one @ one) * (other @ other))
    return float(one @ other / size) if size > 0 else np.nan
