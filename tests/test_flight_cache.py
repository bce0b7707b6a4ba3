"""A kept flight is never served in place of another."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.flight import GYRO
from rotorwatch.sim import Mission, Scenario, Simulation, Wind, draw_aircraft, equipment, simulate
from tests.flight_cache import FlightCache, simulator_modules

CRAFT = draw_aircraft(load_airframe("quad-x"), 1, seed=1)
SCENARIO = Scenario(CRAFT, 0.1, mission=Mission(take_off=True))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    FlightCache(tmp_path, [equipment]).serve(monkeypatch)
    return tmp_path


def kept(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("*/*") if not path.suffix}


def test_a_flight_is_flown_once_and_comes_back_whole(folder):
    simulate(SCENARIO).signals[GYRO[0]][:] = 0
    before, again, fresh = kept(folder), simulate(SCENARIO), Simulation(SCENARIO).advance(1)
    assert len(before) == 1 and kept(folder) == before
    assert (again.stack(list(again.signals)) == fresh.stack(list(fresh.signals))).all()


def test_every_argument_names_the_flight(folder):
    changes = ({}, {"seed": 1}, {"wind": Wind(1)}, {"aircraft": CRAFT.scattered(1, 1e-5, 0)})
    for change in changes:
        simulate(replace(SCENARIO, **change))
    simulate(SCENARIO, 50)
    simulate(SCENARIO, signals=GYRO)
    assert len(kept(folder)) == len(changes) + 2


def test_an_edit_to_the_simulator_or_to_what_it_imports_drops_every_flight(tmp_path, monkeypatch):
    names = {module.__name__.removeprefix("rotorwatch.") for module in simulator_modules()}
    assert {"sim.simulation", "sim.effects.hand", "flight", "airframe"} <= names
    (folder := tmp_path / "flights").mkdir()
    for source, left in (("A = 1", 0), ("A = 1", 1), ("A = 2", 0)):
        (tmp_path / "part.py").write_text(source)
        FlightCache(folder, [SimpleNamespace(__file__=tmp_path / "part.py")]).serve(monkeypatch)
        assert len(kept(folder)) == left
        simulate(SCENARIO)


def test_a_patched_simulator_flies_anew_and_leaves_nothing(folder):
    usual_v = simulate(SCENARIO).signals["battery_v"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(equipment, "_DISCHARGE_DROP", 0.5)
        assert (simulate(SCENARIO).signals["battery_v"] < usual_v).all()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(equipment.Battery, "draw", lambda *_: 1 / 0)
        simulate(SCENARIO)
    assert (simulate(SCENARIO).signals["battery_v"] == usual_v).all()
