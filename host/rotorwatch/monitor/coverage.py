"""Which kinds of evidence `normal` takes, and whether each of them is being judged."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from rotorwatch.detectors import vibe
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.switches import ACCEL_ALIVE, COMMANDS_ALIVE, GYRO_ALIVE
from rotorwatch.detectors.vibe.figure import owner_of
from rotorwatch.detectors.vibration.sources import shows_rotors
from rotorwatch.finding import Evidence, Finding, State
from rotorwatch.flight import ATTITUDE, ATTITUDE_CMD, GYRO, MOTORS, PLANE_OUTPUTS, RPM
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
class Judge:
    """A method that has a section in the profile."""

    kind: Evidence
    is_supplement: bool = False
    slowest_test_s: float | None = None  # None if it cannot say `normal` of this recording
    why_not: Statement | None = None
    is_normal: bool = False
    normal_s: float = 0.0  # since take-off

    @property
    def vouches(self) -> bool:
        return self.slowest_test_s is not None and not self.is_supplement

    @property
    def has_run(self) -> bool:
        return self.slowest_test_s is not None and self.normal_s >= self.slowest_test_s


class Coverage:
    """`kinds` are those that both the profile and the recording have."""

    def __init__(self, judges: Mapping[str, Judge], setup: Setup, outputs: Iterable[str]) -> None:
        """`outputs` are those that a plane's profile was learnt with."""
        self._judges = judges
        self._is_plane = setup.is_plane
        self._missing = [name for name in outputs if not setup.has(name)]
        profiled = {judge.kind for judge in judges.values() if not judge.is_supplement}
        vouched = {judge.kind for judge in judges.values() if judge.vouches}
        shown = _recorded(setup, judges) | vouched
        self.kinds = tuple(kind for kind in Evidence if kind in profiled & shown)
        has_motion = any(all(map(setup.has, group)) for group in (GYRO, ATTITUDE))
        self.is_thrust_static = (
            Evidence.THRUST in self.kinds and setup.is_multirotor and not has_motion
        )
        self._dead: set[str] = set()
        self._time_s = -math.inf

    def advance(self, time_s: float) -> None:
        for judge in self._judges.values():
            if judge.is_normal:
                judge.normal_s += time_s - self._time_s
        self._time_s = time_s

    def take_off(self) -> None:
        for judge in self._judges.values():
            judge.normal_s = 0.0

    def hear(self, finding: Finding) -> None:
        if judge := self._judges.get(finding.method):
            judge.is_normal = finding.state is State.NORMAL
            if judge.slowest_test_s is not None:
                judge.why_not = finding.statement if finding.state is State.UNKNOWN else None
            elif finding.state is State.UNKNOWN:
                judge.why_not = finding.statement or judge.why_not

    def switch(self, name: str, *, is_on: bool) -> None:
        (self._dead.discard if is_on else self._dead.add)(name)

    def due_s(self) -> float:
        """When the next slowest test will have run, if nothing changes."""
        waits_s = (wait_s for judge in self._judges.values() if (wait_s := _wait_s(judge)) > 0)
        return round(self._time_s + min(waits_s, default=math.inf), 6)

    def gap(self) -> Statement | None:
        """Why some kind is not judged just now, with a lasting reason before a passing one."""
        gaps = [gap for kind in self.kinds if (gap := self._gap_in(kind))]
        return min(gaps, key=lambda gap: gap.code is Code.STARTING, default=None)

    def _gap_in(self, kind: Evidence) -> Statement | None:
        if kind is Evidence.THRUST:
            if self._missing:
                lack = Code.SIGNAL_MISSING(signal=" and ".join(self._missing))
                return Code.UNJUDGED(what=KIND_WORDS[kind], why=lack)
            for switch, signal in _THRUST_NEEDS.items():
                if switch in self._dead:
                    return Code.UNJUDGED(what=KIND_WORDS[kind], why=Code.SIGNAL_DEAD(signal=signal))
        of_kind = [judge for judge in self._judges.values() if judge.kind is kind]
        judges = [judge for judge in of_kind if not judge.is_supplement]
        if (wait_s := min(map(_wait_s, judges))) < math.inf:
            is_early = any(0 < _wait_s(each) < math.inf for each in of_kind if each.is_supplement)
            return Code.STARTING() if wait_s > 0 or is_early else None
        # A detector that gives no reason has only just taken off.
        running = [judge for judge in judges if judge.slowest_test_s is not None]
        why = (running or judges)[0].why_not
        if why and why.code in _ROTORS_STOPPED and self._may_glide():
            return None if any(judge.has_run for judge in judges) else Code.STARTING()
        return Code.UNJUDGED(what=KIND_WORDS[kind], why=why) if why else Code.STARTING()

    def _may_glide(self) -> bool:
        """A propeller at rest has no balance to judge, and thrust tells whether it should turn."""
        return self._is_plane and Evidence.THRUST in self.kinds


def _wait_s(judge: Judge) -> float:
    if judge.slowest_test_s is None or not judge.is_normal:
        return math.inf
    wait_s = judge.slowest_test_s - judge.normal_s
    return wait_s if wait_s > 1e-5 else 0.0
