import csv
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.finding import State
from rotorwatch.fleet.levels import FlightLevels
from rotorwatch.fleet.marks import Mark
from rotorwatch.fleet.trend import Logbook
from rotorwatch.flight import FlightInfo
from rotorwatch.monitor.conclusion import Span
from rotorwatch.monitor.verdict import Result
from rotorwatch.profile import ProfileShelf
from rotorwatch.report.trend_csv import write_trend_csv
from rotorwatch.report.trend_page import write_trend_page
from rotorwatch.report.trend_words import state_of
from rotorwatch.statement import Code
from tests.host.report.scenes import crash_at
from tools.browser import chromium

JUNE_1 = datetime(2025, 6, 1, tzinfo=UTC)
WEAR = [0.5 + 0.008 * day for day in range(10)]


def add(book, file, effort, day=None, aircraft="alpha", verdict=State.NORMAL, findings=()):
    info = FlightInfo(aircraft=aircraft, utc_start=None if day is None else on(day))
    spans = [Span(0, 60, verdict)]
    result = Result(
        verdict,
        Code.NEVER_FLEW(),
        60,
        info,
        (),
        spans,
        findings,
        [],
        {},
        file=file,
        left_the_ground=any(s.state is not State.GROUND for s in spans),
    )
    book.add(result, FlightLevels(motors={"effort": [0.5, 0.5, effort, 0.5]}))


def on(day):
    return JUNE_1 + timedelta(days=day)


def logbook(fallback="name", **efforts):
    book = Logbook(ProfileShelf(None), fallback)
    for aircraft, series in efforts.items():
        for day, effort in enumerate(series):
            add(book, f"{aircraft}_{day}.ulg", effort, day, aircraft)
    return book


def files(book):
    (trend,) = book.trends()
    return [entry.file for entry in trend.entries], trend.order


def test_utc_comes_before_names_and_a_flight_without_it_follows_its_neighbour():
    book = logbook()
    for n, (file, day) in enumerate(
        {"10": 5, "9": None, "8": 3, "2025-06-05_x": None, "z": 0}.items()
    ):
        add(book, file, n, day)
    assert files(book) == (
        ["z", "8", "9", "2025-06-05_x", "10"],
        "3 by UTC start; 1 by file name, for want of a date; 1 by the date in the file's name",
    )


