import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.cli.main import main
from rotorwatch.finding import Kind
from rotorwatch.logs import read_log
from rotorwatch.sim import (
    Fault,
    Imu,
    Mission,
    Scenario,
    draw_aircraft,
    draw_structure,
    shaken,
    simulate,
)

CRAFT = draw_aircraft(load_airframe("quad-x"), 1, seed=3, mass_kg=(1.0, 1.0))
STRUCTURE = draw_structure(CRAFT, seed=1)


@pytest.fixture(scope="module")
def run():
    weak = Fault("motor2", Kind.EFFICIENCY_LOSS, 0.2)
    hover = Mission("hover")
    return simulate(
        Scenario(CRAFT.take([0, 0]), 4, 1, hover, faults=[None, weak], esc_telemetry=True)
    )


def added_line(run, imu, times):
    """The frequency and the amplitude of what motor 1's imbalance adds."""
    sound, bad = (
        shaken(run, 0, STRUCTURE, imu, faults).signals["ax_ms2"].values
        for faults in ((), [Fault("motor1", Kind.IMBALANCE, times)])
    )
    spectrum = np.abs(np.fft.rfft(bad - sound))
    return spectrum.argmax() * imu.rate_hz / len(sound), np.sqrt(2) * (bad - sound).std()


def test_an_imbalance_shakes_at_its_rotors_speed_aliased_and_filtered(run):
    speed_hz = run.signals["rpm1"][0].mean() / 60
    frequency_hz, amplitude = added_line(run, Imu(1000), 2)
    assert frequency_hz == pytest.approx(speed_hz, rel=0.02)
    assert added_line(run, Imu(1000), 4)[1] == pytest.approx(3 * amplitude, rel=0.01)
    aliased_hz, aliased = added_line(run, Imu(round(1.3 * speed_hz)), 2)
    assert (aliased_hz, aliased) == pytest.approx((0.3 * speed_hz, amplitude), rel=0.08)
    filtered = added_line(run, Imu(1000, filter_hz=speed_hz), 2)[1]
    assert filtered == pytest.approx(amplitude / np.sqrt(2), rel=0.05)


def test_the_frame_resonates():
    below, on = np.abs(STRUCTURE.response(STRUCTURE.resonance_hz * np.array([0.3, 0.95])))
    assert on > 1.8 * below


def test_a_damaged_propeller_turns_faster_for_the_same_thrust(run):
    sound, weak = run.signals["rpm2"].mean(axis=1)
    assert weak / sound == pytest.approx(1 / np.sqrt(0.8), rel=0.02)
    watts = sum(run.signals[f"current{n}_a"][0] for n in "1234") * run.signals["battery_v"][0]
    assert 60 < watts.mean() < 300  # as a 1 kg quad takes


def test_the_command_writes_each_signal_at_its_rate_and_refuses_what_would_not_show(tmp_path):
    def command(options):
        line = ["simulate", "-o", str(tmp_path / "f.csv"), "--in-air", "--duration", "3"]
        return CliRunner().invoke(main, line + options.split())

    assert "--imu-rate" in command("--fault motor1 --kind imbalance").output
    assert command("--airframe plane --imu-rate 400").exit_code == 2
    assert command("--fault motor1 --kind imbalance --imu-rate 400 --rate 10 --esc").exit_code == 0
    rates_hz = read_log(tmp_path / "f.csv")[0].rates_hz
    assert [rates_hz[n] for n in ("az_ms2", "motor1", "rpm4")] == pytest.approx([400, 10, 10])
