import pytest

from rotorwatch.monitor.calibration import calibrate
from tools.bench.vibration import accuracy, parity
from tools.bench.vibration.flights import VIBRATION_ALONE, flight

pytestmark = pytest.mark.usefixtures("data_dir")


@pytest.mark.parametrize(
    ("aircraft", "mounting"), [("tii", "+z"), ("udesa", "+z"), ("udesa", "-x"), ("bench", "+y")]
)
def test_one_healthy_flight_is_enough(aircraft, mounting):
    for row in accuracy.one_healthy_flight(aircraft, mounting):
        assert row["right"], row
        assert row["airborne_time_right"] > 0.98, row


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("aircraft", ["tii", "bench"])
def test_three_states_on_the_half_left_out(aircraft, half):
    assert accuracy.three_states(aircraft, half, VIBRATION_ALONE)["rotorwatch"] >= 0.95


def test_damage_spliced_into_a_healthy_flight_shows_at_once():
    assert all(0 < s <= 0.25 for s in accuracy.splice_delays_s("tii", (21.3, 55), VIBRATION_ALONE))


def test_a_single_chip_shows_within_three_seconds_even_where_it_shakes_least():
    delays_s = accuracy.splice_delays_s("udesa", (58.7, 67.44), VIBRATION_ALONE)
    assert all(0 < s <= 3 for s in delays_s)


@pytest.mark.parametrize(
    ("taught", "flown", "worst"),
    [
        ("tii/healthy_a.csv", "tii/healthy_b.csv", "normal"),
        ("tii/healthy_a.csv", "tii/three_broken.csv", "failure"),
        ("udesa/healthy.csv", "udesa/chipped_payload.csv", "faulty"),
    ],
)
def test_the_firmware_lights_the_led_that_the_host_does(taught, flown, worst):
    section = calibrate([flight(taught)], VIBRATION_ALONE).profile.section("vibration", None)
    figures = parity.compare(flight(flown), section, (0.23, 1000))
    assert (figures["states_that_differ"], figures["wrong_leds"]) == (0, 0)
    assert figures["worst_state"] == worst
