"""The likely cause of a crash, from the seconds before it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.rules.handling import MOTOR_LIMIT, Handling
from rotorwatch.detectors.rules.power import collapses
from rotorwatch.detectors.rules.sign import Rule, Sign
from rotorwatch.detectors.signals.motion import RATE_HZ, any_within, mean_over, throughout, ticks
from rotorwatch.detectors.signals.switches import AIRBORNE, ATTITUDE_VALID
from rotorwatch.finding import Cause, Crash, actuator_in_words
from rotorwatch.flight import GYRO, RATE_CMD, Event, Floats, Topic
from rotorwatch.statement import Code, Statement

LOOK_BACK_S = 5.0

_FIRST_ANSWER_S = 0.6  # the controller's first answer points at the motor; later all take turns
_BLOW_S = 0.4
_MODE_CHANGE_S = 3.0
_HALF_SWINGS, _GROWTH, _SWING_RADS = 6, 1.8, 0.5
_AXES = (("roll", "aileron"), ("pitch", "elevator"))


class LeadUp:
    """The seconds up to a crash's first sign. `motor` is the one that brought it down, if any."""

    def __init__(self, handling: Handling, sign: Sign, events: Sequence[Event]) -> None:
        self._handling, self._sign, self._events = handling, sign, events
        self._motion = motion = handling.motion
        self.motor = sign.suspect.actuator
        # What follows the first sign of trouble is its effect, and so is all of an impact's blow.
        self._end = len(motion) - (ticks(_BLOW_S) if sign.rule is Rule.IMPACT else 0)
        error_deg = motion.attitude_error_deg
        astray = (error_deg > 15) | (np.isnan(error_deg) & (motion.tilt_deg > 30))
        astray |= (handling.spin_error_rads > 2) | (motion.force_g < 0.5) | handling.resists
        calm = np.flatnonzero(throughout(~astray, 0.3)[: self._end])
        self._onset = int(calm[-1]) if len(calm) else 0
        self._upset_s = self._time_s(min(self._onset + ticks(_FIRST_ANSWER_S), self._end - 1))

    def crash(self, *, weakened: bool) -> Crash:
        """`weakened` says that the propulsion changed earlier on."""
        struck = self._sign.rule is Rule.IMPACT
        return (
            self._flipped()
            or self._switched_off()
            or self._power_failed()
            or self._estimate_failed()
            or self._oscillated()
            or (None if struck else self._motor_failed())
            or (None if struck and self._obeyed() else self._reversed())
            or (None if weakened else self._thrust_failed())
            or self._reported(Topic.PROPULSION, Cause.PROPULSION)
            or self._reported(Topic.ESTIMATOR, Cause.ESTIMATOR)
            or (self._flip_commanded() if struck else None)
            or (None if struck and self._obeyed() else self._overpowered())
            or self._mode_changed()
            or (self._flown_there() if struck else None)
            or self._overpowered()
            or self._reported(Topic.POWER, Cause.POWER)
            or (self._told(Cause.PROPULSION, Code.CHANGED_EARLIER()) if weakened else None)
            or self._told(Cause.CANNOT_TELL, Code.NO_LEAD_UP())
        )

    def _time_s(self, tick: int) -> float:
        return float(self._motion.time_s[tick])

    def _told(self, cause: Cause, because: Statement, at: int | None = None) -> Crash:
        events = () if at is None else ((self._time_s(at), because),)
        return Crash(cause, because, self._upset_s, events)

    def _before_the_upset(self, kind: str) -> list[Event]:
        until_s = self._time_s(self._onset) + 0.3
        return [e for e in self._events if e.kind == kind and not e.time_s > until_s]

    def _reported(self, topic: Topic, cause: Cause) -> Crash | None:
        texts = [error.text for error in self._before_the_upset("error") if error.topic is topic]
        return self._told(cause, Code.REPORTED(text=texts[-1])) if texts else None

    def _flipped(self) -> Crash | None:
        if self._sign.rule is not Rule.FLIP:
            return None
        because = Code.TIPPED_AGAINST_MOTORS()
        if self.motor:
            because = Code.TIPPED_ONTO_MOTOR(motor=actuator_in_words(self.motor))
        return self._told(Cause.FLIP_AT_TAKE_OFF, because)

    def _switched_off(self) -> Crash | None:
        motion, end = self._motion, self._end
        for name, value, cause, code in (
            ("landed", 1, Cause.ESTIMATOR, Code.LANDED_IN_THE_AIR),
            ("armed", 0, Cause.COMMANDED, Code.DISARMED_IN_THE_AIR),
        ):
            switch = motion[name][:end]
            changes = np.flatnonzero((switch[1:] == value) & (switch[:-1] == 1 - value))
            if len(changes) and motion[AIRBORNE][changes[0] : end].all():
                return self._told(cause, code(), changes[0] + 1)
        killed = any(event.topic is Topic.KILL for event in self._events)
        if killed and self._sign.rule is Rule.MOTORS_CUT:
            return self._told(Cause.COMMANDED, Code.KILLED())
        return None

    def _power_failed(self) -> Crash | None:
        if self._sign.rule is Rule.POWER:
            return self._told(Cause.POWER, Code.VOLTAGE_FIRST())
        collapsed, before_v = collapses(self._motion)
        if not len(at := np.flatnonzero(collapsed[: self._end])):
            return None
        fell = Code.VOLTAGE_FELL(
            before_v=before_v[at[0]], after_v=self._motion["battery_v"][at].min()
        )
        return self._told(Cause.POWER, fell, at[0])

    def _estimate_failed(self) -> Crash | None:
        until = min(self._end, self._onset + ticks(0.5))
        doubted = np.flatnonzero(self._motion[ATTITUDE_VALID][:until] == 0)
        return (
            self._told(Cause.ESTIMATOR, Code.ESTIMATE_JUMPED(), doubted[0])
            if len(doubted)
            else None
        )

    def _oscillated(self) -> Crash | None:
        """Growing swings that nobody commands, up to the upset."""
        motion = self._motion
        for axis, (name, _) in enumerate(_AXES):
            rate = motion[GYRO[axis]] if motion.has(*GYRO) else motion.rates_rads[:, axis]
            turns = _growing_swings(rate[: self._end], self._onset - ticks(1.0))
            if turns is None:
                continue
            part = slice(turns[0], turns[-1])
            flown, wanted = motion[f"{name}_rad"][part], motion[f"{name}_cmd_rad"][part]
            if np.isnan(flown - wanted).any():
                flown, wanted = rate[part], motion[RATE_CMD[axis]][part]
            if not np.std(flown - wanted) < np.std(flown) / 2:
                frequency_hz = RATE_HZ / (2 * np.diff(turns).mean())
                swung = Code.OSCILLATED(frequency_hz=frequency_hz, axis=name)
                return self._told(Cause.OSCILLATION, swung, turns[0])
        return None

    def _motor_failed(self) -> Crash | None:
        motion, onset = self._motion, self._onset
        if len(motion.motor_names) < 2 or onset < ticks(0.5):
            return None
        answer = motion.motors[onset : onset + ticks(0.5)].mean(axis=0)
        top = int(answer.argmax())
        others = np.arange(len(answer)) != top
        # A motor may have been failing for seconds before the aircraft strays.
        starts = (onset - ticks(0.5), max(0, onset - ticks(2.0)))
        rises = [answer - motion.motors[at : at + ticks(0.4)].mean(axis=0) for at in starts]
        rose_alone = any(r[top] > 0.1 and r[top] - r[others].max() > 0.15 for r in rises)
        stood_out = answer[top] > 0.85 and answer[top] - answer[others].max() > 0.2
        if not (rose_alone or stood_out):
            return None
        self.motor = motion.motor_names[top]
        driven = Code.MOTOR_UNANSWERED(motor=actuator_in_words(self.motor), command=answer[top])
        return self._told(Cause.PROPULSION, driven, onset)

    def _reversed(self) -> Crash | None:
        """It answers the control closely, and the wrong way. A dead one it would not answer."""
        motion = self._motion
        part = slice(max(0, self._onset - ticks(1.0)), min(self._end, self._onset + ticks(1.0)))
        for axis, (name, surface) in enumerate(_AXES):
            rate = motion.rates_rads[:, axis]
            if motion.motor_names:
                torque = mean_over(self._handling.torque[:, axis], 0.2)
                against = _correlation(torque[part], np.gradient(rate)[part]) < -0.9
            else:
                # A surface's sign is the installer's, so the setpoint tells which way it should go.
                error = (motion[f"{name}_cmd_rad"] - motion[f"{name}_rad"])[part]
                deflection = mean_over(motion[surface], 0.2)[part]
                asked, answered = (
                    _correlation(deflection, error),
                    _correlation(deflection, rate[part]),
                )
                against = asked * answered < -0.5 and float(np.ptp(deflection)) > 0.3
            if against and np.ptp(rate[part]) > 0.7:
                return self._told(Cause.REVERSED_CONTROL, Code.REVERSED(axis=name), self._onset)
        return None

    def _thrust_failed(self) -> Crash | None:
        all_weak = self._sign.rule in (Rule.NO_THRUST, Rule.SINKING)
        return self._told(Cause.POWER, Code.ALL_TOO_WEAK()) if all_weak else None

    def _mode_changed(self) -> Crash | None:
        onset_s = self._time_s(self._onset)
        aloft = self._motion.time_s[self._motion[AIRBORNE] == 1]
        # A log's first mode is no change.
        since_s = max(onset_s - _MODE_CHANGE_S, aloft[0] if len(aloft) else np.inf)
        modes = [event for event in self._before_the_upset("mode") if event.time_s > since_s]
        if not modes:
            return None
        before_s = self._time_s(-1) - modes[-1].time_s
        return self._told(
            Cause.MODE_CHANGE, Code.MODE_CHANGED(mode=modes[-1].text, before_s=before_s)
        )

    def _overpowered(self) -> Crash | None:
        answer = self._motion.motors[self._onset : self._end]
        fighting = (answer.max(axis=1) >= MOTOR_LIMIT) & (np.ptp(answer, axis=1) > 0.3)
        if fighting.sum() < max(ticks(0.25), len(answer) / 3):
            return None
        return self._told(
            Cause.PROPULSION, Code.OVERPOWERED(), self._onset + int(fighting.argmax())
        )

    def _obeyed(self) -> bool:
        return bool(any_within(self._handling.follows_commands, 0.3)[self._end - 1])

    def _flip_commanded(self) -> Crash | None:
        handling, recent = self._handling, max(0, self._end - ticks(1.5))
        acrobatic = (handling.wanted_tilt_deg > 70) | (handling.wanted_spin_rads > 4)
        if not (len(starts := np.flatnonzero(acrobatic[recent:])) and self._obeyed()):
            return None
        return self._told(Cause.COMMANDED, Code.FLIP_COMMANDED(), recent + starts[0])

    def _flown_there(self) -> Crash | None:
        recent = self._motion.motors[max(0, self._end - ticks(1.5)) : self._end]
        if not self._obeyed() or (recent.max(axis=1) >= MOTOR_LIMIT).mean() > 0.5:
            return None
        return self._told(Cause.COMMANDED, Code.FOLLOWED_COMMANDS())


def _growing_swings(rate: Floats, lasting_until: int) -> NDArray[np.intp] | None:
    """The ticks at which it turns back, in the latest run of even swings that grow."""
    turns = 1 + np.flatnonzero(rate[1:] * rate[:-1] < 0)
    while len(turns) > _HALF_SWINGS and turns[-1] >= lasting_until:
        halves = np.diff(turns)
        half = np.median(halves[-_HALF_SWINGS:])
        uneven = np.flatnonzero(np.abs(halves - half) > 0.3 * half + 1)
        run = turns[uneven[-1] + 1 :] if len(uneven) else turns
        if len(run) > _HALF_SWINGS:
            # Medians, since the ticks miss a quick swing's peaks, and a blow adds one of its own.
            thirds = np.array_split(np.abs(rate[run[0] : run[-1]]), 3)
            early, middle, late = map(np.median, thirds)
            if early < middle < late and late > max(_GROWTH * early, _SWING_RADS):
                return run
        turns = turns[:-1]
    return None


def _correlation(one: Floats, other: Floats) -> float:
    """NaN if either is unknown or constant."""
    one, other = one - one.mean(), other - other.mean()
    size = np.sqrt((one @ one) * (other @ other))
    return float(one @ other / size) if size > 0 else np.nan