@pytest.mark.parametrize(
    ("fallback", "order"), [("name", [2, 9, 10]), ("given", [10, 2, 9]), ("modified", [9, 10, 2])]
)
def test_each_fallback(fallback, order, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = logbook(fallback)
    for number, changed_s in ((10, 2e9), (2, 2.1e9), (9, 1e9)):
        Path(f"log_{number}").touch()
        os.utime(f"log_{number}", (changed_s, changed_s))
        add(book, f"log_{number}", number)
    assert files(book)[0] == [f"log_{number}" for number in order]


def test_a_copy_counts_once_and_a_crash_gives_no_levels():
    book = logbook(alpha=[0.5])
    add(book, "copy.ulg", 0.5, 0)
    add(book, "crash.ulg", 1.0, 1, verdict=State.FAILURE, findings=crash_at(9.0))
    add(book, "shaken.ulg", 0.7, 2, verdict=State.FAILURE)
    (trend,) = book.trends()
    assert [bool(entry.levels.motors) for entry in trend.entries] == [True, False, True]
    assert state_of(trend) is State.FAILURE


@pytest.mark.parametrize("when", [on(9.5), "alpha_10"])
def test_a_mark_closes_the_drift_of_its_own_aircraft_only(when):
    book = logbook(alpha=WEAR + [0.6] * 7, bravo=WEAR)
    assert book.add_marks([Mark(when, "new propellers", "Alpha"), Mark(when, "x", "zulu")]) == [
        "zulu"
    ]
    alpha, bravo = book.trends()
    assert (alpha.marks, alpha.flags, alpha.compared) == ({10: "new propellers"}, [], 7)
    assert len(alpha.earlier_flags) == len(bravo.flags) == 1


def test_steps_at_marks_raise_nothing_though_unmarked_they_are_a_rise():
    book = logbook(alpha=[0.5 + 0.02 * (day // 2) for day in range(14)])
    assert book.trends()[0].flags
    book.add_marks([Mark(on(day), "other propellers") for day in range(2, 14, 2)])
    assert not book.trends()[0].flags


def test_a_mark_for_nobody_in_particular_or_still_to_come_clears_nothing():
    book = logbook(alpha=WEAR, bravo=WEAR)
    with pytest.raises(RotorwatchError, match="must name its aircraft"):
        book.add_marks([Mark(on(20), "new propellers")])
    book.add_marks([Mark(on(60_000), "planned", "all")])
    assert all(trend.flags and "still to come" in trend.notes[0] for trend in book.trends())


def test_text_stays_text_in_a_spreadsheet_and_no_other_file_is_replaced(tmp_path):
    book, path = logbook(**{"=1+1": WEAR}), tmp_path / "t.csv"
    book.add_marks([Mark(on(0), " @cmd;-2")])
    for _ in range(2):
        write_trend_csv(book.trends(), path)
    first, *_, last = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    assert (first["aircraft"], first["file"]) == ("'=1+1", "'=1+1_0.ulg")
    assert (first["mark_before"], last["drift"]) == ("' @cmd;'-2", "effort3")
    assert float(last["effort3_lead_pct"]) == pytest.approx(
        100 * (WEAR[-1] / WEAR[1] - 1), abs=0.01
    )
    path.write_text("time_s,motor1\n")
    with pytest.raises(FileError, match="already exists"):
        write_trend_csv(book.trends(), path)


def test_the_page_names_a_folder_only_to_tell_aircraft_apart(tmp_path):
    book, path = logbook(), tmp_path / "t.html"
    add(book, "/ann/lakeside/logs/flight_12.06.2025.ulg", 0.5, aircraft=None)
    write_trend_page(book.trends(), 0, path)
    assert "flight_12.06.2025.ulg" in path.read_text() and "lakeside" not in path.read_text()
    assert "<h1>Trend " in path.read_text()
    add(book, "/ann/hexa/logs/1.ulg", 0.5, aircraft=None)
    write_trend_page(book.trends(), 0, path)
    assert "<h1>hexa/logs " in path.read_text() and "ann/" not in path.read_text()


@pytest.mark.system
def test_the_page_on_a_phone_tells_each_point_invents_none_and_hides_serials(tmp_path):
    serial, path = "000600000000383530385116003F0027", tmp_path / "t.html"
    book = logbook(**{"alpha": [0.5] * 3, serial: WEAR})
    add(book, "crash.ulg", 1.0, 1.5, verdict=State.FAILURE, findings=crash_at(9.0))
    book.add_marks([Mark(on(1), "<img src=x> at 47.3977", "alpha")])
    write_trend_page(book.trends(), 0, path)
    assert serial not in path.read_text() and "47.3977" not in path.read_text()
    phone = {"viewport": {"width": 375, "height": 553}, "has_touch": True, "is_mobile": True}
    with chromium() as browser:
        page, errors = browser.new_page(**phone), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        expect(page.locator(".fleet li").first).to_contain_text("The effort of motor 3 rose")
        expect(page.locator(".fleet a")).to_have_text(["Aircraft …0027", "alpha"])
        page.locator(".fleet a").last.tap()
        alpha = page.locator("#aircraft-2")
        lane = alpha.locator(".lane").first
        lane.scroll_into_view_if_needed()
        width = lane.locator(".u-over").bounding_box()["width"]
        for number, told, reading in (
            (1, "1. alpha_0.ulg · 2025-06-01", "0%"),
            (3, "3. crash.ulg · 2025-06-02 12:00 UTC", "no level"),
        ):
            lane.locator(".u-over").tap(position={"x": width * (number - 0.4) / 4.5, "y": 20})
            expect(alpha.locator(".pointed")).to_have_text(told)
            expect(lane.locator(".reading")).to_have_text(reading)
        expect(alpha.locator(".mark-names")).to_have_text("<img src=x> at [hidden]")
        assert alpha.locator(".scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
        assert not page.locator("img").count() and not errors
