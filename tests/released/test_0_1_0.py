"""What release 0.1.0 stored still opens, and gives the answers that it gave."""

import csv
import json
import lzma
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.board.configuration import BoardProfile, changed_settings
from rotorwatch.board.decoder import FrameDecoder
from rotorwatch.cli.main import main
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO
from rotorwatch.learn.recipe import load_recipe
from rotorwatch.logs import read_log
from rotorwatch.monitor import check
from rwboard import frames
from tests.firmware.flying import last_hello, patterns, received
from tools.unix_port.harness import START_UP_S, run_board

STORED = Path(__file__).with_name("0.1.0")
ANSWERS = json.loads((STORED / "answers.json").read_text())
BOARD_RATE_HZ = 500


def rotorwatch(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    for packed in (STORED / "flights").iterdir():
        (folder / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


def case_name(case):
    return "-".join(filter(None, (case["profile"], case.get("only_section"), case["log"])))


@pytest.mark.parametrize("then", ANSWERS["checks"], ids=case_name)
def test_a_profile_gives_its_verdict_and_suspect(then, flights, tmp_path):
    profile = STORED / "profiles" / then["profile"]
    if method := then["only_section"]:  # or another would cover for one that no longer opens
        fields = json.loads(profile.read_text())
        profile = tmp_path / profile.name
        profile.write_text(json.dumps(fields | {"sections": {method: fields["sections"][method]}}))
    models = [f"--model={STORED / 'models' / name}" for name in then["models"]]
    run = rotorwatch("check", flights / then["log"], "--json", "--profile", profile, *models)
    now = json.loads(run.stdout)
    suspect = now["suspect"] or {}
    assert (now["verdict"], run.exit_code) == (then["verdict"], then["exit_code"]), now["reason"]
    assert suspect.get("actuator") == then["actuator"]
    assert suspect.get("position") == then["position"]
    if then["severity"] is not None:
        error_now, error_then = (
            abs(x["severity"] - then["true_severity"]) for x in (suspect, then)
        )
        assert abs(suspect["severity"] - then["severity"]) <= 0.05 or error_now < error_then


def test_a_profile_can_be_extended_and_keeps_what_it_knew(flights, tmp_path):
    profile = shutil.copy(STORED / "profiles" / "quad-and-board.json", tmp_path)
    run = rotorwatch("calibrate", flights / "quad-loaded.csv", "--add", "--force", "-o", profile)
    assert run.exit_code == 0, run.output
    logs = ("quad-loaded.csv", "quad-healthy.csv", "quad-faulty.csv", "energies-faulty.rwc")
    verdicts = [flight.verdict for log in logs for flight in check(flights / log, profile)]
    assert verdicts == ["normal", "normal", "faulty", "faulty"]


@pytest.mark.parametrize("then", ANSWERS["trends"], ids=case_name)
def test_a_trend_starts_from_the_profiles_baseline_and_replaces_its_csv(then, flights, tmp_path):
    table, profile = (
        shutil.copy(STORED / "trend.csv", tmp_path),
        STORED / "profiles" / then["profile"],
    )
    run = rotorwatch("trend", flights / then["log"], "--profile", profile, "--csv", table)
    assert run.exit_code == 3, run.output  # too few flights
    with open(table, encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["file"] == str(flights / then["log"])
    for column, value in then["columns"].items():
        margin = {"abs": 2.0} if column.endswith("_pct") else {"rel": 0.15}
        assert float(row[column]) == pytest.approx(value, **margin), column


def test_a_trends_csv_is_not_taken_for_a_log(flights, tmp_path):
    shutil.copy(STORED / "trend.csv", tmp_path)
    log = shutil.copy(flights / "unrounded.csv", tmp_path)
    lines = rotorwatch("check", tmp_path, "--json").stdout.splitlines()
    assert [json.loads(line)["file"] for line in lines] == [log]


@pytest.mark.parametrize("name", ANSWERS["logs"])
def test_a_csv_or_a_capture_holds_the_same_values(name, flights):
    (flight,), then = read_log(flights / name), ANSWERS["logs"][name]
    info = flight.info
    assert then["info"] == {
        "source": info.source,
        "aircraft": info.aircraft,
        "airframe": info.airframe and info.airframe.name,
        "utc_start": info.utc_start and info.utc_start.isoformat(),
        "accel_range_ms2": info.accel_range_ms2,
    }
    assert [[event.time_s, event.kind, event.text] for event in flight.events] == then["events"]
    for signal_name, figures in then["signals"].items():
        time_s, values = flight.signals[signal_name].time_s, flight.signals[signal_name].values
        now = (len(values), time_s[-1], values[0], values.mean(), values.std())
        assert now == pytest.approx(tuple(figures.values()), abs=1e-9, rel=1e-6), signal_name


def test_frames_decode_to_the_same_values():
    found, then = FrameDecoder().feed((STORED / "board/usb.frames").read_bytes()), ANSWERS["frames"]
    assert Counter(str(frame.kind) for frame in found) == then["kinds"]
    first = {frame.kind: frame.payload for frame in reversed(found)}
    hello = frames.read_hello(first[frames.HELLO])
    assert (hello.board.hex(), hello.rate_hz, hello.who_am_i) == tuple(then["hello"].values())
    assert list(frames.read_blocks(first[frames.BLOCKS]).records[0].block) == then["first_block"]
    samples = np.frombuffer(frames.read_samples(first[frames.SAMPLES]).data, ">i2")
    assert samples[:6].tolist() == then["first_sample"]
    assert alarm_in(first[frames.HISTORY]) == then["alarm"]


def alarm_in(payload):
    history = frames.read_history(payload)
    return {
        "state": history.state,
        "times_ms": [time_ms for time_ms, _ in history.moments],
        "last_block": list(history.moments[-1][1].block),
    }


def fly_board(capture, files):
    """Today's firmware, with these files in its flash, on the samples of a capture."""
    (flight,) = read_log(capture)
    in_si = np.array([flight.signals[name].values for name in ACCEL + GYRO]).T
    counts_per_si = (frames.COUNTS_PER_G / GRAVITY_MS2, np.degrees(frames.COUNTS_PER_DEG_S))
    counts = (in_si * np.outer(counts_per_si, (1, -1, -1)).ravel()).round()
    duration_s = START_UP_S + len(counts) / BOARD_RATE_HZ
    run = run_board(counts, duration_s, files, chip={"rate_hz": BOARD_RATE_HZ})
    assert not run.log["errors"], run.log["printed"]
    return run


def flash_of(*names):
    return {name: (STORED / "board" / name).read_bytes() for name in names}


@pytest.mark.system
def test_a_board_keeps_its_settings_and_its_stored_alarm(flights):
    files = flash_of("settings.json", "profile.rwf", "alarm.rwf")
    run = fly_board(flights / "samples-healthy.rwc", files)
    hello = last_hello(run.uart)
    assert (hello.rate_hz, hello.profile, hello.notes) == (BOARD_RATE_HZ, frames.PROFILE_OK, 0)
    assert hello.counters["storage_errors"] == 0
    assert patterns(run) == ["landed, faulty", "normal", "landed, faulty"]
    on_usb = run_board(np.ones((9, 6)), 3, files, [(0, "usb_open", True)]).usb
    assert alarm_in(received(on_usb, frames.HISTORY)[0].payload) == ANSWERS["frames"]["alarm"]


@pytest.mark.parametrize("is_flashed_again", [False, True])
@pytest.mark.system
def test_a_board_finds_damage_with_its_profile(is_flashed_again, flights):
    files = flash_of("settings.json", "profile.rwf")
    if is_flashed_again:
        files["profile.rwf"] = BoardProfile(STORED / "profiles" / "board.json").file
    assert patterns(fly_board(flights / "samples-faulty.rwc", files))[-1] == "landed, faulty"


def test_flashing_again_keeps_every_setting():
    stored = (STORED / "board" / "settings.json").read_bytes()
    then = {name: value for name, value in json.loads(stored).items() if name != "version"}
    assert then.items() <= changed_settings(stored, {}).to_dict().items()


def test_an_airframe_file_gives_its_motors():
    airframe = load_airframe(str(STORED / "wide-hexa.toml"))
    assert airframe.name == "wide hexa"
    assert [motor.angle_deg for motor in airframe.motors] == [90, -90, -35, 145, 35, -145]
    assert [motor.spin for motor in airframe.motors] == ["cw", "ccw", "cw", "ccw", "ccw", "cw"]


@pytest.mark.parametrize("method", ["cascade", "ensemble"])
def test_a_recipe_gives_what_it_states(method):
    path = STORED / "models" / f"own-{method}.toml"
    recipe, stated = load_recipe(str(path)).model_dump(), tomllib.loads(path.read_text())
    assert (recipe["method"], recipe["seed"]) == (method, stated["seed"])
    for table in ("training", "data", "network"):
        assert stated.get(table, {}).items() <= recipe[table].items()


def test_a_planes_airframe_file_gives_its_graph():
    path = STORED / "own-plane.toml"
    edges = [edge.model_dump() for edge in load_airframe(str(path)).edges]
    assert edges == tomllib.loads(path.read_text())["edges"]


def test_a_model_of_the_papers_network_still_runs(flights):
    model, profile = STORED / "models" / "paper-cascade.onnx", STORED / "profiles" / "quad.json"
    log = flights / "quad-faulty.csv"
    now = json.loads(
        rotorwatch("check", log, "--json", "--profile", profile, "--model", model).stdout
    )
    assert now["suspect"]["actuator"] == "motor3"
    assert "cascade" not in now["stood_aside"]
