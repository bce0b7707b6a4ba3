import json

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.cli import evaluate, train
from rotorwatch.detectors.model import find_model, load_model
from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.learn.ensemble.evaluation import EnsembleData
from rotorwatch.learn.ensemble.flights import simulated_flights
from rotorwatch.learn.ensemble.task import with_real_flights
from rotorwatch.learn.real_flights import RealFlights
from rotorwatch.learn.recipe import load_recipe
from rotorwatch.logs import write_csv
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge

BRIEF = """
extends = "ensemble-adapt"
training = { steps_per_round = 8, batch = 32 }
data = { aircraft_per_round = 8 }
"""


@pytest.fixture(scope="module", autouse=True)
def one_fleet():
    """Flying takes most of the time, so training, export and scoring share one simulated fleet."""
    fleet = list(simulated_flights(20, (0, 3), np.random.default_rng(1)))
    with pytest.MonkeyPatch.context() as patch:
        for module in ("flights", "evaluation"):
            patch.setattr(f"rotorwatch.learn.ensemble.{module}.simulated_flights", lambda *_: fleet)
        yield fleet


def run(command, *arguments):
    return CliRunner().invoke(command.command, list(map(str, arguments)), catch_exceptions=False)


def test_the_shipped_model_is_that_of_its_recipe():
    model = find_model("ensemble")
    stated = load_recipe(
        "ensemble", {"data": {"real_digest": model.card.recipe["data"]["real_digest"]}}
    )
    assert model.card.recipe == stated.model_dump(mode="json")
    for each in stated.table("data", EnsembleData).real:
        assert f"{each.credit}, {each.licence}" in model.card.validity["real flights in training"]
    assert model.card.settings["members"] == 10
    assert model.path.stat().st_size < 5e6
    assert model.card.digest in model.path.with_suffix(".card.md").read_text()


def test_an_adapted_model_serves_the_profile_that_is_there(flights, profile, alone, tmp_path):
    recipe, log, output = (tmp_path / name for name in ("brief.toml", "healthy.csv", "mine.onnx"))
    recipe.write_text(BRIEF)
    write_csv(flights["calibration"], log)
    assert run(train, recipe, "--adapt", log, "-o", output).exit_code == 0
    assert load_model(output).card.recipe["data"]["adapted_to"]

    own = Options(alone.methods, [output])
    assert judge(flights["creeping"], profile, own).suspect.actuator == "motor3"
    assert not judge(flights["calm"], profile, own).findings


def test_the_users_flights_enter_training_by_their_weight(flights):
    def histories(weight, name):
        recipe = load_recipe("ensemble-adapt", {"data": {"adaptation_weight": weight}})
        recipe, make_task = with_real_flights(recipe, RealFlights(own=[flights[name]]))
        return next(make_task(recipe).batches(0, np.random.default_rng(0)))["history"]

    assert np.array_equal(histories(0, "calm"), histories(0, "windy"))
    assert not np.array_equal(histories(1, "calm"), histories(1, "windy"))


def test_a_folder_without_the_recipes_flights_is_named(tmp_path):
    with pytest.raises(FileError, match="has no nanobench"):
        run(train, "ensemble", "--data", tmp_path, "-o", tmp_path / "mine.onnx")


def test_a_log_that_cannot_be_adapted_to_is_named(flights, tmp_path):
    write_csv(flights["calm"].between(0, 3), tmp_path / "short.csv")
    with pytest.raises(RotorwatchError, match=r"short\.csv: .*needs 12 s"):
        run(train, "--adapt", tmp_path / "short.csv", "-o", tmp_path / "mine.onnx")


def test_an_airframe_is_wrong_usage():
    assert run(train, "ensemble", "--airframe", "hexa-x").exit_code == 2


def test_evaluate_scores_the_shipped_ensemble(one_fleet):
    rows = json.loads(run(evaluate, "ensemble", "--json").stdout)["whole_flights"]
    assert sum(row["flights"] for row in rows) == len(one_fleet)
    assert sum(row["wrong"] for row in rows) == 0 < sum(row["named"] for row in rows)
