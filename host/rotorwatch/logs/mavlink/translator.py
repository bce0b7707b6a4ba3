"""MAVLink messages in, a stream of chunks for each vehicle out.

What is kept and when it happened depend only on the messages and their arrival times, not on
when `drain` is called. So a recording gives the signals that the live link gave.
"""

import math
from array import array
from collections import deque
from collections.abc import Mapping

import numpy as np

from rotorwatch.flight import NO_SAMPLES, Chunk, Event, FlightInfo, Floats, Signal
from rotorwatch.logs import reports
from rotorwatch.logs.mavlink.clock import VehicleClock
from rotorwatch.logs.mavlink.dialect import Message
from rotorwatch.logs.mavlink.position import GLOBAL, PositionMerger
from rotorwatch.logs.mavlink.settings import VehicleSettings
from rotorwatch.logs.mavlink.sources import SOURCES, Source, px4_esc_info_motors
from rotorwatch.logs.own_vibration import ClipCounter
from rotorwatch.logs.plausible import largest_value
from rotorwatch.logs.recording import MAX_EVENTS, utc
from rotorwatch.logs.vehicle.ardupilot import serial_in
from rotorwatch.logs.vehicle.mav_types import GROUND_STATION
from rotorwatch.logs.vehicle.wing import WingborneEstimator

MAX_VEHICLES = 64
MAX_WAITING_ROWS = 200_000  # of each message, between two drains
# The reorder buffer's delay is twice the worst lateness seen on the link, within these limits.
MIN_REORDER_S, REORDER_S = 0.03, 0.25
SETTLE_S = 2.0  # the first chunk waits this long, to learn which messages the vehicle sends
_SILENT_S = 3.0  # a better source that is silent this long gives way to a worse one
_NO_AUTOPILOT = 8
_USUAL_COMPONENTS = (0, 1)
_WARNING = 4
_PROPULSION_PARTS = {1 << 15: "Motor outputs", 1 << 30: "Propulsion"}  # by their bits in SYS_STATUS

_SOURCES_OF: dict[str, list[Source]] = {}
for _source in SOURCES:
    _SOURCES_OF.setdefault(_source.message, []).append(_source)
_RANKS = {source: rank for rank, source in enumerate(SOURCES)}
_NOTES = {
    "PARAM_VALUE": VehicleSettings.note_parameter,
    "AUTOPILOT_VERSION": VehicleSettings.note_version,
    "GPS_GLOBAL_ORIGIN": VehicleSettings.note_origin,
}
# Every message that `Translator.feed` has a use for.
MESSAGES = frozenset((*_SOURCES_OF, *_NOTES, "STATUSTEXT", "SYSTEM_TIME"))


