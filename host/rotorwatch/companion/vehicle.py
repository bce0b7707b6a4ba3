"""One vehicle on the MAVLink link: what to ask it, and when its samples are ready to judge."""

from collections.abc import Iterator
from dataclasses import replace

from rotorwatch.airframe import Airframe
from rotorwatch.companion.duplicate_ids import DuplicateIdDetector
from rotorwatch.companion.live_monitor import MonitorContext
from rotorwatch.companion.news import News, Notice, Outage
from rotorwatch.companion.outbox import Outbox
from rotorwatch.companion.parameters import ParameterRequests
from rotorwatch.companion.profiles import Profiles
from rotorwatch.companion.rates import OUTPUTS, Rates
from rotorwatch.companion.verdict import STALE_S, StateJoiner
from rotorwatch.flight import Chunk
from rotorwatch.logs.mavlink import VehicleStream
from rotorwatch.logs.mavlink.packets import Packet
from rotorwatch.logs.vehicle.outputs import NO_LAYOUT
from rotorwatch.logs.vehicle.outputs import VehicleConfig as Layout
from rotorwatch.profile import Profile

# While none of these comes, nothing is known of the aircraft, whatever its heartbeat says.
_VITAL = frozenset(
    ("SERVO_OUTPUT_RAW", "ATTITUDE", "ATTITUDE_QUATERNION", "HIGHRES_IMU", "SCALED_IMU", "RAW_IMU")
)
_VITAL_SIGNALS = ("motor1", "throttle", "roll_rad", "az_ms2")
_FIRST_DATA_S = 3.0  # a vehicle may stream nothing until it is asked
_RATES_SETTLE_S = 4.2  # to ask again for one that was lost, and then to measure it
_NAMES_PER_HZ = 0.4  # asked for in a round, so that a slow link is not flooded


class VehicleSession:
    def __init__(
        self, system: int, stream: VehicleStream, verdict: StateJoiner, outbox: Outbox, now_s: float
    ) -> None:
        self.system, self.stream, self.verdict = system, stream, verdict
        self.rates, self.duplicate_ids = Rates(outbox, stream, now_s), DuplicateIdDetector()
        self.outbox = outbox
        self.profile: Profile | None = None
        self.airframe: Airframe | None = None
        self.has_duplicate_id = False
        outbox.autopilot = stream.component or outbox.autopilot
        self._parameters = ParameterRequests(outbox, now_s)
        self._autopilot = verdict.state_of("autopilot")
        self._vital_s = now_s + _FIRST_DATA_S
        self._layout: Layout | None = None
        self._wiring: object = None
        self._restarts = 0
        self._has_tail = False  # of samples that still wait for stragglers
        self._first_stamp_s = self._stamp_s = stream.newest_s

    @property
    def motors_hz(self) -> float:
        """Of the slowest stream that has outputs to decode; 0 if there is none."""
        drivers, measured_hz = self.stream.settings.drivers, self.rates.measured_hz
        streams = dict(enumerate(OUTPUTS))
        used = (streams.get(port, "") for port, driver in enumerate(drivers) if driver.channels)
        return min((measured_hz.get(stream, 0.0) for stream in used), default=0.0)

    def is_ready_to_examine(self, now_s: float) -> bool:
        if self.has_duplicate_id:
            return True
        is_asked = self._parameters.settled and not self.duplicate_ids.suspected(now_s)
        return is_asked and now_s > self.rates.requests.changed_s + _RATES_SETTLE_S

    def hear(self, packet: Packet, now_s: float) -> None:
        self.rates.count(packet)
        if packet.kind in _VITAL and not self._is_frozen():
            if now_s - self._vital_s > _FIRST_DATA_S:
                self._ask_afresh(now_s)
            self._vital_s, self._has_tail = now_s, True

    def ask(self, now_s: float, fast_hz: float) -> None:
        if self.duplicate_ids.suspected(now_s):
            return
        if self.stream.restarts != self._restarts:
            self._restarts = self.stream.restarts
            self._ask_afresh(now_s)
        self._parameters.tick(now_s, self.stream.settings, max(1, round(fast_hz * _NAMES_PER_HZ)))
        self.rates.tick(now_s, fast_hz)

    def is_stale(self, now_s: float) -> bool:
        return now_s - self._vital_s > STALE_S

    def has_gone_blind(self, now_s: float) -> bool:
        return self._has_tail and self._parameters.settled and self.is_stale(now_s)

    def drain(self, now_s: float, *, final: bool = False) -> Chunk | None:
        """Nothing until the parameters are known, since they say what the outputs mean."""
        if self.duplicate_ids.suspected(now_s):
            self.stream.drain(final=True)
            self._autopilot.live.forget()
            self._has_tail = False
            return None
        if not (self._parameters.settled or final):
            return None
        # Once the link has died, nothing is left to wait for, and the last samples matter most.
        if self.has_gone_blind(now_s):
            final, self._has_tail = True, False
        return self.stream.drain(final=final)

    def context(self, airframe: Airframe | None, profiles: Profiles) -> MonitorContext:
        info = self.stream.info
        info = replace(info, airframe=airframe) if airframe else info
        self.profile = profiles.find(info, self.system)
        self.airframe = self.profile.airframe_of(info) if self.profile else info.airframe
        return MonitorContext(info, self.profile)

    def judge(self, chunk: Chunk | None, context: MonitorContext, now_s: float) -> Iterator[News]:
        verdict = self.verdict
        self.has_duplicate_id = self.duplicate_ids.certain(now_s)
        if self.duplicate_ids.suspected(now_s):
            outage = Outage.DUPLICATE_ID if self.has_duplicate_id else Outage.STALE
            yield from verdict.set_outage("autopilot", outage)
            return
        if chunk:
            yield from self._follow_wiring(context)
            if self._autopilot.outage and not chunk.signals.keys().isdisjoint(_VITAL_SIGNALS):
                # Its first verdict must rest on the new samples, not on those before the gap.
                self._autopilot.outage = Outage.STARTING
            yield from verdict.judge("autopilot", chunk, context)
        if self.is_stale(now_s) and self._parameters.settled:
            yield from verdict.set_outage("autopilot", Outage.STALE, now_s - self._vital_s)
        elif self._autopilot.outage is Outage.STARTING or chunk is None:
            yield from verdict.set_outage("autopilot", None)

    def _is_frozen(self) -> bool:
        """Whether the vehicle's clock, having once run, is where it was at the last look."""
        before_s, self._stamp_s = self._stamp_s, self.stream.newest_s
        return before_s == self._stamp_s != self._first_stamp_s

    def _ask_afresh(self, now_s: float) -> None:
        self.rates.start_over(now_s)
        self._parameters.start_over(now_s)

    def _follow_wiring(self, context: MonitorContext) -> Iterator[Notice]:
        """Samples that were read by other parameters do not go with those to come."""
        settings = self.stream.settings
        if settings.vehicle is self._layout:
            return
        self._layout, wiring = settings.vehicle, (settings.channels(0), settings.channels(1))
        if wiring != self._wiring:
            self._wiring = wiring
            self._autopilot.live.forget()
            has_layout = context.info.airframe or (context.profile and context.profile.airframe)
            for note in settings.vehicle.notes:
                if not (has_layout and note == NO_LAYOUT):
                    yield Notice(note, self.system)
