import contextlib
import re

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rotorwatch.errors import FileError
from rotorwatch.flight import ACCEL, GYRO
from rotorwatch.logs.options import ReadOptions
from rotorwatch.logs.table import read, text
from rotorwatch.logs.table.headings import TIME, Heading, recognise

TIME_S = np.arange(120) / 100
ACCEL_MS2 = np.random.default_rng(2).normal((0, 0, -9.8), 0.1, (120, 3)).round(4)
HEADER = "Time (s),Acc X (m/s²),Acc Y (m/s²),Acc Z (m/s²)\n"
LINES = [
    f"{t:.2f},{x:.4f},{y:.4f},{z:.4f}\n" for t, (x, y, z) in zip(TIME_S, ACCEL_MS2, strict=True)
]
ROWS = "".join(LINES)
CLEAN = HEADER + ROWS


def assert_clean(flight, rows=slice(None)):
    assert set(flight.signals) == set(ACCEL)
    for axis, name in enumerate(ACCEL):
        assert_allclose(flight.signals[name].values, ACCEL_MS2[rows, axis])
        assert_allclose(flight.signals[name].time_s, TIME_S[rows], atol=1e-9)


def dated(spelling):
    return "Date" + HEADER[8:] + re.sub(r"(?m)^(\d\.\d\d)", spelling, ROWS)


SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "legacy encoding": CLEAN.encode("cp1252"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal comma": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "aligned": "t_s ax_ms2 ay_ms2 az_ms2\n" + ROWS.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "title": "Hover test, 4 May\nrate,100,2\n\n" + CLEAN.upper(),
    "header as comment": "# logger 2\n# " + CLEAN,
    "units under names": "Time,ax,ay,az\ns,m/s2,m/s2,m/s2\n" + ROWS,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separator": HEADER + ROWS.replace("\n", ",\n"),
    "notes": HEADER.replace("\n", ",note\n") + ROWS.replace("\n", ',"calm, dry"\n'),
    "header again": HEADER + "".join(LINES[:50]) + HEADER + "".join(LINES[50:]),
    "totals": CLEAN + "Total,1.5,2.5,-1176.1\n",
    "no last line end": CLEAN.rstrip(),
    "zero filled": CLEAN + "\0" * 3000,
    "iso date": dated(r"2025-03-04T13:02:0\1Z"),
    "local date": dated(r"3/4/2025 1:02:0\1 PM"),
    "minutes": dated(r"02:0\1"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(opened, form):
    assert_clean(opened(SAVED[form]))


@pytest.mark.parametrize("lost", [3, 9, 16])
def test_a_cut_off_last_line_is_left_out(opened, lost):
    flight = opened(CLEAN[:-lost])
    assert_clean(flight, slice(-1))
    assert "cut off" in flight.info.quality[0]


def test_lines_that_ran_together_are_left_out(opened):
    flight = opened(HEADER + "".join(LINES[:60]) + LINES[60][:-4] + "".join(LINES[61:]))
    assert_clean(flight, np.r_[:60, 62:120])


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "ovf", "#DIV/0!", "98123"])
def test_a_bad_cell_costs_one_sample_and_is_reported(opened, cell):
    flight = opened(CLEAN.replace(LINES[7], f"0.07,{cell},0.1,-9.8\n"))
    assert [len(flight.signals[name]) for name in ACCEL] == [119, 120, 120]
    assert 0.07 not in flight.signals["ax_ms2"].time_s
    assert flight.info.quality


@given(block_chars=st.integers(60, 900))
def test_the_size_of_a_block_changes_nothing(opened, block_chars):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARS", block_chars)
        patch.setattr(text, "_SAMPLE_LINES", 10)
        assert_clean(opened(SAVED["header again"].replace("\n", "\r\n")))


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 400), st.binary(max_size=6))))
def test_damage_gives_a_sound_flight_or_a_message(opened, damage):
    content = bytearray(CLEAN.encode())
    for place, lost, noise in damage:
        content[place : place + lost] = noise
    with contextlib.suppress(FileError):
        for signal in opened(bytes(content)).signals.values():
            assert (np.diff(signal.time_s) > 0).all() and np.isfinite(signal.values).all()


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("millis", Heading(TIME, "ms")),
        ("Zeit [µs]", Heading(TIME, "us")),
        ("AcY", Heading("ay_ms2")),
        ("gy", Heading("gy_rads")),
        ("GyZ", Heading("gz_rads")),
        ("Gyro X (°/s)", Heading("gx_rads", "deg/s")),
        ("Aceleração Z", Heading("az_ms2")),
        ("X (g)", Heading("ax_ms2", "g")),
        ("raw_ax", Heading("ax_ms2", "counts")),
        ("Motor 3", Heading("motor3")),
        ("accelerometer_timestamp_relative", None),
        ("mag_x", None),
    ],
)
def test_headings(name, heading):
    assert recognise([name]).get(0) == heading


