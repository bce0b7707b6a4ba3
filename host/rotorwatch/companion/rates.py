"""Measures what a vehicle streams, and asks for what comes too slowly."""

from collections import Counter

from rotorwatch.companion.outbox import Outbox
from rotorwatch.logs.mavlink import VehicleStream
from rotorwatch.logs.mavlink.packets import Packet
from rotorwatch.logs.mavlink.settings import Settings

_WINDOW_S = 1.0
_ENOUGH = 0.7  # of the rate asked for; a link loses some
_FIRST_WAIT_S, _LONGEST_WAIT_S = 2.0, 60.0
_POSITION_HZ = 10.0
_IMUS = ("HIGHRES_IMU", "SCALED_IMU", "RAW_IMU")  # as the translator prefers them
_FORMATION_HZ = 20.0


def usual_rate_hz(baud: int | None, vehicles: int) -> float:
    """The fast messages take about 200 bytes a round, and should fill under half of a wire."""
    on_the_link_hz = 50.0 if baud is None or baud >= 230400 else 20.0 if baud >= 115200 else 10.0
    return min(on_the_link_hz, _FORMATION_HZ) if vehicles > 1 else on_the_link_hz


class Rates:
    """It never asks for a message that is fast enough: another program may need it faster."""

    def __init__(self, outbox: Outbox, stream: VehicleStream, now_s: float) -> None:
        self.measured_hz: dict[str, float] = {}
        self.lost_share = 0.0
        self._outbox, self._stream = outbox, stream
        self._since_s = (now_s, stream.newest_s)
        self._counts: Counter[str] = Counter()
        self._waits: dict[str, tuple[float, float]] = {}  # until when, and for how long next
        self._sequence: int | None = None
        self._sent = self._received = 0.0

    def count(self, packet: Packet) -> None:
        self._counts[packet.kind] += 1
        if self._sequence is not None:
            # Signed, so that packets which swap places cancel out.
            self._sent += (packet.sequence - self._sequence + 128) % 256 - 128
            self._received += 1
        self._sequence = packet.sequence

    def start_over(self, now_s: float) -> None:
        """After a restart, which forgets every rate that was asked for."""
        self._waits.clear()
        self._counts.clear()
        self._since_s, self._sequence = (now_s, self._stream.newest_s), None

    def tick(self, now_s: float, fast_hz: float) -> None:
        settings, newest_s = self._stream.settings, self._stream.newest_s
        # A simulator's clock may run faster than this computer's.
        if (elapsed_s := max(now_s - self._since_s[0], newest_s - self._since_s[1])) < _WINDOW_S:
            return
        self.measured_hz = {kind: count / elapsed_s for kind, count in self._counts.items()}
        self.lost_share = 1 - self._received / max(self._sent, self._received, 1e-9)
        self._sent, self._received = self._sent * 0.8, self._received * 0.8
        self._counts.clear()
        self._since_s = (now_s, newest_s)
        if not self.measured_hz:
            return
        for kind, wanted_hz in self._wanted_hz(settings, fast_hz).items():
            until_s, wait_s = self._waits.get(kind, (now_s, _FIRST_WAIT_S))
            if self.measured_hz.get(kind, 0.0) >= _ENOUGH * (wanted_hz - 1):
                self._waits[kind] = (min(until_s, now_s + _FIRST_WAIT_S), _FIRST_WAIT_S)
            elif now_s >= until_s:
                self._outbox.ask_rate(kind, wanted_hz)
                self._waits[kind] = (now_s + wait_s, min(2 * wait_s, _LONGEST_WAIT_S))

    def _wanted_hz(self, settings: Settings, fast_hz: float) -> dict[str, float]:
        ardupilot, airframe = settings.autopilot == "ardupilot", settings.vehicle.airframe
        plane = airframe is not None and airframe.kind == "plane"
        usual_imu = "RAW_IMU" if ardupilot else "HIGHRES_IMU"
        imu = next((kind for kind in _IMUS if kind in self.measured_hz), usual_imu)
        target = "NAV_CONTROLLER_OUTPUT" if ardupilot and plane else "ATTITUDE_TARGET"
        slower_hz = min(fast_hz, _POSITION_HZ)
        return {
            **dict.fromkeys(("SERVO_OUTPUT_RAW", imu, "ATTITUDE"), fast_hz),
            **dict.fromkeys(("LOCAL_POSITION_NED", target), slower_hz),
            # Only an autopilot that has ESC telemetry sends it.
            **{kind: slower_hz for kind in self.measured_hz if kind.startswith("ESC_TELEMETRY")},
            **({"VFR_HUD": slower_hz} if plane else {}),
            **dict.fromkeys(("EXTENDED_SYS_STATE", "VIBRATION", "SYS_STATUS"), 2.0),
        }
