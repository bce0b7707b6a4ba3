"""Whether a vehicle's link gives what the monitor needs, and what to change where it does not."""

from collections.abc import Iterator, Mapping

from rotorwatch.checkup import Check, CheckStatus
from rotorwatch.companion.links import MavlinkLink
from rotorwatch.companion.rates import ESCS, IMUS, OUTPUTS, is_enough
from rotorwatch.companion.vehicle import VehicleSession
from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.intake import SLOWEST_HZ
from rotorwatch.detectors.vibe.figure import MIN_RATE_HZ
from rotorwatch.finding import actuator_in_words
from rotorwatch.flight import ACCEL, MOTORS, PLANE_OUTPUTS
from rotorwatch.logs.vehicle.outputs import Driver
from rotorwatch.monitor.coverage import KIND_WORDS
from rotorwatch.statement import Code

_NAMES = {"ardupilot": "ArduPilot", "px4": "PX4", None: "an unknown autopilot"}
_MAX_LOST = 0.1
_KEEN_HZ = 20.0  # below it a sudden loss shows later, and a small one may not
# These come only with a position estimate, in a mode that has a setpoint, or from ESCs that report.
_NOT_ALWAYS_SENT = ("LOCAL_POSITION_NED", "ATTITUDE_TARGET", "NAV_CONTROLLER_OUTPUT", *ESCS)
_FASTER_WIRE = {
    "ardupilot": "set SERIALn_BAUD to 921 for this port (n is 2 for TELEM2), and use 921600 here",
    "px4": "set SER_TEL2_BAUD, or this port's, to 921600 and its MAV_n_RATE to 0; use 921600 here",
}
_ASSIGN = {
    "ardupilot": "set each output's SERVOn_FUNCTION, with its minimum below its maximum",
    "px4": "assign them under Actuators (PWM_MAIN_FUNCn or PWM_AUX_FUNCn), minimum below maximum",
}
_ESC_TELEMETRY = {
    "ardupilot": "for DShot, set SERVO_BLH_BDMASK, or SERIALn_PROTOCOL 16 for a telemetry wire",
    "px4": "for DShot, turn on bidirectional DShot, or set DSHOT_TEL_CFG for a telemetry wire",
}


