import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.cli import train as train_command
from rotorwatch.cli.main import main
from rotorwatch.detectors import anomaly, cascade
from rotorwatch.detectors.model import load_model
from rotorwatch.errors import FileError
from rotorwatch.finding import Kind
from rotorwatch.learn.recipe import load_recipe
from rotorwatch.learn.train import checkpoint_path, train
from rotorwatch.logs.csv_writer import write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Fault, Scenario, draw_aircraft, simulate


def run(*arguments):
    return CliRunner().invoke(main, ["train", *map(str, arguments)])


@pytest.fixture(scope="module")
def few_flights(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "few.toml"
    path.write_text('extends = "cascade-tiny"\ndata = { flights_per_round = 16 }\n')
    return str(path)


@pytest.fixture(scope="module")
def hexa_model(few_flights, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "hexa.onnx"
    result = run(few_flights, "--airframe", "hexa-x", "-o", path)
    assert result.exit_code == 0, result.output
    return path


def traced_with(path, airframe):
    """The chances of a fault that this model gave, on a flight with a weak motor."""
    craft = draw_aircraft(load_airframe(airframe), 1, seed=1).take([0, 0])
    run = simulate(
        Scenario(craft, 9, faults=[None, Fault("motor2", Kind.EFFICIENCY_LOSS, 0.25, 5)])
    )
    options = Options(methods=(anomaly, cascade), models=(path,))
    profile = calibrate([run.flight(0)], options).profile
    chances = judge(run.flight(1), profile, options, keep_traces=True).traces[
        "cascade.fault_probability"
    ]
    return chances.values[np.isfinite(chances.values)]


def test_one_command_gives_a_model_for_the_users_airframe_and_its_card(hexa_model):
    assert sorted(path.name for path in hexa_model.parent.iterdir()) == [
        "hexa.card.md",
        "hexa.onnx",
    ]
    card = load_model(hexa_model).card
    assert card.training["spread_of_samples"] > 0
    assert card.digest in hexa_model.with_suffix(".card.md").read_text()
    assert len(traced_with(hexa_model, "hexa-x")) > 5


def test_an_interrupted_run_ends_with_the_same_weights(few_flights, hexa_model, tmp_path):
    recipe = load_recipe(few_flights, {"data": {"airframe": "hexa-x"}})
    output, steps = tmp_path / "again.onnx", []

    def interrupt(step, loss):
        if step > recipe.training.steps_per_round:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, output, on_step=interrupt)
    with pytest.raises(FileError, match="checkpoint of another recipe"):
        train(load_recipe("cascade-tiny"), output)
    model = train(recipe, output, on_step=lambda step, loss: steps.append(step))
    assert steps[0] == recipe.training.steps_per_round + 1
    assert model.card.digest == load_model(hexa_model).card.digest


def test_the_papers_recipe_trains_exports_and_runs(tmp_path):
    small = {
        "training": {"rounds": 1, "steps_per_round": 3},
        "data": {"flights_per_round": 12, "scored_flights": 0},
        "network": {"filters": 2, "memory": 8, "head": 8},
    }
    model = train(load_recipe("cascade-paper", small), tmp_path / "paper.onnx")
    assert model.card.inputs["windows"] == ("vehicles", 20, 19)
    assert len(traced_with(model.path, "quad-x")) > 5


def test_the_shipped_model_adapts_to_the_users_log(tmp_path):
    recipe, log, output = (tmp_path / name for name in ("brief.toml", "healthy.csv", "mine.onnx"))
    recipe.write_text(
        'extends = "cascade-adapt"\n[training]\nsteps_per_round = 5\n'
        "[data]\nflights_per_round = 16\ncalibration_s = 8\nscored_flights = 0\n"
    )
    write_csv(
        simulate(Scenario(draw_aircraft(load_airframe("quad-x"), 1, seed=1), 15)).flight(0), log
    )
    assert run(recipe, "--adapt", log, "-o", output).exit_code == 0
    assert load_model(output).card.validity["real flights in training"] == "the user's own"
    # Five steps from random weights would know nothing.
    assert traced_with(output, "quad-x")[-1] > 0.9


def test_nothing_is_overwritten_and_bad_outputs_fail_at_once(hexa_model, tmp_path):
    checkpoint_path(tmp_path / "junk.onnx").write_text("not a checkpoint")
    for output, cause in (
        (hexa_model, "already exists"),
        (tmp_path / "flight.csv", "must be named *.onnx"),
        (tmp_path / "no" / "model.onnx", "folder does not exist"),
        (tmp_path / "junk.onnx", "not a usable checkpoint"),
    ):
        result = run("cascade-tiny", "-o", output)
        assert result.exit_code == 1
        assert cause in result.output


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(train_command, "find_spec", lambda name: None)
    result = run("cascade-tiny")
    assert result.exit_code == 1
    assert 'pip install ".[train]"' in result.output
