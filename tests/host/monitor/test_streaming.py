"""Chunk size changes nothing, and cost follows the samples and not the clock."""

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from rotorwatch.cli.main import main
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals import SignalLayer
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.switches import DERIVED
from rotorwatch.flight import ATTITUDE, GYRO, MOTORS, VELOCITY, Flight, joined_signals
from rotorwatch.logs import write_csv
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import save_profile
from tests.host.monitor.spoiling import DEATHS, IMU, dead, later, only, thinned

GAP_S = 40 * 3600.0

mishaps = st.fixed_dictionaries(
    {
        "which": st.sampled_from(["calm", "weak", "dead_motor"]),
        "names": st.sampled_from([IMU, GYRO[:1], MOTORS, ATTITUDE, VELOCITY]),
        "how": st.sampled_from(DEATHS),
        "from_s": st.floats(3, 22),
        "lasting_s": st.floats(0.1, 8),
        "gap_s": st.sampled_from([0, 0.7, 4, 500]),
        "every": st.sampled_from([1, 1, 7]),
    }
)


def spoilt(quad, which, names, how, from_s, lasting_s, gap_s, every):
    flight = thinned(getattr(quad, which).between(-1, 25), every)
    return later(dead(flight, names, how, from_s, from_s + lasting_s), 12, gap_s)


def switches_of(flight, chunk_s):
    layer = SignalLayer(Setup(flight.info, flight.rates_hz))
    chunks = map(layer.update, flight.chunks(chunk_s))
    switches = joined_signals({name: chunk[name] for name in DERIVED} for chunk in chunks)
    return {name: (s.time_s.tolist(), s.values.tolist()) for name, s in switches.items()}


@settings(max_examples=15)
@given(mishaps, st.floats(0.13, 7))
def test_chunk_size_changes_no_switch(quad, mishap, chunk_s):
    flight = spoilt(quad, **mishap)
    assert switches_of(flight, chunk_s) == switches_of(flight, 1000)


@settings(max_examples=10)
@given(mishaps, st.floats(0.3, 7), st.booleans())
def test_chunk_size_changes_no_verdict(quad, mishap, chunk_s, imu_alone):
    flight = spoilt(quad, **mishap)
    flight = only(flight, IMU) if imu_alone else flight
    whole, cut = (judge(flight, quad.profile, chunk_s=length_s) for length_s in (1000, chunk_s))
    for key in ("verdict", "reason", "spans", "notes"):
        assert cut.to_json()[key] == whole.to_json()[key]
    told = [[(f.time_s, f.code, f.suspect.actuators) for f in r.findings] for r in (cut, whole)]
    assert told[0] == told[1]


@pytest.mark.parametrize(
    "line",
    [
        "check flight.csv --profile quad.json --report page.html",
        "calibrate flight.csv -o new.json",
        "trend flight.csv --profile quad.json",
    ],
)
def test_a_gap_of_forty_hours_costs_nothing(quad, line, tmp_path, monkeypatch):
    work = []
    grid_update, chunks = Grid.update, Flight.chunks

    def count_ticks(*arguments):
        tick_s, rows = grid_update(*arguments)
        work.append(len(tick_s))
        return tick_s, rows

    def count_chunks(*arguments, **options):
        for chunk in chunks(*arguments, **options):
            work.append(0)
            yield chunk

    monkeypatch.setattr(Grid, "update", count_ticks)
    monkeypatch.setattr(Flight, "chunks", count_chunks)
    monkeypatch.chdir(tmp_path)
    save_profile(quad.profile, tmp_path / "quad.json")
    costs = []
    for gap_s in (100.0, GAP_S):
        work.clear()
        (tmp_path / "flight.csv").unlink(missing_ok=True)
        write_csv(later(quad.healthy, 25, gap_s), tmp_path / "flight.csv")
        done = CliRunner().invoke(main, line.split())
        assert done.exit_code in (0, 3), done.output
        costs.append(np.array([len(work), sum(work)]))
    assert costs[0].all() and (costs[1] < 1.2 * costs[0]).all()
