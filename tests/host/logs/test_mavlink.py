import random
import struct
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v10 import ardupilotmega as version1
from pymavlink.dialects.v20 import ardupilotmega as version2

from rotorwatch.flight import ACCEL, ATTITUDE, GRAVITY_MS2, GYRO, MOTORS, Flight, Signal, Topic
from rotorwatch.logs import read_log
from rotorwatch.logs.mavlink import Translator, translator
from tools.log_writers import mavlink_message, telemetry, tlog

TIME_S = np.arange(300) / 50
WAVE = Signal.of(TIME_S, 0.5 + 0.25 * np.sin(TIME_S))
FLIGHT = Flight(dict.fromkeys((*ACCEL, *GYRO, *ATTITUDE, *MOTORS[:4]), WAVE))
MESSAGES = telemetry(FLIGHT)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("mavlink") / "log"

    def read(messages):
        path.write_bytes(tlog(sorted(messages, key=lambda timed: timed[0])))
        return read_log(path)

    return read


def repeated(name, **fields):
    return [(n / 10, mavlink_message(name, **fields)) for n in range(10)]


def first(flight, *names):
    return [flight.signals[name].values[0] for name in names]


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), every=st.integers(5, 400))
def test_live_equals_the_recording_under_jitter_and_duplicates(read, seed, every):
    dice = random.Random(seed)
    sent = MESSAGES + dice.sample(MESSAGES, 50)
    arrivals = [(round(at_s + dice.uniform(0, 0.15), 6), message) for at_s, message in sent]
    arrivals.sort(key=lambda timed: timed[0])
    live, chunks = Translator(), []
    for count, (at_s, message) in enumerate(arrivals):
        live.feed(version2.MAVLink(None).decode(bytearray(message.get_msgbuf())), 1.7e9 + at_s)
        if count % every == 0:
            chunks.append(live.vehicles[1].drain())
    chunks = [chunk for chunk in (*chunks, live.vehicles[1].drain(final=True)) if chunk]
    (recorded,) = read(arrivals)
    for name in FLIGHT.signals:
        values = np.concatenate([chunk[name].values for chunk in chunks])
        time_s = np.concatenate([chunk[name].time_s for chunk in chunks])
        assert values.tolist() == recorded.signals[name].values.tolist()
        assert time_s == pytest.approx(recorded.signals[name].time_s, abs=1e-6)
    assert recorded.signals["ax_ms2"].values == pytest.approx(WAVE.values)
    assert np.diff(recorded.signals["ax_ms2"].time_s) == pytest.approx(0.02, abs=1e-5)
    for before, chunk in pairwise(chunks):
        assert all(
            before.end_s < s.time_s[0] and s.time_s[-1] <= chunk.end_s
            for s in chunk.signals.values()
        )


def test_time_goes_on_through_a_restart(read):
    again = [(at_s + 10, message) for at_s, message in telemetry(FLIGHT, boot_s=3)]
    (flight,) = read(MESSAGES + again)
    assert flight.duration_s == pytest.approx(16, abs=0.1)
    assert [e.text for e in flight.events if e.kind == "error"] == ["The autopilot restarted"]


def test_output_stamps_wrap_after_71_minutes(read):
    attitude = [
        (t, mavlink_message("ATTITUDE", time_boot_ms=round(4293e3 + t * 1e3))) for t in TIME_S
    ]
    outputs = [
        (t + 0.1, mavlink_message("SERVO_OUTPUT_RAW", time_usec=round(4293e6 + t * 1e6) % 2**32))
        for t in TIME_S
    ]
    (flight,) = read(repeated("HEARTBEAT", type=2, autopilot=3) + attitude + outputs)
    assert flight.signals["motor1"].time_s == pytest.approx(TIME_S, abs=1e-5)
    assert "took 1000 to 2000" in flight.info.quality[0]


def test_each_system_is_a_vehicle_but_ground_stations_and_gimbals_are_not(read):
    others = repeated("HEARTBEAT", system=255, component=190, type=6, autopilot=8)
    others += repeated("ATTITUDE", component=154, roll=3)
    second = [(at_s + 2, message) for at_s, message in telemetry(FLIGHT, system=2, boot_s=900)]
    one, two = read(MESSAGES + others + second)
    assert (one.start_s, two.start_s) == pytest.approx((0, 2), abs=1e-5)
    assert one.signals["roll_rad"].values == pytest.approx(WAVE.values)
    assert "vehicle 2" in two.info.quality[-1]


def test_px4_s_integer_parameters_place_its_motors(read):
    def parameter(name, value):
        (packed,) = struct.unpack("<f", struct.pack("<i", value))
        return 0, mavlink_message("PARAM_VALUE", param_id=name, param_value=packed, param_type=6)

    messages = repeated("HEARTBEAT", type=2, autopilot=12, custom_mode=4 << 16 | 5 << 24)
    messages += [parameter(b"CA_ROTOR_COUNT", 4), parameter(b"PWM_AUX_FUNC2", 103)]
    messages += [
        parameter(b"PWM_AUX_MIN2", 1200),
        (1, mavlink_message("AUTOPILOT_VERSION", uid2=range(18))),
    ]
    messages += repeated("SERVO_OUTPUT_RAW", port=1, servo2_raw=1400)
    messages += repeated("VIBRATION", vibration_x=1, vibration_z=7)
    (flight,) = read(messages)
    assert first(flight, "motor3", "px4_vibration_ms2") == [0.25, 7]
    assert not flight.has("motor2") and not flight.has("vibe_x_ms2")
    assert (flight.events[0].text, flight.info.aircraft) == ("RTL", bytes(range(18)).hex())


