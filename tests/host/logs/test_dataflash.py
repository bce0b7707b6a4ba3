import numpy as np
import pytest

from rotorwatch.errors import FileError
from rotorwatch.flight import Topic
from rotorwatch.logs import read_log
from tools.log_writers import DataFlashWriter

TIME_US = 10_000_000 + np.arange(100) * 40_000
QUAD = {"FRAME_CLASS": 1, "FRAME_TYPE": 1, "MOT_PWM_TYPE": 6} | {
    f"SERVO{n}_FUNCTION": 37 - n for n in range(1, 5)
}
SAVED_AS = {
    "binary": lambda log: b"".join(log.parts()),
    "text": lambda log: "".join(log.lines()).encode(),
    "tight text": lambda log: "".join(log.lines()).replace(", ", ",").encode("utf-8-sig"),
    "spaced text": lambda log: "".join(log.lines()).replace("\n", "\r\n\r\n").encode(),
}


def started(firmware="ArduCopter V4.5.7", parameters=QUAD):
    log = DataFlashWriter(firmware, parameters)
    for instance in (0, 1):
        axes = {sensor + axis: 1 + instance for sensor in ("Gyr", "Acc") for axis in "XYZ"}
        log.add("IMU", "QBffffff", {"TimeUS": TIME_US, "I": instance, **axes})
    return log


@pytest.fixture(params=SAVED_AS)
def read(request, tmp_path):
    def read(*logs):
        (tmp_path / "log").write_bytes(b"".join(map(SAVED_AS[request.param], logs)))
        return read_log(tmp_path / "log")

    return read


def test_outputs_and_escs_are_numbered_as_motors(read):
    log = started()
    log.add("RCOU", "QHHHH", {"TimeUS": TIME_US, "C1": 1100, "C2": 1200, "C3": 1300, "C4": 1400})
    log.add("ESC", "QBff", {"TimeUS": TIME_US, "Instance": 0, "RPM": 5000, "Curr": 0})
    (flight,) = read(log)
    found = {name: signal.values[0] for name, signal in flight.signals.items()}
    assert (found["motor1"], found["motor4"], found["rpm4"]) == (0.4, 0.1, 5000)
    assert "current4_a" not in found
    assert set(flight.signals["ax_ms2"].values) == {1}
    assert flight.info.quality == ()


def test_raw_samples_win_over_the_slow_imu(read):
    log, fast_us = started(), np.arange(TIME_US[0], TIME_US[-1], 1000)
    axes = {"AccX": 5, "AccY": 5, "AccZ": 5}
    log.add("ACC", "QBQfff", {"TimeUS": fast_us, "I": 0, "SampleUS": fast_us, **axes})
    rates_hz = read(log)[0].rates_hz
    assert (rates_hz["ax_ms2"], rates_hz["gx_rads"]) == pytest.approx((1000, 25))


def test_batches_are_set_into_the_slow_samples(read):
    log = started()
    for batch, start_us in enumerate((10_500_500, 12_500_500)):
        header = {"TimeUS": [0], "N": batch, "type": 0, "instance": 0, "mul": 200}
        log.add("ISBH", "QHBBHQf", header | {"SampleUS": start_us, "smp_rate": 1000})
        data = {"TimeUS": [0] * 32, "N": batch, "seqno": range(32), "x": 1000, "y": 0, "z": 0}
        log.add("ISBD", "QHHaaa", data)
    accel = read(log)[0].signals["ax_ms2"]
    assert accel.rate_hz == pytest.approx(1000)
    assert accel.between(0.5, 1.524).values.tolist() == [5] * 1024
    assert set(accel.between(1.53, 2.5).values) == {1}


def test_errors_and_modes_become_events(read):
    log = started()
    log.add("MODE", "QM", {"TimeUS": TIME_US[:3], "Mode": [5, 5, 6]})
    log.add("ERR", "QBB", {"TimeUS": TIME_US[3:5], "Subsys": 25, "ECode": [1, 0]})
    texts = ["Potential Thrust Loss (3)", "PreArm: Battery failsafe"]
    log.add("MSG", "QZ", {"TimeUS": TIME_US[5:7], "Message": texts})
    assert [(event.kind, event.text) for event in read(log)[0].events if event.time_s > 0] == [
        ("mode", "RTL"),
        ("error", "Thrust loss check (ERR 25-1)"),
        ("message", "Thrust loss check: resolved"),
        ("error", texts[0]),
        ("message", texts[1]),
    ]
    assert [(e.topic, e.actuator) for e in read(log)[0].events if e.topic] == [
        (Topic.PROPULSION, None),
        (Topic.PROPULSION, "motor3"),
    ]


def test_a_quadplane_with_no_outputs_logged_is_wingborne_outside_its_hover_modes(read):
    log = started("ArduPlane V4.5.7", {"Q_ENABLE": 1, "Q_FRAME_CLASS": 1, "Q_FRAME_TYPE": 1})
    log.add("MODE", "QM", {"TimeUS": TIME_US[:3], "Mode": [19, 5, 20]})
    (flight,) = read(log)
    assert flight.info.airframe.name == "quad-x"
    assert flight.signals["wingborne"].values.tolist() == [0, 1, 0]


def test_joined_logs_are_flights_one_after_another(read):
    first, second = read(started(), started(parameters={"FRAME_CLASS": 2, "FRAME_TYPE": 1}))
    assert first.end_s < second.start_s
    assert second.duration_s == pytest.approx(first.duration_s)
    assert second.info.airframe.name == "hexa-x"


def test_every_imu_counts_for_clipping_and_the_worst_vibration(read):
    new, old = started(), started()
    clips = np.arange(100)
    vibe = {"TimeUS": TIME_US.repeat(2), "IMU": [0, 1] * 100, "VibeZ": [5, 70] * 100}
    new.add("VIBE", "QBfI", vibe | {"Clip": np.outer(clips, [0, 1]).ravel()})
    old.add(
        "VIBE", "QfIII", {"TimeUS": TIME_US, "VibeZ": 70, "Clip0": 0, "Clip1": 0, "Clip2": clips}
    )
    for (flight,) in (read(new), read(old)):
        assert flight.signals["clip_count"].values.tolist() == clips.tolist()
    signals = read(new)[0].signals
    assert set(signals["vibe_z_ms2"].values) == {5}
    assert set(signals["worst_vibration_ms2"].values) == {70}


@pytest.mark.parametrize(("more", "rate_hz"), [({}, 25), ({"Q_ENABLE": 1}, 5)])
def test_a_copter_s_fast_attitude_is_in_ang(read, more, rate_hz):
    log = started(parameters=QUAD | more)
    angles = {prefix + axis: 10 for axis in ("Roll", "Pitch", "Yaw") for prefix in ("Des", "")}
    log.add("ATT", "Qffffff", {"TimeUS": TIME_US[::5], **angles})
    log.add("ANG", "Qffffff", {"TimeUS": TIME_US, **angles})
    (flight,) = read(log)
    assert flight.rates_hz["roll_rad"] == flight.rates_hz["roll_cmd_rad"] == pytest.approx(rate_hz)


def test_text_in_another_encoding_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "log").write_text("".join(started().lines()), encoding="utf-16")
    with pytest.raises(FileError, match="save a text log as UTF-8"):
        read_log(tmp_path / "log")