class Examination:
    """Of one vehicle, once its parameters and rates have had time to come."""

    def __init__(
        self,
        vehicle: VehicleSession,
        link: MavlinkLink,
        *,
        hears_station: bool,
        expects_profile: bool,
    ) -> None:
        self._vehicle, self._link, self._hears_station = vehicle, link, hears_station
        self._settings, self._rates = vehicle.stream.settings, vehicle.rates
        source = vehicle.verdict.state_of("autopilot")
        self._monitor, self._blindness = source.live.monitor, source.outage
        self._accel = source.live.recent(ACCEL)
        self._airframe, self._expects_profile = vehicle.airframe, expects_profile

    def checks(self) -> list[Check]:
        if self._vehicle.has_duplicate_id:
            remedy = "give each its own MAV_SYS_ID, or MAV_SYSID (SYSID_THISMAV) on ArduPilot"
            figure = f"system {self._vehicle.system}"
            return [
                Check("autopilot", CheckStatus.FAILED, figure, "two vehicles use this id", remedy)
            ]
        checks = [self._wire(), self._autopilot(), self._frame()]
        if not (self._airframe and self._airframe.kind == "other"):
            checks += [motors := self._motors(), *self._streams(), self._thrust(motors)]
            checks += [self._vibration(), *self._escs(), self._profile()]
        return [*checks, self._station()]

    def _hz(self, *kinds: str) -> float:
        return max(map(self._rates.recent_hz, kinds))

    def _remedy(self, remedies: Mapping[str, str]) -> str:
        return remedies.get(self._settings.autopilot or "", "")

    def _wire(self) -> Check:
        baud, lost = self._link.baud, self._rates.lost_share
        figure = f"{f'serial at {baud} baud' if baud else 'network'}, {lost:.0%} of packets lost"
        if lost <= _MAX_LOST:
            return Check("link", CheckStatus.OK, figure)
        if baud:
            cause = "a long wire, no common ground, or another program reading the port"
            return Check("link", CheckStatus.WARNING, figure, cause, "turn off its login shell")
        return Check("link", CheckStatus.WARNING, figure, "the network or a router drops them")

    def _autopilot(self) -> Check:
        settings = self._settings
        version = ".".join(map(str, settings.version or ()))
        name = f"{_NAMES[settings.autopilot]} {version}".strip()
        figure = f"{name}, system {self._vehicle.system}"
        if settings.parameters:
            return Check("autopilot", CheckStatus.OK, figure)
        cause = "it answers no request, so it may not pass on an alarm either"
        remedy = "check the wire to its RX pin, and that it does not insist on signed messages"
        return Check("autopilot", CheckStatus.FAILED, figure, cause, remedy)

    def _frame(self) -> Check:
        if (airframe := self._airframe) is None:
            cause = "its parameters give no layout that is known"
            remedy = "set its frame (FRAME_CLASS and FRAME_TYPE, or CA_ROTORn_*), or add --airframe"
            return Check("frame", CheckStatus.FAILED, "not known", cause, remedy)
        if airframe.kind == "other":
            return Check("frame", CheckStatus.FAILED, airframe.name, "this kind cannot be judged")
        return Check("frame", CheckStatus.OK, airframe.name)

    def _motors(self) -> Check:
        airframe, drivers, assigned = self._airframe, self._settings.drivers, self._settings.driven
        is_plane = airframe is not None and airframe.kind == "plane"
        needed = PLANE_OUTPUTS[:1] if is_plane else airframe.motor_names if airframe else ()
        if (lacking := [name for name in needed if name not in assigned]) or not assigned:
            cause = f"no output drives {', '.join(map(actuator_in_words, lacking)) or 'a motor'}"
            return Check(
                "motors", CheckStatus.FAILED, "no motor outputs", cause, self._remedy(_ASSIGN)
            )
        used = {port: driver for port, driver in enumerate(drivers) if driver.channels}
        for port, driver in used.items():
            if port >= len(OUTPUTS) or not self._hz(OUTPUTS[port]):
                has_motors = any(channel.centre is None for channel in driver.channels)
                figure = f"no {'motor' if has_motors else 'servo'} outputs from {driver.name}"
                return Check("motors", CheckStatus.FAILED, figure, *self._why_silent(port))
        figure = "; ".join(map(self._wiring, used.values()))
        motors = assigned.intersection(MOTORS)
        if airframe and airframe.motors and len(motors) > len(needed):
            cause = f"it drives {len(motors)} motors, and a {airframe.name} has {len(needed)}"
            return Check("motors", CheckStatus.FAILED, figure, cause, "name its own frame")
        if self._settings.guesses_outputs:
            cause = "the autopilot has not said what its outputs drive, so they are taken in order"
            return Check("motors", CheckStatus.WARNING, figure, cause)
        return Check("motors", CheckStatus.OK, figure)

    def _wiring(self, driver: Driver) -> str:
        airframe, pins = self._airframe, dict[str, str]()
        for channel in sorted(driver.channels, key=lambda channel: channel.signal):
            position = airframe.position_of(channel.signal) if airframe else None
            name = " ".join(filter(None, (channel.signal.removeprefix("motor"), position)))
            pins[name] = f"{pins[name]}+{channel.number}" if name in pins else str(channel.number)
        return f"{', '.join(pins)}: on {driver.name} {' '.join(pins.values())}"

    def _why_silent(self, port: int) -> tuple[str, str]:
        if port >= len(OUTPUTS):
            cause = "PX4 streams its first two output drivers alone, and this is a later one"
            return cause, "move them to MAIN, or check the ULog after each flight"
        if port == 0 or self._settings.autopilot == "ardupilot":
            return f"{OUTPUTS[0]} does not come, though asked for", self._remedy(_FASTER_WIRE)
        return self._second_port()

    def _second_port(self) -> tuple[str, str]:
        line = f"mavlink stream -d DEVICE -s {OUTPUTS[1]} -r {self._rates.wanted_hz[OUTPUTS[0]]:g}"
        remedy = f"add `{line}` to etc/extras.txt on its SD card; `mavlink status` shows DEVICE"
        return "they are on PX4's second output driver, whose stream no request reaches", remedy

    def _streams(self) -> Iterator[Check]:
        requests, settings = self._rates.requests, self._settings
        wanted_hz = dict(self._rates.wanted_hz)
        if settings.channels(1) and self._hz(OUTPUTS[1]):
            wanted_hz = {OUTPUTS[1]: wanted_hz[OUTPUTS[0]]} | wanted_hz
        if not settings.channels(0):
            del wanted_hz[OUTPUTS[0]]
        coming = [f"{kind} {self._hz(kind):.0f}" for kind in wanted_hz if self._hz(kind)]
        yield Check(
            "rates", CheckStatus.OK if coming else CheckStatus.FAILED, _in_hz(coming) or "none"
        )
        needed = {k: hz for k, hz in wanted_hz.items() if self._hz(k) or k not in _NOT_ALWAYS_SENT}
        granted_hz = {kind: requests.allowed_hz(kind, hz) for kind, hz in needed.items()}
        if refused := [kind for kind, hz in needed.items() if granted_hz[kind] < hz]:
            figure = _in_hz(
                [f"{kind} {granted_hz[kind]:g} of {needed[kind]:g}" for kind in refused]
            )
            cause, remedy = "the autopilot refused every rate; its firmware may lack them", ""
            if settings.autopilot == "ardupilot" and all(map(granted_hz.get, refused)):
                cause = "ArduPilot refuses a rate above 80% of its loop's"
                is_keen = min(granted_hz[kind] for kind in refused) >= _KEEN_HZ
                need = "nothing, as that is enough; for more, " if is_keen else ""
                remedy = f"{need}raise SCHED_LOOP_RATE"
            yield Check("refused rate", CheckStatus.WARNING, figure, cause, remedy)
        # One second's count says little of a message that is slow anyway.
        slow = [k for k, hz in granted_hz.items() if hz >= 5 and not is_enough(self._hz(k), hz)]
        if slow:
            figure = _in_hz(
                [f"{kind} {self._hz(kind):.0f} of {granted_hz[kind]:g}" for kind in slow]
            )
            cause = "the link is too slow, or another program on this port sets its own rates"
            why = self._second_port() if OUTPUTS[1] in slow else (cause, self._remedy(_FASTER_WIRE))
            yield Check("slow rate", CheckStatus.WARNING, figure, *why)
        if absent := [kind for kind in wanted_hz if kind not in needed and kind not in ESCS]:
            cause = "a position needs an estimate, as with a GPS fix; a setpoint may need arming"
            yield Check("not sent yet", CheckStatus.UNTESTED, ", ".join(absent), cause)

    def _thrust(self, motors: Check) -> Check:
        if motors.standing is CheckStatus.FAILED:
            return Check("thrust", CheckStatus.FAILED, "cannot be judged without the outputs")
        rate_hz = min(self._vehicle.motors_hz, self._hz(*IMUS))
        if is_enough(rate_hz, _KEEN_HZ):
            if why := self._why_thrust_is_unjudged():
                return Check("thrust", CheckStatus.FAILED, "cannot be judged", why)
            return Check("thrust", CheckStatus.OK, f"can be judged, at {rate_hz:.0f} Hz")
        cause = f"the outputs or the IMU come at {rate_hz:.0f} Hz, and {_KEEN_HZ:g} are needed"
        is_wire = self._rates.wanted_hz[OUTPUTS[0]] < _KEEN_HZ and self._link.baud
        remedy = self._remedy(_FASTER_WIRE) if is_wire else ""
        if rate_hz < SLOWEST_HZ:
            return Check(
                "thrust", CheckStatus.FAILED, "a sudden loss cannot be seen", cause, remedy
            )
        return Check(
            "thrust", CheckStatus.WARNING, "a sudden loss shows late, or not", cause, remedy
        )

    def _why_thrust_is_unjudged(self) -> str | None:
        """Messages may arrive, and yet give the monitor nothing that it can use."""
        if self._blindness or self._monitor is None:
            return "its samples have stopped"
        if not any(axis.values.any() for axis in self._accel.values()):
            return "the accelerometer reads zero, where it should feel gravity"
        if anomaly.NAME not in self._monitor.started:
            return self._monitor.stood_aside.get(anomaly.NAME)
        return None

    def _vibration(self) -> Check:
        if self._hz("VIBRATION") >= MIN_RATE_HZ:
            return Check(
                "vibration", CheckStatus.OK, "can be judged, by the autopilot's own figure"
            )
        return Check(
            "vibration", CheckStatus.WARNING, "cannot be judged", "VIBRATION does not come"
        )

    def _escs(self) -> Iterator[Check]:
        if self._rates.wanted_hz.keys().isdisjoint(ESCS):
            return
        if not self._hz(*ESCS):
            cause, remedy = (
                "they send no telemetry, which is optional",
                self._remedy(_ESC_TELEMETRY),
            )
            yield Check("ESCs", CheckStatus.UNTESTED, "cannot be judged", cause, remedy)
        elif self._settings.autopilot == "px4" and not self._settings.px4_esc_motors:
            cause = "this version's telemetry does not tell for certain which motor is which"
            yield Check(
                "ESCs", CheckStatus.WARNING, "cannot be judged", cause, "use PX4 1.18 or later"
            )
        else:
            yield Check("ESCs", CheckStatus.OK, "can be judged, once they report speeds")

    def _profile(self) -> Check:
        if self._vehicle.profile is None and self._expects_profile:
            cause = "of the folder's profiles none is this aircraft's, or several are"
            remedy = f"end one's name in {self._vehicle.system}, or give its file as --profile"
            return Check("profile", CheckStatus.FAILED, "none", cause, remedy)
        if self._vehicle.profile is None:
            cause = "without one it can raise alarms, but never says normal"
            remedy = "make a profile from a healthy flight: rotorwatch calibrate HEALTHY -o PROFILE"
            return Check("profile", CheckStatus.UNTESTED, "none", cause, remedy)
        if (monitor := self._monitor) is None:
            return Check("profile", CheckStatus.UNTESTED, cause="no samples have come")
        gap = monitor.coverage.gap()
        why = gap.values.get("why") if gap else None
        if monitor.profile_misfit:
            cause = "it is another aircraft's, or another frame's"
        elif not monitor.coverage.kinds:
            cause = "it has learnt nothing that this link carries"
        elif why and why.code in (Code.ASIDE, Code.SIGNAL_MISSING):
            cause = str(gap)
        else:
            covered = " and ".join(KIND_WORDS[kind] for kind in monitor.coverage.kinds)
            return Check("profile", CheckStatus.OK, f"normal will cover {covered}")
        remedy = "calibrate on a healthy flight that this link recorded"
        return Check("profile", CheckStatus.FAILED, "does not fit", cause, remedy)

    def _station(self) -> Check:
        """Its heartbeat comes by the way that an alarm goes."""
        if self._hears_station:
            return Check("ground station", CheckStatus.OK, "heard")
        if barriers := self._settings.barriers():
            ports = " or ".join(barrier.port for barrier in barriers)
            cause = f"the autopilot forwards nothing to or from {ports}"
            remedies = " and ".join(barrier.remedy for barrier in barriers)
            remedy = f"if that is this port or the radio's, {remedies}, then reboot"
            is_grave = any(barrier.is_telemetry for barrier in barriers)
            standing = CheckStatus.FAILED if is_grave else CheckStatus.WARNING
            return Check("ground station", standing, "not heard", cause, remedy)
        cause = "none is connected, or its heartbeat is not passed on"
        return Check("ground station", CheckStatus.UNTESTED, "not heard", cause)


def _in_hz(rates: list[str]) -> str:
    return f"{', '.join(rates)} Hz" if rates else ""
