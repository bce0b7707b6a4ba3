"""The live loop: listen, judge, tell."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rotorwatch.airframe import Airframe
from rotorwatch.board.link import BoardLink
from rotorwatch.checkup import Check, CheckStatus
from rotorwatch.companion.announcer import Announcer
from rotorwatch.companion.board_feed import BoardFeed
from rotorwatch.companion.checkup import Examination
from rotorwatch.companion.hook import hand_over_meanwhile
from rotorwatch.companion.links import MavlinkLink, Peer
from rotorwatch.companion.news import Emergency, News, Notice, StateChange
from rotorwatch.companion.outbox import Outbox
from rotorwatch.companion.peers import Peers
from rotorwatch.companion.profiles import Profiles
from rotorwatch.companion.raspberry_pi import port_checks
from rotorwatch.companion.rates import usual_rate_hz
from rotorwatch.companion.recording import TelemetryLog
from rotorwatch.companion.vehicle import VehicleSession
from rotorwatch.companion.verdict import StateJoiner
from rotorwatch.logs.mavlink import Translator
from rotorwatch.logs.mavlink.packets import Packet
from rotorwatch.logs.mavlink.translator import MESSAGES
from rotorwatch.logs.vehicle.mav_types import GROUND_STATION
from rotorwatch.monitor.stream import DEFAULT_OPTIONS, Options
from rotorwatch.profile import ProfileShelf

STEP_S = 0.02
# A call of the monitor costs much the same for one sample as for fifty, so a formation is judged
# less often, in longer chunks.
_ROUND_S, _ROUND_PER_VEHICLE_S, _LONGEST_ROUND_S = 0.15, 0.014, 0.5
_BEHIND_S, _COMPLAINT_EVERY_S = 1.0, 30.0
_STATION_SILENT_S = 5.0
_NOISE = "bytes arrive that are not MAVLink; is the baud rate right?"


@dataclass(frozen=True)
class CompanionOptions:
    profile: Path | None = None
    airframe: Airframe | None = None
    options: Options = DEFAULT_OPTIONS
    rate_hz: float | None = None  # None suits it to the link
    system: int | None = None  # of the vehicle that carries this computer, or the board
    on_failure: str | None = None
    recording: Path | None = None  # without its suffix


class Companion:
    """`step` never waits, and takes its time from the caller's steady clock."""

    def __init__(
        self,
        choices: CompanionOptions,
        tell: Callable[[News], None],
        link: MavlinkLink | None = None,
        board: BoardLink | None = None,
    ) -> None:
        self.vehicles: dict[int, VehicleSession] = {}
        self.recordings: list[Path] = []
        self.problem: str | None = None
        self.checkups: dict[int, list[Check]] = {}  # of each vehicle, since it last restarted
        self._choices, self._tell = choices, tell
        self._notices: deque[Notice] = deque()  # from other threads too
        self._profiles = Profiles(ProfileShelf(choices.profile), self._notices.append)
        self._translator = Translator()
        self._peers = Peers(link) if link else None
        self._unix_at_zero_s: float | None = None
        self._round_s = self._complained_s = self._station_s = -math.inf
        self._step_s: float | None = None
        self._restarts: dict[int, int] = {}
        # Until a vehicle is heard, this speaks for the one that will be.
        self._own = StateJoiner(choices.options, choices.system)
        self._announcers = {self._own: Announcer(self._outbox(choices.system or 1, anyone=True))}
        with ExitStack() as opened:
            self._log = self.board = None
            if link and choices.recording:
                self._log = TelemetryLog(choices.recording, self._notices.append)
                opened.callback(self._log.close)
                self.recordings.append(self._log.path)
            if board:
                capture = Path(f"{choices.recording}.rwc") if choices.recording else None
                self.board = BoardFeed(board, capture, self._notices.append)
                opened.callback(self.board.close)
                self.recordings += [capture] if capture else []
                self._own.state_of("board")
            self._opened = opened.pop_all()
        self._warn(port_checks(link.device if link else None))

    @property
    def verdicts(self) -> list[StateJoiner]:
        judging = [verdict for verdict in self._announcers if verdict.sources]
        return sorted(judging, key=lambda verdict: verdict.vehicle or 0)

    @property
    def hears_station(self) -> bool:
        return (self._step_s or 0.0) < self._station_s + _STATION_SILENT_S

    @property
    def hears_only_noise(self) -> bool:
        return self._peers is not None and self._peers.hears_only_noise

    def examine(self, system: int) -> list[Check]:
        assert self._peers is not None
        return Examination(
            self.vehicles[system],
            self._peers.link,
            hears_station=self.hears_station,
            expects_profile=self._choices.profile is not None,
        ).checks()

    def step(self, now_s: float) -> None:
        since_s, self._step_s = now_s - (self._step_s or now_s), now_s
        if since_s > _BEHIND_S and now_s > self._complained_s + _COMPLAINT_EVERY_S:
            self._complained_s = now_s
            self._tell(Notice(f"This computer is too busy: verdicts are {since_s:.0f} s late."))
        if self._peers:
            self._listen(self._peers, now_s)
        vehicles = self.vehicles.values()
        round_s = min(_ROUND_S + _ROUND_PER_VEHICLE_S * (len(vehicles) - 1), _LONGEST_ROUND_S)
        if now_s >= self._round_s + round_s or any(v.has_gone_blind(now_s) for v in vehicles):
            self._round_s = now_s
            self.judge(now_s)
            self._check_up(now_s)
        for announcer in self._announcers.values():
            announcer.tick(now_s)
        while self._notices:
            self._tell(self._notices.popleft())

    def close(self, now_s: float) -> None:
        """Judge all that was recorded, so that `check` finds no more in it."""
        with self._opened:
            self.judge(now_s, final=True)
            for verdict in self.verdicts:
                self._spread(verdict, verdict.new_notes(), now_s)
        while self._notices:
            self._tell(self._notices.popleft())

    def _check_up(self, now_s: float) -> None:
        for system, vehicle in self.vehicles.items():
            if self._restarts.get(system) != vehicle.stream.restarts:
                self._restarts[system] = vehicle.stream.restarts
                self.checkups.pop(system, None)
            if system in self.checkups or not vehicle.is_ready_to_examine(now_s):
                continue
            checks = self.checkups[system] = self.examine(system)
            if not vehicle.has_duplicate_id:  # which is told as a state
                self._warn(checks, system)
                if failed := next((c for c in checks if c.standing is CheckStatus.FAILED), None):
                    self._announcers[vehicle.verdict].warn_of_set_up(failed)

    def _warn(self, checks: Iterable[Check], system: int | None = None) -> None:
        for check in checks:
            if check.standing in (CheckStatus.WARNING, CheckStatus.FAILED):
                words = "; ".join(filter(None, (check.figure, check.cause)))
                remedy = f" To change: {check.remedy}." if check.remedy else ""
                self._notices.append(Notice(f"Set-up, {check.name}: {words}.{remedy}", system))

    def _listen(self, peers: Peers, now_s: float) -> None:
        # The steady clock, so that a correction of the computer's time leaves no step.
        self._unix_at_zero_s = self._unix_at_zero_s or time.time() - now_s
        unix_us = round((self._unix_at_zero_s + now_s) * 1e6)
        for peer, packet in peers.receive(now_s):
            self._hear(peers, peer, packet, now_s, unix_us)
        problem = peers.link.problem or (_NOISE if peers.hears_only_noise else None)
        if problem != self.problem:
            self.problem = problem
            self._tell(Notice(f"MAVLink: {problem or 'the link is up'}."))
        rate_hz = self._choices.rate_hz or usual_rate_hz(peers.link.baud, len(self.vehicles))
        for vehicle in self.vehicles.values():
            vehicle.ask(now_s, rate_hz)

    def _hear(self, peers: Peers, peer: Peer, packet: Packet, now_s: float, unix_us: int) -> None:
        vehicle = self.vehicles.get(packet.system)
        if vehicle and packet.component == vehicle.stream.component:
            peers.note_vehicle(peer, packet.system)
            vehicle.duplicate_ids.hear(packet, peer, now_s)
            if vehicle.duplicate_ids.suspected(now_s):
                return  # in a recording, the mixture would be judged as one wild aircraft
            vehicle.hear(packet, now_s)
        if self._log:
            self._log.add(packet, unix_us)
        if packet.kind in MESSAGES:
            self._translator.feed(message := packet.decode(), unix_us * 1e-6)
            if packet.kind == "HEARTBEAT" and message.type == GROUND_STATION:
                self._station_s = now_s
            stream = None if vehicle else self._translator.vehicles.get(packet.system)
            if stream and stream.component is not None:
                peers.note_vehicle(peer, packet.system)
                self._welcome(packet.system, now_s)

    def _welcome(self, system: int, now_s: float) -> None:
        is_own = self._own.vehicle in (None, system)
        verdict = self._own if is_own else StateJoiner(self._choices.options)
        verdict.vehicle, outbox = system, self._outbox(system)
        self._announcers[verdict] = Announcer(outbox)
        stream = self._translator.vehicles[system]
        self.vehicles[system] = VehicleSession(system, stream, verdict, outbox, now_s)
        self._tell(
            Notice(f"Heard an autopilot ({stream.settings.autopilot or 'unknown'}).", system)
        )
        # What the board has shown so far stands, but times are now the autopilot's.
        verdict.latest = replace(verdict.latest, vehicle=system, time_s=0.0)
        self._announcers[verdict].hear(verdict.latest, now_s)

    def _outbox(self, system: int, *, anyone: bool = False) -> Outbox:
        if self._peers is None:
            return Outbox(system, lambda _: None)
        return Outbox(system, partial(self._peers.send, system=None if anyone else system))

    def judge(self, now_s: float, *, final: bool = False) -> None:
        """One round through every source."""
        if self.board:
            self._spread(self._own, self.board.judge(self._own, self._profiles, now_s), now_s)
        for vehicle in self.vehicles.values():
            chunk = vehicle.drain(now_s, final=final)
            context = vehicle.context(self._choices.airframe, self._profiles)
            self._spread(vehicle.verdict, vehicle.judge(chunk, context, now_s), now_s)

    def _spread(self, verdict: StateJoiner, news: Iterable[News], now_s: float) -> None:
        """The aircraft and the pilot hear before the terminal, which may be slow."""
        for item in news:
            if isinstance(item, StateChange):
                self._announcers[verdict].hear(item, now_s)
            elif isinstance(item, Emergency) and self._choices.on_failure:
                hand_over_meanwhile(self._choices.on_failure, item, self._notices.append)
            self._tell(item)
