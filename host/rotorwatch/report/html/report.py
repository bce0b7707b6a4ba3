"""The page of `check --report`: one flight, or a list of many with a page for each."""

from bisect import insort
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rotorwatch.finding import State
from rotorwatch.report.html.flight_section import FlightSection
from rotorwatch.report.html.narrative import WORST_FIRST
from rotorwatch.report.html.page import require_writable, write_page
from rotorwatch.report.html.privacy import public, public_name
from rotorwatch.report.names import flight_names, unique_names

MAX_LISTED = 1000
MAX_PLOT_BYTES = 30_000_000


class Report:
    """It refuses a bad path at once, before any log is read. Its memory is bounded."""

    def __init__(self, path: Path) -> None:
        require_writable(path)
        self._path = path
        self._counts: Counter[State] = Counter()
        # Each with its place in the order given.
        self._sections: list[tuple[int, FlightSection]] = []
        self._unreadable: list[tuple[str, str]] = []
        self._unreadable_count = 0

    def add(self, section: FlightSection) -> None:
        self._counts[section.verdict] += 1
        sections, entry = self._sections, (self._counts.total(), section)
        insort(sections, entry, key=lambda entry: [-figure for figure in entry[1].sort_key])
        del sections[MAX_LISTED:]
        bytes_left = MAX_PLOT_BYTES
        for index, (number, other) in enumerate(sections):
            if other.plots and (bytes_left := bytes_left - len(other.plots)) < 0:
                sections[index] = (number, replace(other, plots="", lost_plots=True))

    def add_unreadable(self, file: str, cause: str) -> None:
        self._unreadable_count += 1
        if len(self._unreadable) < MAX_LISTED:
            self._unreadable.append((file, public(cause)))

    def write(self) -> None:
        identities = {section.identity for _, section in self._sections}

        def shown(part: str) -> str:
            return public_name(part, *identities)

        names = flight_names(
            [(section.file, section.flight) for _, section in self._sections], shown
        )
        unread = unique_names([file for file, _ in self._unreadable], shown)
        write_page(
            self._path,
            "report.html",
            flights=[
                (f"flight-{number}", name, section)
                for (number, section), name in zip(self._sections, names, strict=True)
            ],
            counts={state: self._counts[state] for state in WORST_FIRST if self._counts[state]},
            flight_count=self._counts.total(),
            unreadable=[(unread[file], cause) for file, cause in self._unreadable],
            unreadable_count=self._unreadable_count,
        )
