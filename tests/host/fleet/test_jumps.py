import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.fleet.flags import find_flags, passed_jumps
from rotorwatch.fleet.jumps import find_jumps
from rotorwatch.fleet.levels import FlightLevels, Vibration, levels_of
from rotorwatch.logs import read_log
from tools.crazypad import recordings

QUAD = load_airframe("quad-x")
SOUND = (1, 1, 1, 1)


def efforts(*rows):
    scatter = np.exp(np.random.default_rng(0).normal(0, 0.005, (len(rows), 4)))
    return [FlightLevels(motors={"effort": row}) for row in (0.5 * scatter * rows).tolist()]


def shaking(*levels, measure="autopilot"):
    return [
        FlightLevels(vibration=Vibration(measure=measure, rate_hz=0, level=each)) for each in levels
    ]


def test_three_earlier_flights_are_enough_and_two_are_not():
    history = efforts(SOUND, SOUND, SOUND, (1, 1, 1.33, 1))
    (jump,) = find_jumps(history, QUAD)
    assert (jump.quantity, jump.motors, jump.first) == ("effort", (2,), 3)
    assert np.exp(jump.rise) == pytest.approx(1.33, abs=0.02)
    assert not find_jumps(history[1:], QUAD)


def test_a_jump_that_came_too_early_to_tell_is_dated_back():
    (jump,) = find_jumps(shaking(4, 4, 15, 16), QUAD)
    assert (jump.first, jump.last) == (2, 3)
    (passed,) = passed_jumps(shaking(4, 4, 15, 16, 4), QUAD, [])
    assert (passed.first, passed.last) == (2, 2)  # or it would be said to have stayed up


def test_a_jump_stays_flagged_while_it_lasts_and_is_only_told_once_it_has_gone_back():
    history = shaking(*[4] * 3, *[14] * 30)
    (jump,) = find_flags(history, QUAD)
    assert (jump.first, jump.last) == (3, 32)
    assert not list(passed_jumps(history, QUAD, [jump]))
    mended = history[:4] + shaking(4)
    assert not find_flags(mended, QUAD)
    assert [jump.first for jump in passed_jumps(mended, QUAD, [])] == [3]


@pytest.mark.parametrize(
    "latest",
    [
        pytest.param((1.2, 1.2, 1.2, 1.2), id="a battery"),
        pytest.param((1.25, 1.1, 1.15, 1.12), id="a load off the centre"),
        pytest.param((1.09, 0.91, 1, 1), id="a load that was moved"),
    ],
)
def test_what_is_harmless_is_no_jump(latest):
    assert not find_jumps(efforts(SOUND, SOUND, SOUND, latest), QUAD)


@pytest.mark.parametrize("levels", [(4, 4, 4, 1), (0.1, 0.1, 0.1, 1), (2, 6, 3, 7, 2, 4, 9)])
def test_a_fall_a_gust_or_the_usual_scatter_is_no_jump(levels):
    assert not find_jumps(shaking(*levels), QUAD)


def test_one_rotors_imbalance_jumps_and_that_of_all_does_not():
    earlier = [FlightLevels(imbalance=SOUND)] * 3
    assert find_jumps([*earlier, FlightLevels(imbalance=(1, 3, 1, 1))], QUAD)[0].motors == (1,)
    assert not find_jumps([*earlier, FlightLevels(imbalance=(3, 3, 3, 3))], QUAD)


def test_a_real_cut_shows_in_vibration_even_with_a_cut_among_the_earlier_flights(data_dir):
    logs = [data_dir / "field" / "agh_octo" / f"0000000{number}.BIN" for number in (1, 2, 7)]
    logs.append(data_dir / "ardupilot" / "octo_4_3.BIN")
    history = [levels_of(flight) for log in logs for flight in read_log(log)]
    assert sum(bool(levels.vibration) for levels in history) == 4
    (jump,) = find_jumps(history, None)
    assert [jump.first, jump.last] == [i for i, each in enumerate(history) if each.vibration][2:]
    assert jump.quantity == "vibration" and 3.3 < np.exp(jump.rise) < 3.9


def test_a_real_cut_names_its_motor_and_no_healthy_flight_jumps(data_dir):
    flown = recordings("E8")
    healthy = [levels_of(each.read()) for each in flown if each.damage == "none"]
    cut = next(each for each in flown if each.cut_mm == 7).read()
    for turn in range(len(healthy)):
        history = healthy[turn:] + healthy[:turn]
        assert not find_jumps(history, cut.info.airframe)
        (jump,) = find_jumps([*history[:3], levels_of(cut)], cut.info.airframe)
        assert jump.motors == (2,) and 1.25 < np.exp(jump.rise) < 1.4
