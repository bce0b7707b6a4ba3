"""Which kinds of evidence `normal` requires, and whether each of them is being judged."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from rotorwatch.detectors import anomaly, vibe
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.switches import ACCEL_ALIVE, COMMANDS_ALIVE, GYRO_ALIVE
from rotorwatch.detectors.vibe.figure import owner_of
from rotorwatch.detectors.vibration.sources import shows_rotors
from rotorwatch.finding import Evidence, Finding, State
from rotorwatch.flight import ATTITUDE_CMD, MOTORS, PLANE_OUTPUTS, RPM
from rotorwatch.statement import Code, Statement

KIND_WORDS = {Evidence.BALANCE: "vibration", Evidence.THRUST: "thrust", Evidence.DRIVE: "the ESCs"}
# The vibration decision finds a dead sensor by itself, as it must on the board.
_THRUST_NEEDS = {
    COMMANDS_ALIVE: "the commands",
    GYRO_ALIVE: "the gyro",
    ACCEL_ALIVE: "the accelerometer",
}
_ROTORS_STOPPED = (Code.FREE_FALL, Code.TOO_QUIET)


def _recorded(setup: Setup, methods: Container[str]) -> set[Evidence]:
    """The kinds that the recording has signals for, whole or not.

    The autopilot's vibration figure counts only for a profile that has learnt it.
    """
    commands = (*PLANE_OUTPUTS, *ATTITUDE_CMD) if setup.is_plane else MOTORS
    shakes = shows_rotors(setup) or (vibe.NAME in methods and owner_of(setup))
    shown = {Evidence.BALANCE: shakes, Evidence.THRUST: any(map(setup.has, commands))}
    shown[Evidence.DRIVE] = any(map(setup.has, RPM))
    return {kind for kind, is_shown in shown.items() if is_shown}


@dataclass
class MethodProgress:
    """The progress of a method that has a section in the profile."""

    kind: Evidence
    is_supplement: bool = False
    slowest_test_s: float | None = None  # None if it cannot say `normal` of this recording
    why_not: Statement | None = None
    is_normal: bool = False
    normal_s: float = 0.0  # since take-off

    @property
    def can_confirm(self) -> bool:
        return self.slowest_test_s is not None and not self.is_supplement

    @property
    def has_run(self) -> bool:
        return self.slowest_test_s is not None and self.normal_s >= self.slowest_test_s


class Coverage:
    """`kinds` are those that both the profile and the recording have."""

    def __init__(
        self, by_method: Mapping[str, MethodProgress], setup: Setup, outputs: Iterable[str]
    ) -> None:
        """`outputs` are those that a plane's profile was learnt with."""
        self._progress = by_method
        self._is_plane = setup.is_plane
        self._missing = [name for name in outputs if not setup.has(name)]
        profiled = {progress.kind for progress in by_method.values() if not progress.is_supplement}
        confirmable = {progress.kind for progress in by_method.values() if progress.can_confirm}
        shown = _recorded(setup, by_method) | confirmable
        self.kinds = tuple(kind for kind in Evidence if kind in profiled & shown)
        self.misses_fluctuation = Evidence.THRUST in self.kinds and anomaly.misses_fluctuation(
            setup
        )
        self._dead: set[str] = set()
        self._judged_s = dict.fromkeys(self.kinds, 0.0)
        self._time_s = -math.inf

    def advance(self, time_s: float) -> None:
        for kind in filter(self._is_judged, self.kinds):
            self._judged_s[kind] += time_s - self._time_s
        for progress in self._progress.values():
            if progress.is_normal:
                progress.normal_s += time_s - self._time_s
        self._time_s = time_s

    def take_off(self) -> None:
        for progress in self._progress.values():
            progress.normal_s = 0.0

    def record(self, finding: Finding) -> None:
        if progress := self._progress.get(finding.method):
            progress.is_normal = finding.state is State.NORMAL
            if progress.slowest_test_s is not None:
                progress.why_not = finding.statement if finding.state is State.UNKNOWN else None
            elif finding.state is State.UNKNOWN:
                progress.why_not = finding.statement or progress.why_not

    def switch(self, name: str, *, is_on: bool) -> None:
        (self._dead.discard if is_on else self._dead.add)(name)

    def due_s(self) -> float:
        """When the next slowest test will have run, if nothing changes."""
        waits_s = (wait_s for wait_s in map(_wait_s, self._progress.values()) if wait_s > 0)
        return round(self._time_s + min(waits_s, default=math.inf), 6)

    def gap(self) -> Statement | None:
        """Why some kind is not judged just now, with a lasting reason before a passing one."""
        gaps = [gap for kind in self.kinds if (gap := self._gap_in(kind))]
        return min(gaps, key=lambda gap: gap.code is Code.STARTING, default=None)

    def judged_s(self, until_s: float) -> dict[Evidence, float]:
        """How long each kind was judged. Those with no time for a full test are left out."""
        totals_s = dict(self._judged_s)
        for kind in filter(self._is_judged, self.kinds):
            totals_s[kind] += until_s - self._time_s
        return {
            each.kind: totals_s[each.kind]
            for each in self._progress.values()
            if each.can_confirm and totals_s[each.kind] > (each.slowest_test_s or 0.0)
        }

    def _is_judged(self, kind: Evidence) -> bool:
        of_kind = (each for each in self._progress.values() if each.kind is kind)
        is_running = any(each.can_confirm and each.is_normal for each in of_kind)
        return is_running and self._gap_in(kind) in (None, Code.STARTING())

    def _gap_in(self, kind: Evidence) -> Statement | None:
        if kind is Evidence.THRUST:
            if self._missing:
                lack = Code.SIGNAL_MISSING(signal=" and ".join(self._missing))
                return Code.UNJUDGED(what=KIND_WORDS[kind], why=lack)
            for switch, signal in _THRUST_NEEDS.items():
                if switch in self._dead:
                    return Code.UNJUDGED(what=KIND_WORDS[kind], why=Code.SIGNAL_DEAD(signal=signal))
        of_kind = [progress for progress in self._progress.values() if progress.kind is kind]
        main = [each for each in of_kind if not each.is_supplement]
        if (wait_s := min(map(_wait_s, main))) < math.inf:
            is_early = any(0 < _wait_s(each) < math.inf for each in of_kind if each.is_supplement)
            return Code.STARTING() if wait_s > 0 or is_early else None
        # A detector that gives no reason has only just taken off.
        running = [progress for progress in main if progress.slowest_test_s is not None]
        why = (running or main)[0].why_not
        if why and why.code in _ROTORS_STOPPED and self._may_glide():
            return None if any(progress.has_run for progress in main) else Code.STARTING()
        return Code.UNJUDGED(what=KIND_WORDS[kind], why=why) if why else Code.STARTING()

    def _may_glide(self) -> bool:
        """A propeller at rest has no balance to judge, and thrust tells whether it should turn."""
        return self._is_plane and Evidence.THRUST in self.kinds


def _wait_s(progress: MethodProgress) -> float:
    if progress.slowest_test_s is None or not progress.is_normal:
        return math.inf
    wait_s = progress.slowest_test_s - progress.normal_s
    return wait_s if wait_s > 1e-5 else 0.0