def test_a_ground_station_s_usual_streams(read):
    messages = repeated("HEARTBEAT", type=2, autopilot=3)
    messages += repeated("ATTITUDE", rollspeed=9) + repeated("RAW_IMU", zacc=-1000, xgyro=500)
    messages += repeated("GLOBAL_POSITION_INT", lat=473_000_000, lon=85_000_000, vx=250)
    messages += repeated("SYS_STATUS", voltage_battery=15_200) + repeated("VFR_HUD", airspeed=4)
    messages += repeated("ESC_TELEMETRY_1_TO_4", rpm=[0, 6000, 0, 0], current=[0, 450, 0, 0])
    messages += repeated("STATUSTEXT", severity=2, text=b"Crash: Disarming")[:1]
    (flight,) = read(messages)
    found = first(flight, "az_ms2", "gx_rads", "vn_ms", "battery_v", "rpm2", "current2_a")
    assert found == pytest.approx([-GRAVITY_MS2, 0.5, 2.5, 15.2, 6000, 4.5])
    assert not flight.has("airspeed_ms") and not flight.has("rpm1")
    assert flight.info.origin.latitude_deg == pytest.approx(47.3)
    assert (flight.events[-1].kind, flight.events[-1].text) == ("error", "Crash: Disarming")


def test_both_spellings_of_ardupilot_s_serial_number_agree(read):
    banner = mavlink_message("STATUSTEXT", text=b"Pixhawk1 004A002F 33345119 32383433")
    uid = list(struct.pack("<3I6x", 0x004A002F, 0x33345119, 0x32383433))
    version = mavlink_message("AUTOPILOT_VERSION", uid2=uid)
    serials = {read([*MESSAGES[:50], (0.1, m)])[0].info.aircraft for m in (banner, version)}
    assert serials == {"004a002f3334511932383433"}


def test_reads_version_1_and_signed_packets(read):
    signer = version2.MAVLink(None, 1, 1)
    signer.signing.secret_key, signer.signing.sign_outgoing = bytes(32), True
    messages = []
    for n in range(1, 21):
        dialect, link = (version2, signer) if n % 2 else (version1, version1.MAVLink(None, 1, 1))
        messages.append((n / 10, dialect.MAVLink_attitude_message(100 * n, 0.5, 0, 0, 0, 0, 0)))
        messages[-1][1].pack(link)
    (flight,) = read(messages)
    assert (len(flight.signals["roll_rad"]), flight.info.quality) == (20, ())


def test_what_is_never_drained_stays_bounded(monkeypatch):
    monkeypatch.setattr(translator, "MAX_WAITING_ROWS", 50)
    live = Translator()
    for at_s, message in MESSAGES:
        live.feed(message, at_s)
    assert 25 <= len(live.vehicles[1].drain(final=True)["ax_ms2"]) <= 50


@pytest.mark.parametrize(
    ("name", "stamp"), [("SCALED_IMU", "time_boot_ms"), ("RAW_IMU", "time_usec")]
)
def test_an_imu_in_milli_g_is_read(name, stamp):
    translator = Translator()
    translator.feed(mavlink_message(name, zacc=-1000, **{stamp: 5000}), 1.7e9)
    chunk = translator.vehicles[1].drain(final=True)
    assert chunk["az_ms2"].values.tolist() == pytest.approx([-9.80665])


def test_propulsion_warnings_come_from_texts_and_from_health_bits(read):
    propulsion, outputs = 1 << 30, 1 << 15
    watched = {f"onboard_control_sensors_{x}": propulsion | outputs for x in ("present", "enabled")}
    messages = [
        (at_s, mavlink_message("SYS_STATUS", onboard_control_sensors_health=health, **watched))
        for at_s, health in ((1, propulsion), (2, 0), (3, 0))
    ]
    messages += [(4, mavlink_message("STATUSTEXT", text=b"Potential Thrust Loss (2)"))]
    (flight,) = read(MESSAGES + messages)
    assert [(e.text, e.actuator) for e in flight.events if e.topic is Topic.PROPULSION] == [
        ("Propulsion unhealthy", None),
        ("Potential Thrust Loss (2)", "motor2"),
    ]


def test_clips_on_any_imu_are_counted_through_a_reset(read):
    counts = enumerate((0, 40, 40, 0, 5))
    messages = [(at_s, mavlink_message("VIBRATION", clipping_2=n)) for at_s, n in counts]
    (flight,) = read(MESSAGES + messages)
    assert flight.signals["clip_count"].values.tolist() == [0, 40, 40, 40, 45]
