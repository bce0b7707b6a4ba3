import openpyxl
import pytest

from rotorwatch.flight import ACCEL, GYRO
from rotorwatch.logs import read_log

HEADER = ["millis", "ax", "ay", "az", "gx", "gy", "gz"]


def rows_of(values, first_ms=0):
    return [[first_ms + 5 * n, *row] for n, row in enumerate(values.tolist())]


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in (HEADER, *rows))


def assert_same(flight, other):
    for name in (*ACCEL, *GYRO):
        assert flight.signals[name].time_s == pytest.approx(other.signals[name].time_s)
        assert flight.signals[name].values == pytest.approx(other.signals[name].values)


@pytest.mark.parametrize("column", [3, 4])
def test_a_point_in_one_count_changes_no_unit_and_is_left_out(opened, counts, column):
    rows = rows_of(counts)
    rows[50][column] = ""
    expected = opened(text_of(rows))
    rows[50][column] = "3.7"
    assert_same(opened(text_of(rows)), expected)


@pytest.mark.parametrize("size", [1 / 16384, 9.81 / 16384], ids=["g", "m/s2"])
def test_a_point_lost_from_one_rate_changes_no_unit(opened, counts, size):
    rows = rows_of((counts * size).round(4))
    expected = opened(text_of(rows)).signals["gy_rads"].values
    rows[50][4] = 31_700
    assert opened(text_of(rows)).signals["gy_rads"].values == pytest.approx(expected)


@pytest.mark.parametrize(("first_ms", "garbled"), [(64_500, "64.50"), (0, 64_250), (0, 1.5e12)])
def test_one_stamp_is_no_overflow_and_no_date(opened, counts, first_ms, garbled):
    rows = rows_of(counts, first_ms)
    rows[100][0] = garbled
    assert opened(text_of(rows)).duration_s == pytest.approx(0.995, abs=1e-3)


@pytest.mark.parametrize("word", [2**16, 2**32])
@pytest.mark.parametrize("way_up", [1, -1])
def test_unsigned_counts_get_their_signs_back(opened, counts, word, way_up):
    signed = counts * way_up
    assert_same(opened(text_of(rows_of(signed % word))), opened(text_of(rows_of(signed))))


def test_counts_about_mid_scale_are_not_taken_for_unsigned_ones(refusal, counts):
    assert "--accel-unit" in refusal(text_of(rows_of(counts + 32_768)))


@pytest.mark.parametrize("space", [" ", "\xa0", "\u202f"])
def test_a_space_may_group_thousands(opened, counts, tmp_path, space):
    rows = rows_of(counts, 502)
    expected = opened(text_of(rows))
    spaced = [[f"{row[0]:,}".replace(",", space), *row[1:]] for row in rows]
    for separator in ",;\t":
        assert_same(opened(text_of(spaced, separator)), expected)
    workbook = openpyxl.Workbook()
    for row in (HEADER, *spaced):
        workbook.active.append(row)
    workbook.save(tmp_path / "log.xlsx")
    assert_same(read_log(tmp_path / "log.xlsx")[0], expected)


@pytest.mark.parametrize("case", ["one-garbled-cell", "unsigned-counts"])
def test_the_reported_cases_read_like_their_healthy_flights(data_dir, case):
    flight, healthy = (
        read_log(data_dir / "cases" / case / f"{x}.csv")[0] for x in ("flight", "healthy")
    )
    for name in (*ACCEL, *GYRO):
        spread = healthy.signals[name].values.std()
        assert flight.signals[name].values.std() == pytest.approx(spread, rel=0.3)


@pytest.mark.parametrize("separator", [",", ", "])
def test_decimal_commas_between_commas_are_refused(refusal, counts, separator):
    text = text_of(rows_of((counts / 16384).round(3)), separator)
    assert "comma both for decimals and between cells" in refusal(text.replace(".", ","))


def test_a_point_that_may_group_thousands_is_refused(refusal, counts):
    rows = [[f"{row[0]:,}".replace(",", "."), *row[1:]] for row in rows_of(counts, 500)]
    assert "such as 1.000 among whole ones" in refusal(text_of(rows, ";"))
