"""A program that follows the manual of 0.1.0 still runs, or the changelog has its upgrade step."""

import json
import lzma
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.board.decoder import FrameDecoder
from rotorwatch.cli.main import main
from rotorwatch.errors import FileError
from rotorwatch.finding import Kind
from rotorwatch.logs import ReadOptions, read_log, write_csv
from rotorwatch.monitor import check
from rotorwatch.sim import (
    Fault,
    Formation,
    Mission,
    Scenario,
    Simulation,
    Wind,
    draw_aircraft,
    simulate,
)
from rwboard import frames
from rwboard.decision import REASON_NAMES
from rwboard.lights import PATTERNS

STORED = Path(__file__).with_name("0.1.0")
PROFILE = STORED / "profiles" / "quad.json"
OPTIONS = json.loads((STORED / "options.json").read_text())
CHANGELOG = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def faulty_log(tmp_path_factory):
    path = tmp_path_factory.mktemp("flights") / "quad-faulty.csv"
    path.write_bytes(lzma.decompress((STORED / "flights" / "quad-faulty.csv.xz").read_bytes()))
    return path


def key_paths(value, prefix=""):
    if isinstance(value, list):
        for each in value:
            yield from key_paths(each, prefix)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield prefix + key
            yield from key_paths(each, f"{prefix}{key}.")


@pytest.mark.parametrize("name", OPTIONS)
def test_a_command_keeps_its_options_and_their_choices(name):
    command = main.get_command(click.Context(main), name)
    types = {option: each.type for each in command.params for option in each.opts}
    for option, choices in OPTIONS[name].items():
        assert set(choices) <= set(map(str, getattr(types[option], "choices", ()))), option


def test_a_json_key_is_kept_or_has_its_upgrade_step(faulty_log):
    run = CliRunner().invoke(main, ["check", str(faulty_log), "--json", f"--profile={PROFILE}"])
    then = json.loads((STORED / "check.jsonl").read_text())
    gone = set(key_paths(then)) - set(key_paths(json.loads(run.stdout)))
    # These keys are the methods that stood aside and the signals that moved, which vary.
    varying = ("stood_aside.", "findings.details.states.")
    for path in (path for path in gone if not path.startswith(varying)):
        assert f"`{path.removeprefix('findings.')}`" in CHANGELOG


def test_simulate_gives_the_same_truth(tmp_path):
    options = ["--in-air", "--duration=3", "--fault=motor3", "--at=1"]
    CliRunner().invoke(main, ["simulate", "-o", str(tmp_path / "short.csv"), *options])
    then, now = (json.loads((each / "short.truth.json").read_text()) for each in (STORED, tmp_path))
    assert set(key_paths(then)) <= set(key_paths(now))
    (then,), (now,) = then["vehicles"], now["vehicles"]
    assert now["fault"] == then["fault"]
    assert now["mass_kg"] == pytest.approx(then["mass_kg"])  # so an old profile fits the aircraft


def test_checking_from_python(faulty_log, tmp_path):
    (flight,) = check(str(faulty_log), profile=str(PROFILE))
    assert (flight.verdict, flight.suspect.actuator) == ("faulty", "motor3")
    assert "motor 3" in flight.reason
    with pytest.raises(FileError):
        list(check(str(tmp_path / "missing.ulg")))


def test_reading_and_writing_a_table_from_python(tmp_path):
    table = tmp_path / "hover.txt"
    table.write_text("".join(f"{10 * n},{n % 3},{n % 5},{4096 + n % 7}\n" for n in range(200)))
    options = ReadOptions(columns=("time", "ax", "ay", "az"), accel_unit="counts-8g")
    (flight,) = read_log(table, options)
    assert flight.info.quality
    write_csv(flight, tmp_path / "hover.csv")
    (again,) = read_log(tmp_path / "hover.csv")
    assert again.signals["az_ms2"].values.mean() == pytest.approx(9.81, abs=0.02)


def test_simulating_from_python():
    craft = draw_aircraft(load_airframe("hexa-x"), count=10, seed=1)
    mission = Mission(take_off=True, land=True)
    healthy = simulate(Scenario(craft.take([0]), 1, seed=2, mission=mission), 20, ["gx_rads"])
    assert list(healthy.signals) == ["gx_rads"]

    faults = [Fault(f"motor{n % 6 + 1}", Kind.EFFICIENCY_LOSS, 0.3, start_s=0.5) for n in range(10)]
    loaded = craft.scattered(seed=3).with_payload(0.1, 0.2, 0.0)
    wind = Wind(9, 0.5, 0.5, 90, 1)
    scenario = Scenario(loaded, 1, seed=4, wind=wind, faults=faults, formation=Formation(5))
    run = Simulation(scenario).advance(1)
    assert run.signals["gx_rads"].shape[0] == len(run.truth.onset_s) == 10
    assert set(run.neighbours(7)) <= {5, 6, 8, 9}
    flight = run.flight(7, without=["gx_rads"], rates_hz={"motor1": 10})
    assert "gx_rads" not in flight.signals
    assert len(flight.signals["motor1"].values) < len(flight.signals["motor2"].values)


def test_decoding_frames_from_python():
    found = FrameDecoder().feed((STORED / "board" / "usb.frames").read_bytes())
    payload = next(frame.payload for frame in found if frame.kind == frames.BLOCKS)
    assert frames.read_blocks(payload).records
    indexed = json.loads((STORED / "indexed.json").read_text())
    for now, then in ((REASON_NAMES, indexed["reasons"]), (PATTERNS, indexed["patterns"])):
        assert list(now)[: len(then)] == then  # frames hold indices into these
