import re

import numpy as np
import pytest

from rotorwatch.errors import FileError
from rotorwatch.logs import read_log
from tools.log_writers import DataFlashWriter, ULogWriter

TIME_US = 10_000_000 + np.arange(4000) * 20_000


@pytest.fixture
def log():
    log = DataFlashWriter("ArduCopter V4.5.7", {"FRAME_CLASS": 1.0, "MOT_SPIN_MAX": 0.8})
    log.add("ATT", "Qfff", {"TimeUS": TIME_US, "Roll": 1.5, "Pitch": -2.25, "Yaw": 90.0})
    log.add("RCOU", "QH", {"TimeUS": TIME_US, "C1": 1400})
    return log


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(tmp_path / "log")

    return read


def with_decimal_commas(log):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", "".join(log.lines()))


def test_decimal_commas_are_read_in_rows_and_parameters(log, read):
    (flight,) = read(with_decimal_commas(log))
    angles = [flight.signals[name].values[0] for name in ("roll_rad", "pitch_rad", "yaw_rad")]
    assert np.degrees(angles) == pytest.approx([1.5, -2.25, 90])
    assert flight.signals["motor1"].values[0] == pytest.approx(0.5)


def test_decimal_commas_that_look_like_the_separators_are_refused(log, read):
    with pytest.raises(FileError, match=r"log: .*decimal commas"):
        read(with_decimal_commas(log).replace(", ", ","))


def test_a_log_without_its_formats_is_called_damaged(log, read):
    ulog = ULogWriter()
    ulog.topic("sensor_combined", TIME_US * 1e-6, {"gyro_rad": np.ones((len(TIME_US), 3))})
    for whole, name in (
        (b"".join(log.parts()), "ArduPilot log"),
        ("".join(log.lines()), "ArduPilot log"),
        (b"".join(ulog.parts()), "PX4 ULog"),
    ):
        with pytest.raises(FileError, match=f"is a damaged {name}: its beginning"):
            read(whole[1000:])


def test_what_follows_formats_further_on_is_read(log, read):
    whole = b"".join(log.parts())
    (flight,) = read(whole[1000:] + whole)
    assert len(flight.signals["roll_rad"]) == len(TIME_US)
    assert any(note.startswith("Skipped") for note in flight.info.quality)


def test_the_reported_cases(data_dir):
    (flight,) = read_log(data_dir / "cases/decimal-comma-log/flight.log")
    assert flight.signals["az_ms2"].values[:2].tolist() == [-9.86, -9.855]
    with pytest.raises(FileError, match="damaged ArduPilot log"):
        read_log(data_dir / "cases/lost-header/flight.bin")


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_log_saved_again_by_a_spreadsheet_is_no_table(log, read, separator):
    with pytest.raises(FileError, match="damaged ArduPilot log"):
        read("".join(log.lines()).replace(", ", separator))
