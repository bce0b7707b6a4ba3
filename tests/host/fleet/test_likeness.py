"""Which flights are healthy, from made-up levels. The `archive` benchmark flies them."""

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.fleet.levels import FlightLevels, Vibration
from rotorwatch.fleet.likeness import FlightComparison

QUAD = load_airframe("quad-x")


def flights(rng, count, losses=(), effort=1.0, rough=1.0, frame=QUAD, forward=0.0):
    """The mixer spreads a weak motor's lack over all of them."""
    mixer, motors = frame.mixer(), len(frame.motors)
    kept = 1 - np.pad(np.array(losses, float), (0, motors - len(losses)))
    spread = np.linalg.pinv(mixer)
    thrust = spread @ np.linalg.solve(mixer * kept @ spread, (motors, 0.1, forward, -0.2))
    return [
        FlightLevels(
            vibration=Vibration(
                measure="autopilot", rate_hz=0, level=rough * rng.lognormal(0, 0.1)
            ),
            motors={
                "effort": list(0.5 * effort * thrust ** (2 / 3) * rng.normal(1, 0.007, motors))
            },
        )
        for _ in range(count)
    ]


def sort(levels, frame=QUAD):
    return FlightComparison(levels, frame).sort(np.arange(len(levels)))


def healthy(levels, frame=QUAD):
    return {index for index, why in sort(levels, frame).items() if not why}


def change(levels):
    return FlightComparison(levels, QUAD).latest_change(np.arange(len(levels)))


@pytest.mark.parametrize(("name", "most_a_run"), [("quad-x", 2), ("hexa-x", 0.5), ("octo-x", 0.5)])
def test_no_loss_of_15_percent_passes_for_healthy(name, most_a_run):
    """On a hexa or an octo a weak motor looks much like a strong one across, so numbers decide."""
    frame = load_airframe(name)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        sound, losses = int(rng.integers(2, 8)), np.zeros(len(frame.motors))
        levels = flights(rng, sound, frame=frame)
        for _ in range(rng.integers(1, 3)):
            losses = rng.permutation([rng.uniform(0.15, 0.4), *0 * losses[1:]])
            levels += flights(rng, rng.integers(int(most_a_run * sound)) + 1, losses, frame=frame)
        assert set() < healthy(levels, frame) <= set(range(sound))


def test_the_weak_motor_and_its_loss_are_told():
    rng = np.random.default_rng(0)
    why = sort(flights(rng, 3) + flights(rng, 1, (0, 0, 0.2)))[3]
    assert (why.weak_motor, why.loss) == (2, pytest.approx(0.2, abs=0.03))


def test_one_smooth_flight_outweighs_a_few_rough_ones_but_not_many():
    rng = np.random.default_rng(0)
    assert healthy(flights(rng, 1) + flights(rng, 5, rough=4)) == {0}
    assert healthy(flights(rng, 1) + flights(rng, 20, rough=4)) == set(range(1, 21))


def test_an_aircraft_that_is_more_even_on_less_output_is_not_the_damaged_one():
    """Beside flights with three cut propellers, the sound ones look like one weak motor."""
    rng = np.random.default_rng(0)
    assert healthy(flights(rng, 6) + flights(rng, 9, (0, 0.2, 0.2, 0.2))) == set(range(6))


def test_a_flight_that_shows_nothing_is_no_reference():
    rng = np.random.default_rng(0)
    found = sort([*flights(rng, 2), *flights(rng, 2, (0.3,)), FlightLevels()])
    assert [index for index, why in sorted(found.items()) if not why] == [0, 1]
    assert not found[4].is_comparable
    assert healthy([FlightLevels()] * 3) == {0, 1, 2}


@pytest.mark.parametrize(
    "state", [{"effort": 1.12}, {"effort": 0.88}, {"forward": 0.25, "effort": 1.05}]
)
def test_a_lasting_change_is_found_among_damaged_flights(state):
    rng = np.random.default_rng(1)
    levels = flights(rng, 8) + flights(rng, 2, **state) + flights(rng, 1, (0.3,), **state)
    assert change(levels) is None
    found = change(levels + flights(rng, 1, **state))
    assert found.first == 8
    assert found.effort == pytest.approx(state["effort"] - 1, abs=0.02)


def test_the_latest_of_two_changes_counts():
    rng = np.random.default_rng(1)
    levels = flights(rng, 5) + flights(rng, 5, effort=1.3) + flights(rng, 3, effort=1.15)
    assert change(levels).first == 10


@pytest.mark.parametrize(
    "damage",
    [
        {"losses": (0.15,)},
        {"losses": (0, 0, 0.3)},
        {"losses": (0.2, 0.2)},
        {"losses": (0, 0, 0.2, 0.2)},
        {"rough": 3},
    ],
)
def test_damage_that_nobody_mends_is_no_change(damage):
    rng = np.random.default_rng(2)
    levels = flights(rng, 5) + flights(rng, 5, **damage)
    assert change(levels) is None
    assert healthy(levels) == set(range(5))


def test_two_batteries_in_turn_are_no_change():
    rng = np.random.default_rng(3)
    levels = [f for effort in (1, 1.15, 1, 1.15) for f in flights(rng, 3, effort=effort)]
    assert change(levels) is None
    assert len(healthy(levels)) == 12
