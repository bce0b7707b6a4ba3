"""What every view of a trend says."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rotorwatch.finding import State
from rotorwatch.fleet.changes import in_shown_unit
from rotorwatch.fleet.drift import LEAST_FLIGHTS, Drift
from rotorwatch.fleet.order import Entry
from rotorwatch.fleet.trend import Trend

HOW_TO_READ = (
    "Vibration is in times the baseline, and so is imbalance, each rotor's own vibration. Under "
    "“all” is the change of the motors' mean, which a payload or a battery moves. Under each "
    "motor beside it is how far it has moved from the others."
)


@dataclass(frozen=True)
class Column:
    group: str
    heading: str
    cells: list[str]
    drifting: range = range(0)  # the flights to stress


def unit_of(quantity: str) -> str:
    return "°C" if quantity == "temperature" else "%"


def motor_in_words(trend: Trend, motor: int) -> str:
    position = trend.airframe and trend.airframe.position_of(f"motor{motor + 1}")
    return f"motor {motor + 1}" + (f" ({position})" if position else "")


def headline(trend: Trend) -> str:
    return "drifting" if trend.drifts else "no drift" if trend.judged else "too few flights"


def state_of(trend: Trend) -> State:
    """For its colour."""
    return State.FAULTY if trend.drifts else State.NORMAL if trend.judged else State.UNKNOWN


def drift_in_words(trend: Trend, drift: Drift) -> str:
    flights = f"over flights {drift.first + 1} to {drift.last + 1}"
    if drift.quantity == "vibration":
        return (
            f"Vibration rose steadily to {math.exp(drift.rise):.1f} times what it was, {flights}."
        )
    motors = " and ".join(motor_in_words(trend, motor) for motor in drift.motors)
    if drift.quantity == "imbalance":
        times = f"{math.exp(drift.rise):.1f} times what it was"
        return f"The imbalance of {motors} rose steadily to {times}, {flights}."
    size = f"{in_shown_unit(drift.quantity, drift.rise):.0f}"
    size += " °C" if drift.quantity == "temperature" else "%"
    return (
        f"The {drift.quantity} of {motors} rose steadily, by {size} beside the others, {flights}."
    )


def remarks(trend: Trend) -> Iterator[tuple[str, str]]:
    """A label and a sentence each, the most pressing first."""
    for drift in trend.drifts:
        yield "drift", drift_in_words(trend, drift)
    if trend.drifts:
        yield "advice", "Inspect the propellers, motors, arms and balance, then mark the work."
    elif not trend.judged:
        since = " since the last mark" if trend.marks else ""
        yield "why", f"It takes {LEAST_FLIGHTS} flights with levels{since} to tell a drift."
    latest = trend.entries[-1]
    if latest.verdict.is_alarm and len(trend.entries) not in trend.marks:
        yield "alarm", f"The latest flight's verdict is {latest.verdict}; check it to see why."
    for drift in trend.earlier_drifts:
        yield "earlier", f"{drift_in_words(trend, drift)} Maintenance followed."
    for note in trend.notes:
        yield "note", note
    count = len(trend.entries)
    yield "order", f"{count} flight{'s' * (count != 1)}: {trend.order}."
    yield "baseline", f"{trend.changes.baseline.capitalize()}."


def start_in_words(entry: Entry) -> str:
    return f"{entry.start:%Y-%m-%d %H:%M}" if entry.start else ""


def columns(trend: Trend) -> Iterator[Column]:
    """The numbers of a table, leaving out what no flight has."""

    def drifting(quantity: str, motor: int | None = None) -> range:
        for drift in trend.drifts:
            if drift.quantity == quantity and motor in (None, *drift.motors):
                return range(drift.first, len(trend.entries))
        return range(0)

    if any(entry.levels.vibration for entry in trend.entries):
        cells = [_cell(times, ".2f") for times in trend.changes.vibration]
        yield Column("vibration", "×", cells, drifting("vibration"))
    for rotor, series in enumerate(trend.changes.imbalance.T):
        cells = [_cell(times, ".1f") for times in series]
        yield Column("imbalance ×", f"M{rotor + 1}", cells, drifting("imbalance", rotor))
    for quantity, changes in trend.changes.motors.items():
        group = f"{quantity} {unit_of(quantity)}"
        yield Column(group, "all", [_cell(change, "+z.0f") for change in changes.together])
        for motor, series in enumerate(changes.apart.T if changes.apart.shape[1] > 1 else ()):
            cells = [_cell(change, "+z.0f") for change in series]
            yield Column(group, f"M{motor + 1}", cells, drifting(quantity, motor))


def _cell(value: float, form: str) -> str:
    text = "·" if math.isnan(value) else format(value, form)
    return "0" if text == "+0" else text
