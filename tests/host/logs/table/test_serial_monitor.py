import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO
from rotorwatch.logs.table import text

SI_PER_COUNT = np.repeat((GRAVITY_MS2 / 16384, math.radians(1 / 131)), 3)
PLAIN = "aX = {} | aY = {} | aZ = {} | gX = {} | gY = {} | gZ = {}"


def printed(line, samples):
    return "".join(line.format(*sample) + "\r\n" for sample in samples)


def six_axes(flight):
    return np.column_stack([flight.signals[name].values for name in (*ACCEL, *GYRO)])


@pytest.mark.parametrize(
    "line",
    [
        PLAIN,
        "AcX = {:<6}| AcY = {} | AcZ = {} | Tmp = 21.50 | GyX = {} | GyY = {} | GyZ = {}",
        "AccelX:{},AccelY:{},AccelZ:{},GyroX:{},GyroY:{},GyroZ:{}",
        "a/g:\t{}\t{}\t{}\t{}\t{}\t{}",
        "Accel: {}, {}, {} Gyro: {}, {}, {}",
        "ax {} ay {} az {} gx {} gy {} gz {}",
        '{{"ax": {}, "ay": {}, "az": {}, "gx": {}, "gy": {}, "gz": {}}}',
    ],
)
def test_labelled_counts_among_greetings_and_garbled_lines(opened, counts, line):
    start = "Y = 96 | aZ = 163\r\nMPU6050 found at 0x68\r\n"
    content = (
        start + printed(line, counts[:90]) + "aX = 1\xff2 | aY\r\n" + printed(line, counts[90:])
    )
    flight = opened(content + line.format(*counts[0])[:17], rate_hz=50)
    assert_allclose(six_axes(flight), counts * SI_PER_COUNT)
    assert flight.info.source == "board"
    assert flight.info.accel_range_ms2 == pytest.approx(2 * GRAVITY_MS2, rel=1e-3)


def test_a_sample_may_span_lines_and_state_its_units(opened, counts):
    lines = (
        "Acceleration X: {}, Y: {}, Z: {} m/s^2\r\nRotation X: {}, Y: {}, Z: {} rad/s\r\n"
        "Temperature: 24.1 degC\r\n"
    )
    samples = (counts * SI_PER_COUNT).round(2)
    flight = opened(printed(lines, samples), rate_hz=2)
    assert_allclose(six_axes(flight), samples)
    assert not any("taken as" in note for note in flight.info.quality)


@pytest.mark.parametrize("prefix", ["{} -> ", "{} > ", "[2025-03-04 {}] "])
@pytest.mark.parametrize(("line", "columns"), [(PLAIN, None), ("{},{},{},{},{},{}", "given")])
def test_host_times_in_bursts_across_midnight_give_the_rate(opened, counts, prefix, line, columns):
    arrival_s = (np.arange(len(counts)) // 4 * 0.04 - 1) % 86400
    clock = [f"{s // 3600:02.0f}:{s // 60 % 60:02.0f}:{s % 60:06.3f}" for s in arrival_s]
    content = printed(prefix + line, ((t, *row) for t, row in zip(clock, counts, strict=True)))
    flight = opened(content, columns=columns and ("ax", "ay", "az", "gx", "gy", "gz"))
    assert_allclose(six_axes(flight), counts * SI_PER_COUNT)
    assert_allclose(np.diff(flight.signals["ax_ms2"].time_s), 0.01, rtol=0.02)
    assert flight.info.source == "board"


def test_text_with_no_time_asks_for_the_rate(refusal, counts):
    assert "--rate" in refusal(printed(PLAIN, counts))


@pytest.mark.parametrize("line", [PLAIN, "Accel: {}, {}, {} Gyro: {} {} {}"])
@pytest.mark.parametrize(("plain", "local"), [(".", ","), ("-", "−")])
def test_decimal_commas_and_true_minus_signs(opened, counts, line, plain, local):
    samples = (counts * SI_PER_COUNT).round(3)
    flight = opened(printed(line, samples).replace(plain, local), rate_hz=50)
    assert_allclose(six_axes(flight), samples)


def test_counts_with_bare_commas_between_them_are_no_decimals(opened, counts):
    flight = opened(printed("Accel: {},{},{} Gyro: {},{},{}", counts), rate_hz=50)
    assert_allclose(six_axes(flight), counts * SI_PER_COUNT)


def test_a_message_counts_columns_as_the_option_does(refusal, counts):
    rows = ((n / 100, *row) for n, row in enumerate(counts))
    content = printed("10:02:{:06.3f} -> {},({}),{}", rows)
    assert "column 2 has cells" in refusal(content, columns=("ax", "ay", "az"))


def test_a_sample_over_several_lines_may_cross_blocks(opened, counts, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 70)
    monkeypatch.setattr(text, "_SAMPLE_LINES", 10)
    flight = opened(printed("Accel: {} {} {}\r\nGyro: {} {} {}", counts), rate_hz=50)
    assert_allclose(six_axes(flight), counts * SI_PER_COUNT)
    assert flight.signals["gx_rads"].time_s is flight.signals["ax_ms2"].time_s
