"""The real autopilots' quirks, each as its source has it."""

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.logs import read_log
from rotorwatch.logs.mavlink.packets import FOREIGN, Splitter
from rotorwatch.logs.mavlink.settings import VehicleSettings
from rotorwatch.sim import Scenario, draw_aircraft, simulate
from rotorwatch.sim.autopilot_settings import Px4Wiring
from rotorwatch.sim.telemetry import Autopilot
from tools.companion_rig import Rig, Weather, stretch

PLANE, QUAD, HEXA = map(load_airframe, ("plane", "quad-x", "hexa-x"))
# An ESC_STATUS and an ESC_INFO, from code that mavgen made of their definitions.
GENERATED = (
    "fd390000000101230100090000000000000001000000feffffff030000000400000000008041000080410000"
    "8041000080410000803f000000400000404000004841047caefd2c0000000101220100090000000000000001"
    "00000002000000030000000400000001000000200000000000050006000700f8ff040635ea"
)


@pytest.mark.parametrize("lost_share", [0.0, 0.2])
def test_an_arduplane_that_denies_50_hz_still_has_its_engine_loss_announced(plane, lost_share):
    (profile, broken), autopilot = plane, Autopilot(PLANE, 1, "ardupilot")
    rig = Rig(CompanionOptions(profile), Weather(lost_share))
    rig.fly(broken, [(autopilot, 0)], step_s=0.1)
    (time_s, first), *_ = ((s, m) for s, m in rig.sent("STATUSTEXT") if m.severity <= 4)
    assert first.text.startswith("Engine") and time_s > broken.truth.faults[0].start_s
    granted = [autopilot.rates_hz[kind] for kind in ("SERVO_OUTPUT_RAW", "ATTITUDE", "VFR_HUD")]
    assert granted == [40, 40, 10]


def test_a_message_that_the_firmware_lacks_slows_no_other(flights):
    rig, ((autopilot, _),) = Rig(CompanionOptions()), flights.crew(0, flavour="ardupilot")
    del autopilot.rates_hz["ATTITUDE_TARGET"], autopilot._streams["ATTITUDE_TARGET"]
    rig.fly(stretch(flights.aloft, 0, 600), [(autopilot, 0)], step_s=0.1)
    assert (autopilot.rates_hz["ATTITUDE"], autopilot.rates_hz["LOCAL_POSITION_NED"]) == (50, 10)
    assert rig.companion.vehicles[1].rates.requests.refused_hz.keys() == {"ATTITUDE_TARGET"}


@pytest.fixture(scope="module")
def hops(plane):
    hexa = simulate(Scenario(draw_aircraft(HEXA, 1, seed=1), 3.0, esc_telemetry=True))
    return {"plane": stretch(plane[1], 0, 300), "hexa-x": hexa}


def recorded(folder, flown, autopilot):
    rig = Rig(CompanionOptions(recording=folder / "flown"))
    rig.fly(flown, [(autopilot, 0)], step_s=0.1)
    rig.close()
    return rig, read_log(folder / "flown.tlog")[0]


def assert_as_flown(flight, flown, names, **tolerance):
    for name in names:
        got = flight.signals[name]
        sent = np.interp(got.time_s, flown.time_s, flown.signals[name][0])
        assert got.values == pytest.approx(sent, **tolerance), name


@pytest.mark.parametrize(
    ("airframe", "wiring", "readable"),
    [
        (HEXA, Px4Wiring("pwm", has_io=True), HEXA.motor_names),
        (HEXA, Px4Wiring("dshot", has_io=True), HEXA.motor_names),
        (HEXA, Px4Wiring("dronecan"), HEXA.motor_names),
        (HEXA, Px4Wiring("dronecan", has_io=True), ()),
        (PLANE, Px4Wiring("dshot"), ("throttle", "aileron", "elevator", "rudder")),
        (PLANE, Px4Wiring("dshot", has_io=True), ("throttle",)),
    ],
)
def test_px4_s_ports_are_its_drivers(hops, tmp_path, airframe, wiring, readable):
    autopilot = Autopilot(airframe, wiring=wiring)
    autopilot.rates_hz["SERVO_OUTPUT_RAW_1"] = 50
    _, flight = recorded(tmp_path, hops[airframe.name], autopilot)
    outputs = {*HEXA.motor_names, "throttle", "aileron", "elevator", "rudder"}
    assert flight.signals.keys() & outputs == set(readable)
    assert_as_flown(flight, hops[airframe.name], readable, abs=0.005)


