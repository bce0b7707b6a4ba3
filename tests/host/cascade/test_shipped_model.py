import json

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.detectors.cascade.residuals import EDGES_S, MEANS, UNIT, ResidualRecord, inputs_of
from rotorwatch.detectors.cascade.windows.ring import RATE_HZ, Ring
from rotorwatch.detectors.model import find_model
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.learn.card import card_as_markdown
from rotorwatch.learn.cascade import evaluation, whole_flights
from rotorwatch.learn.cascade.design import CascadeData
from rotorwatch.learn.cascade.flights import fit_thrust_model, resampled
from rotorwatch.learn.cascade.paper.flights import rows_of
from rotorwatch.learn.cascade.whole_flights import Checker
from rotorwatch.learn.recipe import load_recipe
from tools.bench.cascade import field
from tools.symmetry import SYMMETRIES


@pytest.fixture(scope="module")
def record(quad):
    return ResidualRecord.of(
        fit_thrust_model(*resampled(quad.run.flight(0))), resampled(quad.flight("loss"))[1]
    )


def test_it_is_small_and_is_what_its_recipe_and_card_say():
    model = find_model("cascade")
    stated = load_recipe(
        "cascade", {"data": {"real_digest": model.card.recipe["data"]["real_digest"]}}
    )
    assert model.path.stat().st_size < 5e6
    assert model.card.recipe == stated.model_dump(mode="json")
    assert model.path.with_suffix(".card.md").read_text() == card_as_markdown(model.card)
    for each in stated.table("data", CascadeData).real:
        assert f"{each.credit}, {each.licence}" in model.card.validity["real flights in training"]


def test_the_inputs_show_the_weak_motors_lack_from_its_onset_on(record):
    blocks = inputs_of(record, np.array([1290]))["residuals"][0, 2] * UNIT  # 3.9 s after it
    lack, thrust = (blocks[:, MEANS.index(name)] for name in ("lack_by_tilt", "thrust"))
    onset = EDGES_S.index(3.9)
    assert lack[onset - 2 : onset] == pytest.approx(0, abs=0.04)
    assert lack[onset:] / (1 + thrust[onset:]) == pytest.approx(0.2, abs=0.05)


def test_the_inputs_know_nothing_of_later_ticks(record):
    whole, cut = (inputs_of(each, np.array([1100])) for each in (record, record[:1101]))
    np.testing.assert_allclose(whole["residuals"], cut["residuals"], atol=1e-4)


def test_the_answer_follows_the_motors_order(record):
    model, inputs, order = find_model("cascade"), inputs_of(record, np.array([1200])), [2, 0, 3, 1]
    said, shuffled = (
        model.run(inputs),
        model.run({name: each[:, order] for name, each in inputs.items()}),
    )
    assert said["probabilities"][0, 2 + 2] > 0.9
    assert shuffled["probabilities"][0, 2:] == pytest.approx(
        said["probabilities"][0, 2:][order], abs=1e-4
    )
    assert shuffled["severity"][0] == pytest.approx(said["severity"][0, order], abs=1e-4)


def test_the_papers_network_trains_on_the_rows_that_the_detector_sees(quad):
    names, flight = Ring.of(quad.run.scenario.aircraft.airframe).signals, quad.run.flight(2)
    detected_on = Grid(names, RATE_HZ).update(flight.signals, flight.end_s)[1][1:]
    np.testing.assert_allclose(
        rows_of(quad.run, names)[2, : len(detected_on)], detected_on, rtol=1e-4, atol=1e-4
    )


def test_it_names_real_motor_cuts_within_a_second(data_dir):
    for cuts in field.motor_cuts(Checker(), SYMMETRIES[1:2]).values():
        assert cuts["named within 1 s"] >= 0.9 * cuts["cuts"] > 9


def test_its_sizes_and_error_bars_hold_under_ardupilots_own_code(data_dir):
    rows = field.sitl(Checker())
    assert max(abs(row["error"]) for row in rows) <= 0.05
    assert sum(abs(row["error"]) <= 2 * row["sd"] for row in rows) >= 0.9 * len(rows)


def test_evaluate_scores_it_on_fresh_flights(monkeypatch):
    monkeypatch.setattr(evaluation, "WINDS_MS", (9.0,))
    monkeypatch.setattr(evaluation, "OTHER_AIRFRAMES", ())
    monkeypatch.setattr(whole_flights, "_HEALTHY_S", 40.0)
    result = CliRunner().invoke(main, ["evaluate", "--flights", "24", "--json"])
    assert result.exit_code == 0, result.output
    figures = json.loads(result.stdout)
    (row,) = figures["by_wind"]
    assert 0.4 < row["faulty"] < 0.8
    assert min(row["vehicle"], row["actuator"], row["kind"]) > 0.97
    assert row["severity_error"] < 0.035
    assert figures["uncertainty"][0]["within_2_stated_sd"] > 0.85
    assert figures["whole_flights"][0]["false_alarms"] == 0
    kinds = figures["confusion"]["kind"]
    assert sum(each[other["true"]] for each in kinds for other in kinds) == row["windows"]