def test_a_file_with_no_header_or_time_opens_with_the_options_that_it_names(opened, refusal):
    bare = re.sub(r"(?m)^[^,]*,", "", ROWS)
    assert "--columns time,ax,ay,az" in refusal(ROWS)
    assert "--columns ax,ay,az with --rate" in refusal(bare)
    assert "--rate" in refusal(bare, columns=("ax", "ay", "az"))
    assert_clean(opened(bare, columns=("ax", "ay", "az"), rate_hz=100))
    assert_clean(opened(ROWS, columns=("-", "ax", "ay", "az"), rate_hz=100))


def test_time_stamps_outrank_a_rate_meant_for_another_file(opened):
    flight = opened(CLEAN, rate_hz=500)
    assert_clean(flight)
    assert "not --rate" in flight.info.quality[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n\n", "is empty"),
        (HEADER, "no rows"),
        ("Dear pilot,\nthe log is in the post.\n", "neither a flight log"),
        (bytes(range(256)) * 20, "neither a flight log"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        ("7" * (3 << 20), "line is longer"),
        ("1," * 2000 + "\n", "limit of 1000 columns"),
        ("price,count\n1,2\n3,4\n", "--columns"),
        (HEADER + re.sub(r"-([\d.]+)", r"(\1)", ROWS), "no numbers"),
        ("t;ax;ay;az\n1;12;40;16,384\n2;9;31;16,391\n", "decimals or thousands"),
        (HEADER + "".join(reversed(LINES)), "does not run forward"),
        (b"PK\x03\x04 and no more", "damaged spreadsheet"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_what_cannot_be_read_is_turned_away_with_its_cause(refusal, content, cause):
    assert cause in refusal(content)


def test_each_sheet_with_samples_is_a_flight(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Flown on Sunday"])
    for name in ("before", "after"):
        sheet = workbook.create_sheet(name)
        sheet.append(["Hover"])
        sheet.append([None, *HEADER.strip().split(",")])
        for row in np.column_stack((TIME_S, ACCEL_MS2)).tolist():
            sheet.append([None, *row])
    workbook.create_chartsheet("plot").add_chart(openpyxl.chart.LineChart())
    workbook.save(tmp_path / "log.xlsx")
    first, second = read(tmp_path / "log.xlsx", ReadOptions())
    assert_clean(first)
    assert_clean(second)
    assert "'after'" in second.info.quality[0]


def test_ulog2csv_topics_are_told_by_the_file_name(opened, refusal):
    rows = "".join(f"{n * 4000},{n * 4000 - 90},77,0.1,0.2,{n / 100}\n" for n in range(1, 50))
    content = "timestamp,timestamp_sample,device_id,x,y,z\n" + rows
    flight = opened(content, name="log_sensor_gyro_0.csv")
    assert (set(flight.signals), flight.info.source) == (set(GYRO), "autopilot")
    assert flight.signals["gz_rads"].rate_hz == pytest.approx(250)
    assert ".ulg" in refusal(content, name="log_vehicle_local_position_0.csv")


def test_a_misspelt_heading_is_reported(opened):
    assert "not used: Acx Z" in opened(CLEAN.replace("Acc Z", "Acx Z")).info.quality[0]


def test_a_stray_cell_far_out_is_refused_before_the_sheet_is_loaded(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "time_s", "x"
    workbook.save(tmp_path / "log.xlsx")
    with pytest.raises(FileError, match="XFD1048576"):
        read(tmp_path / "log.xlsx", ReadOptions())
