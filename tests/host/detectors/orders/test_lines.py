import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.orders.inputs import TrackingInputs, inputs_of
from rotorwatch.detectors.orders.lines import demodulate, power_of, unmix
from rotorwatch.detectors.orders.section import SpeedLaw
from rotorwatch.detectors.orders.windows import cut_windows, length_s_for
from rotorwatch.flight import ACCEL, RPM, Signal
from tests.host.detectors.orders.scenes import flown

RATE_HZ = 200.0
LAW = SpeedLaw(source="esc", gains_hz=(1 / 60,) * 4)


def sums_of(speed_hz, amplitudes, jitter_s=0.0, noise=0.0):
    """Of rotors whose speeds cross each other, and that shake the first axis alone."""
    rng = np.random.default_rng(0)
    time_s = np.arange(0, 30, 1 / RATE_HZ) + rng.uniform(0, jitter_s, int(30 * RATE_HZ))
    paces = np.array([[0.5], [0.8], [1.1], [1.7]])
    speeds_hz = speed_hz + 6 * np.cos(paces * time_s)
    turns = speed_hz * time_s + 6 * np.sin(paces * time_s) / paces
    rows = rng.normal(0, noise, (3, len(time_s)))
    rows[0] += np.array(amplitudes) @ np.cos(2 * np.pi * turns)
    pairs = (*zip(ACCEL, rows, strict=True), *zip(RPM, 60 * speeds_hz, strict=False))
    signals = {name: Signal(time_s, row) for name, row in pairs}
    signals["cruising"] = Signal(np.zeros(1), np.ones(1))
    windows = cut_windows(signals, TrackingInputs(ACCEL, RATE_HZ, "esc", 4), (2.0, 28.0), 0.5)
    return demodulate(windows, windows.turns(LAW), np.ones(3))


def powers_of(sums):
    return power_of(unmix(sums.leakage[..., :4], sums.measured))[0]


@given(st.floats(30, 500), st.lists(st.floats(0, 1), min_size=4, max_size=4), st.floats(0, 5e-4))
def test_each_lines_power_comes_out_at_any_speed_and_with_any_jitter(
    speed_hz, amplitudes, jitter_s
):
    assume(abs(speed_hz - RATE_HZ * round(speed_hz / RATE_HZ)) > 15)  # or it aliases into motion
    powers = powers_of(sums_of(speed_hz, amplitudes, jitter_s))
    # Loud windows count for less, and so do the moments at which lines beat in step.
    assert powers == pytest.approx(np.square(amplitudes), abs=0.25 * max(amplitudes) ** 2 + 1e-6)


def test_noise_is_measured_beside_the_lines_and_taken_off():
    sums = sums_of(60, (0, 0, 0, 0), noise=1.0)
    in_a_window = 3 * 4 * 1.5 / 100  # axes × amplitude² per power × Hann's width / samples
    assert sums.floor / sums.seconds == pytest.approx(in_a_window, rel=0.15)
    assert np.abs(powers_of(sums)).max() < in_a_window / 5


@pytest.mark.parametrize("hover_hz", [130.0, 250.0])
def test_noise_is_no_line_where_the_floor_is_probed_in_the_high_pass_filters_stop_band(hover_hz):
    noise = flown(times=(0, 0, 0, 0), blade_pass=0, rate_hz=100.0)
    (inputs,) = inputs_of(Setup(noise.info, noise.rates_hz))
    windows = cut_windows(noise.signals, inputs, (2.0, 35.0), length_s_for(hover_hz))
    law = SpeedLaw(source="commands", gains_hz=(hover_hz / 0.5,) * 4)
    sums = demodulate(windows, windows.turns(law), np.ones(6), harmonics=True)
    power = power_of(unmix(sums.leakage, sums.measured))[0, :4].mean()
    assert abs(power) < 0.25 * sums.floor / sums.seconds
