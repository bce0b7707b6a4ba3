import numpy as np
import pytest

from rotorwatch.flight import MOTORS, Event, Flight, Signal
from rotorwatch.logs import read_log
from rotorwatch.logs.vehicle.wing import WingborneEstimator
from tools.log_writers import mavlink_message, tlog

# A second each: the lift motors' command, airspeed and ground speed, and whether on the wing.
MISSION = (
    (0.0, 0, 0, 0),  # parked
    (0.5, 0, 0, 0),  # climbing
    (0.5, 16, 0, 0),  # holding its place in wind
    (0.3, 16, 16, 1),  # in transition
    (0.0, 22, 22, 1),
    (0.0, 22, 2, 1),  # against the wind
    (0.3, 13, 13, 1),  # slowing down
    (0.5, 3, 3, 0),
    (0.0, 1, 1, 0),  # the motors are cut
)
LIFT, AIRSPEED, SPEED, EXPECTED = np.array(MISSION, float).T
TIME_S = np.arange(len(MISSION), dtype=float)


def reckoned(mode, chunk_s):
    columns = {"airspeed_ms": AIRSPEED, "vn_ms": SPEED, "ve_ms": 0 * SPEED}
    columns |= dict.fromkeys(MOTORS[:4], LIFT)
    signals = {name: Signal(TIME_S, values) for name, values in columns.items()}
    watch, flight = WingborneEstimator(), Flight(signals, events=[Event(0, "mode", mode)])
    parts = [
        watch.update(c.signals, c.events, {"AIRSPEED_MIN": 20}) for c in flight.chunks(chunk_s)
    ]
    return np.concatenate([part.values for part in parts]).tolist()


@pytest.mark.parametrize("chunk_s", [0.4, 30])
@pytest.mark.parametrize("mode", ["AUTO", "FBWA", "QRTL"])
def test_it_follows_what_carries_the_aircraft(mode, chunk_s):
    assert reckoned(mode, chunk_s) == EXPECTED.tolist()


def test_a_hover_mode_never_goes_on_the_wing():
    assert set(reckoned("QLOITER", 30)) == {0}


@pytest.mark.parametrize("stated", [False, True])
def test_over_mavlink_the_autopilot_s_own_word_outranks_it(tmp_path, stated):
    settings = {"Q_ENABLE": 1, "Q_FRAME_CLASS": 1, "Q_FRAME_TYPE": 1, "AIRSPEED_MIN": 20}
    settings |= {f"SERVO{n}_FUNCTION": 32 + n for n in range(1, 5)}
    messages = [(0, mavlink_message("HEARTBEAT", type=1, autopilot=3, custom_mode=10))]
    for name, value in settings.items():
        fields = {"param_id": name.encode(), "param_value": value, "param_type": 9}
        messages.append((0, mavlink_message("PARAM_VALUE", **fields)))
    for at_s, (lift, airspeed, speed, _) in enumerate(MISSION):
        pulses = {f"servo{n}_raw": round(1000 + 1000 * lift) for n in range(1, 5)}
        messages += [
            (at_s, mavlink_message("VFR_HUD", airspeed=airspeed)),
            (at_s, mavlink_message("LOCAL_POSITION_NED", vx=speed)),
            (at_s + 0.1, mavlink_message("SERVO_OUTPUT_RAW", **pulses)),
        ]
        if stated and at_s == 4:
            messages.append((4.5, mavlink_message("EXTENDED_SYS_STATE", vtol_state=3)))
    (tmp_path / "log").write_bytes(tlog(messages))
    (flight,) = read_log(tmp_path / "log")
    expected = [*EXPECTED[:5], 0] if stated else EXPECTED.tolist()
    assert flight.signals["wingborne"].values.tolist() == expected


def test_a_quadplane_that_hovers_in_auto_is_never_wingborne(data_dir):
    (flight,) = read_log(data_dir / "cases/quadplane-auto/flight.bin")
    assert [event.text for event in flight.events if event.kind == "mode"][-1] == "AUTO"
    assert set(flight.signals["wingborne"].values) == {0}
