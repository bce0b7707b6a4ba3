import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.airframe import Airframe, Motor, load_airframe
from rotorwatch.detectors.ensemble.views import CHANNELS, Quad, views_of
from rotorwatch.detectors.ensemble.windows import SIGNALS, TICKS, shortened, windows_of
from rotorwatch.detectors.signals import conditioned
from rotorwatch.errors import StandsAside

QUAD_X = load_airframe("quad-x")


def random_windows(seed):
    rng = np.random.default_rng(seed)
    windows = rng.uniform(-0.5, 0.5, (3, TICKS, len(SIGNALS)))
    windows[..., :4] = rng.uniform(0.3, 0.7, (3, TICKS, 4))
    return shortened(windows, np.array([10, 25, TICKS]))


@given(st.permutations(range(4)), st.integers(0, 1000))
def test_a_motors_view_does_not_depend_on_its_number(order, seed):
    windows = random_windows(seed)
    renumbered = Airframe(name="mine", motors=tuple(QUAD_X.motors[index] for index in order))
    theirs = views_of(windows[..., [*order, *range(4, len(SIGNALS))]], Quad.of(renumbered))
    assert theirs == pytest.approx(views_of(windows, Quad.of(QUAD_X))[:, order], abs=1e-4)


def test_a_mirrored_flight_gives_the_mirrored_motor_the_same_view():
    windows, quad, mirrored = random_windows(0), Quad.of(QUAD_X), [2, 3, 0, 1]
    signs = [1, 1, 1, 1, -1, 1, -1, -1, 1, -1]  # roll and yaw change sign, pitch does not
    other = views_of(windows[..., [*mirrored, *range(4, len(SIGNALS))]] * signs, quad)
    assert other == pytest.approx(views_of(windows, quad)[:, mirrored], abs=1e-4)


def test_a_heading_that_wraps_is_no_fast_turn():
    windows = random_windows(0)[2:]
    windows[..., SIGNALS.index("yaw_rad")] = (3 + 0.02 * np.arange(TICKS) + np.pi) % (
        2 * np.pi
    ) - np.pi
    turn = views_of(windows, Quad.of(QUAD_X))[0, 0, 1:, list(CHANNELS).index("turn_rate")]
    assert turn == pytest.approx(0.1 * CHANNELS["turn_rate"], abs=1e-4)


@pytest.mark.parametrize(
    "motors",
    [
        [(45, "cw"), (135, "cw"), (225, "ccw"), (315, "ccw")],
        [(20, "cw"), (160, "ccw"), (200, "cw"), (340, "ccw")],
    ],
)
def test_a_quad_without_the_symmetry_is_refused(motors):
    odd = Airframe(name="odd", motors=tuple(Motor(angle_deg=a, spin=s) for a, s in motors))
    with pytest.raises(StandsAside, match="evenly"):
        Quad.of(odd)


def test_a_long_flights_windows_are_thinned_evenly(flights):
    flight = conditioned(flights["calm"])
    np.testing.assert_array_equal(windows_of(flight, 6), windows_of(flight, 1000)[::4])
