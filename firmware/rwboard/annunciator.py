"""From each block to the lights and the alarm pins, and what the button and a landing do."""

from array import array

from micropython import const

from rwboard import decision, lights
from rwboard.alarm_log import AlarmLog
from rwboard.baseline import IDLE, Baseline
from rwboard.boundaries import FAILURE, FAULTY, GROUND, NORMAL, UNKNOWN
from rwboard.decision import Decision
from rwboard.panel import HELD, PRESSED, Button, Panel

# Pressing the button can shake the aircraft like a take-off, but not for two seconds.
_FLIGHT_BLOCKS = const(50)
_DARK_BLOCKS = const(25)  # a yellow wink at each start and take-off would look like an alarm
_UNJUDGED_SHARE = const(10)  # as in `rotorwatch check`, normal needs nine tenths judged


class Annunciator:
    def __init__(
        self, panel: Panel, button: Button, baseline: Baseline, alarm_log: AlarmLog
    ) -> None:
        self.decision = Decision(baseline.boundaries)
        self.pattern = lights.STARTING
        self._panel = panel
        self._button = button
        self._baseline = baseline
        self._alarm_log = alarm_log
        self._beat = False
        self._starting_blocks = 0
        self._flown_blocks = 0
        self._unjudged_blocks = 0
        self._resting_pattern = lights.READY
        panel.failure.value(alarm_log.flight_alarm == FAILURE)  # after a restart in the air

    def stand_by(self) -> None:
        """Before the loop stops for a while, in which a blink would be a steady light."""
        self._panel.show(0)
        self._panel.heartbeat.value(0)

    def show(self, state: int, time_ms: int) -> None:
        """Show the state that `decision` has just given."""
        panel = self._panel
        if state == FAILURE:
            panel.failure.value(1)
        elif state == GROUND:
            panel.failure.value(0)
            self._land()
        self._beat = not self._beat and state != UNKNOWN and self.decision.boundaries is not None
        panel.heartbeat.value(self._beat)
        is_starting = self.decision.reason == decision.STARTING
        self._starting_blocks = self._starting_blocks + 1 if is_starting else 0
        self.pattern = self._pattern(state)
        panel.show(lights.outputs(self.pattern, time_ms))

    def _land(self) -> None:
        if self._flown_blocks + self._unjudged_blocks > _FLIGHT_BLOCKS:
            judged = self._unjudged_blocks * (_UNJUDGED_SHARE - 1) <= self._flown_blocks
            is_normal = judged and self.decision.worst == NORMAL
            self._resting_pattern = lights.LANDED_NORMAL if is_normal else lights.CANNOT_JUDGE
        self._flown_blocks = self._unjudged_blocks = 0

    def _pattern(self, state: int) -> int:
        if state >= FAULTY:
            return lights.FAILURE if state == FAILURE else lights.FAULTY
        reason = self.decision.reason
        if reason == decision.NO_SENSOR or reason == decision.FROZEN:
            return lights.NO_SENSOR
        if self._baseline.pattern != IDLE:
            return self._baseline.pattern
        if state == NORMAL:
            return lights.NORMAL
        alarm = self._alarm_log.alarm
        if alarm and not self.decision.airborne:
            return lights.LANDED_FAILURE if alarm == FAILURE else lights.LANDED_FAULTY
        if self.decision.boundaries is None:
            return lights.NO_PROFILE
        if state == GROUND:
            return self._resting_pattern
        return lights.STARTING if 0 < self._starting_blocks <= _DARK_BLOCKS else lights.CANNOT_JUDGE

    def housekeeping(self, block: array, time_ms: int) -> None:
        """What can wait until the lights are set. On the ground it may write to flash."""
        detector, baseline, alarm_log = self.decision, self._baseline, self._alarm_log
        state = detector.state
        alarm_log.add(block, state, detector.reason, time_ms)
        if detector.airborne:
            if state == UNKNOWN and detector.reason != decision.STARTING:
                self._unjudged_blocks += 1
            elif detector.running:
                self._flown_blocks += 1
        in_flight = self._flown_blocks + self._unjudged_blocks > _FLIGHT_BLOCKS
        if baseline.pattern != IDLE:
            baseline.add(block, in_flight)
        touch = self._button.poll()
        if touch and not in_flight:
            self._on_button(touch)
        if state == GROUND:
            self._on_ground()

    def _on_button(self, touch: int) -> None:
        if touch == HELD:
            self._baseline.start_learning()
        elif touch == PRESSED and not self._baseline.press():
            self._alarm_log.clear()
            self._resting_pattern = lights.READY

    def _on_ground(self) -> None:
        baseline = self._baseline
        if self._alarm_log.must_store:
            self._alarm_log.store()
        if baseline.pattern != IDLE:
            baseline.on_ground()
            if baseline.boundaries is not self.decision.boundaries:
                self.decision = Decision(baseline.boundaries)
                self._resting_pattern = lights.READY
