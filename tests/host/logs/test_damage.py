"""Logs as a crash leaves them."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.errors import FileError
from rotorwatch.logs import read_log
from tools.bench.logs.readers import damaged
from tools.log_writers import telemetry, tlog

pytestmark = pytest.mark.filterwarnings("error")
LOGS = {
    "ulog": ("px4/sample_appended_multiple.ulg", 400_000),
    "dataflash": ("ardupilot/log171.bin", 200_000),
    "text": ("ardupilot/nan.log", 70_000),
    "crazyflie": ("crazypad/normal_flight/E8_log00", 60_000),
    "betaflight": ("betaflight/LOG00037.BFL", 20_000),
    "tlog": ("px4/sample_log_small.ulg", 60_000),
}


@pytest.fixture(scope="module", params=LOGS)
def content(request, data_dir):
    name, size = LOGS[request.param]
    if request.param == "tlog":
        return tlog(telemetry(read_log(data_dir / name)[0]))[:size]
    return (data_dir / name).read_bytes()[:size]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("damage") / "log"

    def read(content):
        path.write_bytes(content)
        return read_log(path)

    return read


def samples(flights):
    return sum(len(signal) for flight in flights for signal in flight.signals.values())


@given(seed=st.integers(0, 10**6))
def test_any_damage_gives_sound_flights_or_one_error(content, read, seed):
    with contextlib.suppress(FileError):
        for flight in read(damaged(content, seed)):
            for signal in flight.signals.values():
                assert np.isfinite(signal.values).all()
                assert (np.diff(signal.time_s) > 0).all()


def test_a_cut_log_says_so_and_prints_nothing(content, read, capfd):
    notes = [" ".join(read(content[:-cut])[0].info.quality) for cut in (1, 20)]
    assert any("cut short" in note for note in notes)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("filling", [bytes(300), b"\xff" * 300, bytes(range(256))])
def test_what_follows_a_ruined_block_is_kept(content, read, filling):
    at = len(content) * 3 // 4
    whole, mended = read(content), read(content[:at] + filling + content[at + 300 :])
    assert mended[-1].end_s == pytest.approx(whole[-1].end_s, abs=0.05)
    assert 0.85 * samples(whole) < samples(mended) <= samples(whole)
    assert any("damage" in note for note in mended[0].info.quality)