class VehicleStream:
    """One vehicle. Samples are converted when drained, by the parameters known by then."""

    def __init__(self, system: int, start_s: float, unix_at_zero_s: float) -> None:
        self.settings = VehicleSettings()
        self.component: int | None = None  # the autopilot's, once its heartbeat is heard
        self.late_messages = 0
        self._system = system
        self._start_s = start_s
        self._reorder_s = MIN_REORDER_S
        self._unix_at_zero_s = unix_at_zero_s
        self._clock = VehicleClock(start_s)
        self._closed_s = -math.inf  # nothing at or before this time is taken any more
        self._rows: dict[Source, tuple[array[float], int]] = {}  # flat, and each row's width
        self._in_use: dict[str, tuple[Source, float]] = {}  # by subject, and when last heard
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._position = PositionMerger()
        self._clips = ClipCounter()
        self._wing = WingborneEstimator()
        self._wing_stated_s = math.inf  # since when the autopilot has reported `wingborne` itself
        self._mode: str | None = None
        self._healthy = 0  # the health bits that were set in the last SYS_STATUS
        self._esc_faults: dict[int, int] = {}  # each motor's last bits

    @property
    def newest_s(self) -> float:
        return self._clock.newest_s

    @property
    def restarts(self) -> int:
        return self._clock.restarts

    @property
    def info(self) -> FlightInfo:
        settings = self.settings
        quality = list(settings.vehicle.notes)
        if self.late_messages:
            quality.append(f"Left out {self.late_messages} late or wrongly stamped messages.")
        return FlightInfo(
            "MAVLink",
            "autopilot",
            settings.autopilot,
            aircraft=settings.serial,
            system_id=self._system,
            airframe=settings.vehicle.airframe,
            utc_start=utc(self._unix_at_zero_s),
            origin=self._position.first_fix
            if self._position.zero_from == GLOBAL
            else settings.origin,
            quality=tuple(quality),
        )

    def feed(self, kind: str, message: Message, arrival_s: float) -> None:
        if note := _NOTES.get(kind):
            note(self.settings, message)
            return
        time_s = self._time_s(kind, message, arrival_s)
        newest_s = self._clock.newest_s
        if time_s is not None and time_s < newest_s:
            self._reorder_s = min(max(self._reorder_s, 2 * (newest_s - time_s)), REORDER_S)
        if time_s is None or time_s <= self._closed_s:
            self.late_messages += 1
            return
        self._handle(kind, message, time_s)
        for source in _SOURCES_OF.get(kind, ()):
            if (row := source.row(message)) is None:
                continue
            used = self._select(source, time_s)
            if source.subject == "position":
                row = self._position.place(kind, row, time_s, used=used)
            if used:
                rows, width = self._rows.setdefault(source, (array("d"), 1 + len(row)))
                if len(rows) >= MAX_WAITING_ROWS * width:
                    del rows[: MAX_WAITING_ROWS // 2 * width]
                rows.append(time_s)
                rows.extend(row)
        wait_s = self._reorder_s if newest_s > self._start_s + SETTLE_S else REORDER_S
        # Time passes even if only heartbeats still come.
        self._closed_s = max(self._closed_s, newest_s - wait_s, time_s - _SILENT_S)

    def drain(self, *, final: bool = False) -> Chunk | None:
        """All that is settled since the last call; with `final`, all that there is."""
        if not final and self._closed_s < self._start_s + SETTLE_S:
            return None
        until_s = math.inf if final else self._closed_s
        parts: dict[str, list[tuple[Floats, Floats]]] = {}
        with np.errstate(all="ignore"):
            for source in list(self._rows):
                time_s, columns = self._take(source, until_s)
                signals = self._convert(source, columns) if len(time_s) else {}
                for name, values in signals.items():
                    possible = np.where(np.abs(values) <= largest_value(name), values, np.nan)
                    parts.setdefault(name, []).append((time_s, possible))
        joined = {name: signal for name, p in parts.items() if len(signal := _joined(p))}
        events = sorted((e for e in self._events if e.time_s <= until_s), key=lambda e: e.time_s)
        self._events = deque((e for e in self._events if e.time_s > until_s), MAX_EVENTS)
        if len(wingborne := self._wingborne(joined, events)):
            joined["wingborne"] = wingborne
        ends_s = [*(s.time_s[-1] for s in joined.values()), *(e.time_s for e in events)]
        self._closed_s = float(max([self._closed_s, *ends_s]))
        return Chunk(self._closed_s, joined, events)

    def _convert(self, source: Source, columns: Floats) -> Mapping[str, Floats]:
        if source.subject == "vibration":
            columns = np.vstack((columns[:3], self._clips.totals(columns[3:].T)))
        return source.convert(columns, self.settings)

    def _wingborne(self, signals: Mapping[str, Signal], events: list[Event]) -> Signal:
        """The autopilot's own state, which it sends only on request; until then, our estimate."""
        stated = signals.get("wingborne", NO_SAMPLES)
        if not self.settings.vehicle.vtol:
            return stated
        self._wing_stated_s = min([self._wing_stated_s, *stated.time_s[:1]])
        estimated = self._wing.update(signals, events, self.settings.parameters)
        estimated = estimated.between(-math.inf, math.nextafter(self._wing_stated_s, -math.inf))
        return _joined([(part.time_s, part.values) for part in (estimated, stated)])

    def _time_s(self, kind: str, message: Message, arrival_s: float) -> float | None:
        fields = message.__dict__
        stamp_s = fields.get("time_boot_ms", 0) * 1e-3 or fields.get("time_usec", 0) * 1e-6
        if not stamp_s:
            return max(self._clock.now_s(arrival_s), math.nextafter(self._closed_s, math.inf))
        if kind == "SERVO_OUTPUT_RAW":
            return self._clock.place_wrapping(stamp_s, arrival_s)
        restarts = self._clock.restarts
        time_s = self._clock.place(stamp_s, arrival_s)
        if time_s is not None and self._clock.restarts > restarts:
            self._events.append(Event(time_s, "error", "The autopilot restarted"))
        return time_s

    def _handle(self, kind: str, message: Message, time_s: float) -> None:
        settings = self.settings
        if kind == "HEARTBEAT":
            settings.note_heartbeat(message)
            if (mode := settings.mode_name(message.custom_mode)) != self._mode:
                self._mode = mode
                self._events.append(reports.mode_change(time_s, mode))
        elif kind == "STATUSTEXT":
            text = message.text.strip()
            settings.serial = serial_in(text) or settings.serial
            severe = message.severity <= _WARNING
            self._events.append(reports.status_text(time_s, text, severe=severe))
        elif kind == "SERVO_OUTPUT_RAW":
            settings.note_outputs(message, time_s)
        elif kind == "ESC_INFO":
            self._handle_escs(message, time_s)
        elif kind == "SYS_STATUS":
            self._handle_health(message, time_s)
        elif kind == "SYSTEM_TIME" and utc(message.time_unix_usec * 1e-6):
            self._unix_at_zero_s = message.time_unix_usec * 1e-6 - time_s

    def _handle_health(self, status: Message, time_s: float) -> None:
        """Only a change counts: some firmware never marks these parts as healthy."""
        watched = status.onboard_control_sensors_present & status.onboard_control_sensors_enabled
        healthy = watched & status.onboard_control_sensors_health
        for bit, part in _PROPULSION_PARTS.items():
            if bit & watched & self._healthy & ~healthy:
                self._events.append(reports.propulsion_warning(time_s, f"{part} unhealthy"))
        self._healthy = healthy

    def _handle_escs(self, info: Message, time_s: float) -> None:
        motors = px4_esc_info_motors(self.settings)
        for place, flags in enumerate(info.failure_flags, info.index):
            if motor := motors.get(place):
                new, self._esc_faults[motor] = flags & ~self._esc_faults.get(motor, 0), flags
                bits = (bit for bit in range(len(reports.PX4_ESC_FAULTS)) if new >> bit & 1)
                self._events.extend(reports.px4_esc_fault(time_s, bit, motor) for bit in bits)

    def _select(self, source: Source, time_s: float) -> bool:
        used, received_s = self._in_use.get(source.subject, (source, time_s))
        if _RANKS[source] > _RANKS[used] and time_s - received_s < _SILENT_S:
            return False
        if source is not used and self._closed_s < self._start_s + SETTLE_S:
            self._rows.pop(used, None)
            if source.subject == "position":
                self._position.reset()
        self._in_use[source.subject] = source, time_s
        return True

    def _take(self, source: Source, until_s: float) -> tuple[Floats, Floats]:
        rows, width = self._rows[source]
        table = np.array(rows).reshape(-1, width)
        due = table[:, 0] <= until_s
        self._rows[source] = array("d", table[~due].tobytes()), width
        table = table[due]
        columns = table[np.argsort(table[:, 0], kind="stable")].T
        return columns[0].copy(), columns[1:]


def _joined(parts: list[tuple[Floats, Floats]]) -> Signal:
    if len(parts) == 1:
        return Signal.of(*parts[0])
    time_s, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(time_s, kind="stable")
    return Signal.of(time_s[order], values[order])


class Translator:
    """Each system id that has an autopilot is a vehicle. Time 0 is the first message's arrival."""

    def __init__(self) -> None:
        self._vehicles: dict[int, VehicleStream] = {}
        self._zero_unix_s: float | None = None

    @property
    def vehicles(self) -> Mapping[int, VehicleStream]:
        return self._vehicles

    def feed(self, message: Message, arrival_unix_s: float) -> None:
        """Take any pymavlink message, with the arrival time that a .tlog would hold for it."""
        kind = message.get_type()
        if kind not in MESSAGES:
            return
        system, component = message.get_srcSystem(), message.get_srcComponent()
        vehicle = self._vehicles.get(system)
        if kind == "HEARTBEAT":
            if message.autopilot == _NO_AUTOPILOT or message.type == GROUND_STATION:
                return
        elif (vehicle is None or vehicle.component is None) and component not in _USUAL_COMPONENTS:
            return
        if self._zero_unix_s is None:
            self._zero_unix_s = arrival_unix_s
        arrival_s = arrival_unix_s - self._zero_unix_s
        if vehicle is None:
            if len(self._vehicles) >= MAX_VEHICLES:
                return
            vehicle = self._vehicles[system] = VehicleStream(system, arrival_s, self._zero_unix_s)
        if kind == "HEARTBEAT" and vehicle.component is None:
            vehicle.component = component
        if vehicle.component in (None, component):
            vehicle.feed(kind, message, arrival_s)
