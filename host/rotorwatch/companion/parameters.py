"""Asks a vehicle for its identity, and for the parameters that say where its motors are."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from rotorwatch.companion.outbox import Outbox
from rotorwatch.logs.mavlink.settings import VehicleSettings

_ROUND_S = 0.1
_RETRY_S = 0.3
_QUICK_TRIES, _MAX_TRIES = 4, 10  # most names asked for are of other versions, and never come
_LATE_RETRY_S = 2.0
_QUIET_S = 1.0  # with no new answer for this long, judging starts on what is known
_LONGEST_WAIT_S = 10.0
_WHILE_UNANSWERED_S = 60.0
_ROTOR_PLACE = re.compile(r"CA_ROTOR\d+_(PX|PY|KM)")
_ONE_OFF = ("AUTOPILOT_VERSION", "GPS_GLOBAL_ORIGIN")


class _WatchedParameters(Mapping[str, float]):
    """Parameters that remember which names were looked for."""

    def __init__(self, known: Mapping[str, float]) -> None:
        self._known = known
        self.sought: dict[str, None] = {}

    def __getitem__(self, name: str) -> float:
        self.sought[name] = None
        if name not in self._known and _ROTOR_PLACE.fullmatch(name):
            return 1.0  # the reader then goes on to the next, so one round asks for them all
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


def wanted_names(settings: VehicleSettings) -> list[str]:
    """What the log readers look at, given the answers so far: no second list is kept."""
    parameters = _WatchedParameters(settings.parameters)
    probe = settings.with_parameters(parameters)
    probe.channels(0)
    probe.barriers()
    return list(parameters.sought)


def _next_in_series(name: str) -> str:
    """If SERVO4_FUNCTION has come, SERVO3_FUNCTION exists too, and was lost on the way."""
    return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), name, count=1)


class ParameterRequests:
    """It asks by name, since ArduPilot slows every stream while it sends its whole list."""

    def __init__(self, outbox: Outbox, now_s: float) -> None:
        self.settled = False  # once true, it stays so
        self._outbox, self._started_s = outbox, now_s
        self._round_s = -math.inf
        self._known = -1
        self._wanted: list[str] = []
        self.start_over(now_s)

    def start_over(self, now_s: float) -> None:
        self._tries: Counter[str] = Counter()
        self._due_s: dict[str, float] = {}
        self._news_s = self._cycle_s = now_s
        self._asked_for_all = False
        # A restart is when changed ones take effect.
        self._doubted = set(self._wanted)

    def tick(self, now_s: float, settings: VehicleSettings, most_names: int) -> None:
        if now_s < self._round_s + _ROUND_S:
            return
        self._round_s = now_s
        if len(settings.parameters) != self._known:
            self._known, self._wanted = len(settings.parameters), wanted_names(settings)
            self._news_s = now_s
        if not self._known and now_s > self._cycle_s + _WHILE_UNANSWERED_S:
            self.start_over(now_s)
        names = [
            name
            for name in self._wanted
            if (name in self._doubted if name in settings.parameters else not settings.complete)
        ]
        due, known = self._due(names, now_s), settings.parameters
        lost = {name for name in due if name not in known and _next_in_series(name) in known}
        for name in sorted(due, key=lambda n: (n not in lost, self._tries[n]))[:most_names]:
            self._outbox.ask_parameter(name)
            self._note_asked(name, now_s, exists=name in lost)
        for kind, answer in zip(_ONE_OFF, (settings.version, settings.origin), strict=True):
            if answer is None and self._due([kind], now_s):
                self._outbox.ask_message(kind)
                self._note_asked(kind, now_s)
        if not (self._known or self._asked_for_all) and now_s > self._cycle_s + _QUIET_S / 2:
            self._asked_for_all = True
            self._outbox.ask_all_parameters()
        asked_twice = not self._known or all(self._tries[name] > 1 for name in names)
        quiet = asked_twice and now_s > self._news_s + _QUIET_S
        self.settled |= quiet or settings.complete or now_s > self._started_s + _LONGEST_WAIT_S

    def _due(self, names: list[str], now_s: float) -> list[str]:
        return [name for name in names if now_s >= self._due_s.get(name, now_s)]

    def _note_asked(self, name: str, now_s: float, *, exists: bool = False) -> None:
        self._tries[name] += 1
        if self._tries[name] > 1:
            self._doubted.discard(name)
        wait_s = _RETRY_S if exists or self._tries[name] < _QUICK_TRIES else _LATE_RETRY_S
        self._due_s[name] = now_s + wait_s if self._tries[name] < _MAX_TRIES else math.inf