def test_a_px4_board_without_the_io_chip_that_its_firmware_allows_for(hops, tmp_path):
    autopilot = Autopilot(HEXA, wiring=Px4Wiring("dshot"))
    autopilot.parameters = Autopilot(HEXA, wiring=Px4Wiring("dshot", has_io=True)).parameters
    _, flight = recorded(tmp_path, hops["hexa-x"], autopilot)
    assert_as_flown(flight, hops["hexa-x"], HEXA.motor_names, abs=0.005)


@pytest.mark.parametrize("flavour", ["px4", "ardupilot"])
def test_esc_telemetry_is_asked_for_and_arrives(hops, tmp_path, flavour):
    autopilot = Autopilot(HEXA, 1, flavour, wiring=Px4Wiring("dshot"))
    _, flight = recorded(tmp_path, hops["hexa-x"], autopilot)
    assert_as_flown(flight, hops["hexa-x"], ("rpm1", "rpm6", "current2_a", "current5_a"), rel=0.1)


def test_px4_s_esc_messages_are_as_mavlink_s_own_generator_packs_them():
    status, info = (p.decode() for p in Splitter().feed(bytes.fromhex(GENERATED)))
    assert (status.index, status.rpm, status.current[3]) == (4, [1, -2, 3, 4], 12.5)
    assert (info.temperature, info.failure_flags, info.count) == ([5, 6, 7, -8], [0, 32, 0, 0], 6)


@pytest.mark.parametrize(
    ("version", "functions", "expected"),
    [
        ((1, 15, 4), (102, 104, 101, 103), [2, 4, 1, 3]),
        ((1, 17, 0), (102, 104, 101, 103), []),
        ((1, 18, 0), (102, 104, 101, 103), [1, 2, 3, 4]),
        (None, (101, 102, 103, 104), [1, 2, 3, 4]),
        ((1, 15, 4), (101, 102, 103, 104, 105, 106), []),
    ],
)
def test_px4_s_escs_get_their_motors_or_are_not_read(version, functions, expected):
    settings = VehicleSettings()
    airframe = QUAD if len(functions) == 4 else HEXA
    settings.parameters = Autopilot(airframe, wiring=Px4Wiring("dshot")).parameters
    settings.parameters |= {f"PWM_MAIN_FUNC{pin}": each for pin, each in enumerate(functions, 1)}
    settings.version = version
    assert [motor for _, motor in sorted(settings.px4_esc_motors.items())] == expected


def test_an_esc_s_heat_and_its_own_fault_come_from_esc_info(flights, tmp_path):
    autopilot = Autopilot(QUAD, wiring=Px4Wiring("dshot"))
    autopilot._streams["ESC_INFO"] = lambda _, boot_s: autopilot._one(
        "ESC_INFO",
        time_usec=round(boot_s * 1e6),
        temperature=[4150, 0x7FFF, 0, 0],
        failure_flags=[0, 0, 32 * (boot_s > 32.5), 0],
    )
    _, flight = recorded(tmp_path, stretch(flights.aloft, 0, 450), autopilot)
    assert set(flight.signals["esc1_degc"].values) == {41.5} and not flight.has("esc2_degc")
    assert [(e.text, e.actuator) for e in flight.events[1:]] == [("ESC3: motor stall", "motor3")]


def test_messages_of_another_dialect_are_recorded_and_not_counted_as_lost(hops, tmp_path):
    autopilot = Autopilot(HEXA)
    autopilot.rates_hz["CURRENT_MODE"] = 50
    rig, _ = recorded(tmp_path, hops["hexa-x"], autopilot)
    assert rig.companion.vehicles[1].rates.lost_share == 0
    packets = Splitter().feed((tmp_path / "flown.tlog").read_bytes(), whole=True)
    assert sum(packet.kind == FOREIGN for packet in packets) == 150
