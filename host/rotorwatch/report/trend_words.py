"""What every view of a trend says."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rotorwatch.finding import State
from rotorwatch.fleet.changes import in_shown_unit
from rotorwatch.fleet.dates import moment_in_words
from rotorwatch.fleet.drift import MIN_FLIGHTS
from rotorwatch.fleet.jumps import MIN_EARLIER
from rotorwatch.fleet.order import Entry
from rotorwatch.fleet.series import Flag
from rotorwatch.fleet.trend import Trend

NO_LEVEL = "·"
_MAX_PASSED = 3
HOW_TO_READ = (
    "Vibration is in times the baseline, and so is imbalance, each rotor's own vibration. Under "
    "“all” is the change of the motors' mean, which a payload or a battery moves. Under each "
    "motor beside it is how far it has moved from the others."
)


@dataclass(frozen=True)
class TrendColumn:
    group: str
    heading: str
    cells: list[str]
    flagged: range = range(0)  # the flights to stress


def unit_of(quantity: str) -> str:
    return "°C" if quantity == "temperature" else "%"


def motor_in_words(trend: Trend, motor: int) -> str:
    position = trend.airframe and trend.airframe.position_of(f"motor{motor + 1}")
    return f"motor {motor + 1}" + (f" ({position})" if position else "")


def headline(trend: Trend) -> str:
    if trend.flags:
        return "jumped" if trend.flags[0].shape == "jump" else "drifting"
    if alarm := _latest_alarm(trend):
        return f"latest flight: {alarm}"
    if trend.compared >= MIN_FLIGHTS:
        return "no drift or jump"
    return "no jump" if trend.compared > MIN_EARLIER else "too few flights"


def state_of(trend: Trend) -> State:
    """The state whose colour the trend is shown in."""
    if trend.flags:
        return _latest_alarm(trend) or State.FAULTY
    clear = State.NORMAL if trend.compared >= MIN_FLIGHTS else State.UNKNOWN
    return _latest_alarm(trend) or clear


def _latest_alarm(trend: Trend) -> State | None:
    verdict = trend.entries[-1].verdict
    return verdict if verdict.is_alarm and len(trend.entries) not in trend.marks else None


def flag_in_words(trend: Trend, flag: Flag) -> str:
    motors = " and ".join(motor_in_words(trend, motor) for motor in flag.motors)
    what = f"The {flag.quantity} of {motors}" if motors else flag.quantity.capitalize()
    if flag.quantity in ("vibration", "imbalance"):
        size = f"to {math.exp(flag.rise):.1f} times what it was"
    else:
        unit = " °C" if flag.quantity == "temperature" else "%"
        size = f"by {in_shown_unit(flag.quantity, flag.rise):.0f}{unit} beside the others"
    if flag.shape == "drift":
        return f"{what} rose steadily {size}, over flights {flag.first + 1} to {flag.last + 1}."
    stayed = ", and has stayed up" if flag.last > flag.first else ""
    return f"{what} jumped in flight {flag.first + 1}, {size}{stayed}."


def remarks(trend: Trend) -> Iterator[tuple[str, str]]:
    """A label and a sentence each, the most pressing first."""
    for flag in trend.flags:
        yield flag.shape, flag_in_words(trend, flag)
    if alarm := _latest_alarm(trend):
        yield "alarm", f"The latest flight's verdict is {alarm}; check it to see why."
    if trend.flags:
        yield "advice", "Inspect the propellers, motors, arms and balance, then mark the work."
    elif trend.compared < MIN_FLIGHTS:
        since = " since the last mark" if trend.marks else ""
        jump = f", and {MIN_EARLIER + 1} to tell a jump" * (trend.compared <= MIN_EARLIER)
        yield "why", f"It takes {MIN_FLIGHTS} flights with levels{since} to tell a drift{jump}."
    for flag in trend.earlier_flags:
        yield "earlier", f"{flag_in_words(trend, flag)} Maintenance followed."
    one_a_flight = {jump.first: jump for jump in reversed(trend.passed_jumps)}
    for flag in list(one_a_flight.values())[:_MAX_PASSED]:
        yield "earlier", f"{flag_in_words(trend, flag)} It has since gone back."
    for note in trend.notes:
        yield "note", note
    count = len(trend.entries)
    yield "order", f"{count} flight{'s' * (count != 1)}: {trend.order}."
    yield "baseline", f"{trend.changes.baseline.capitalize()}."


def start_in_words(entry: Entry) -> str:
    # A file's name does not say in which time zone it was written.
    zone = "" if entry.clock == "name" else " UTC"
    return moment_in_words(entry.start, zone) if entry.start else ""


def columns(trend: Trend) -> Iterator[TrendColumn]:
    """The numbers of a table, leaving out what no flight has."""

    def flagged(quantity: str, motor: int | None = None) -> range:
        firsts = [
            flag.first
            for flag in trend.flags
            if flag.quantity == quantity and motor in (None, *flag.motors)
        ]
        return range(min(firsts, default=len(trend.entries)), len(trend.entries))

    if any(entry.levels.vibration for entry in trend.entries):
        cells = [_cell(times, ".2f") for times in trend.changes.vibration]
        yield TrendColumn("vibration", "×", cells, flagged("vibration"))
    for rotor, series in enumerate(trend.changes.imbalance.T):
        cells = [_cell(times, ".1f") for times in series]
        yield TrendColumn("imbalance ×", f"M{rotor + 1}", cells, flagged("imbalance", rotor))
    for quantity, changes in trend.changes.motors.items():
        group = f"{quantity} {unit_of(quantity)}"
        yield TrendColumn(group, "all", [_cell(change, "+z.0f") for change in changes.together])
        for motor, series in enumerate(changes.apart.T if changes.apart.shape[1] > 1 else ()):
            cells = [_cell(change, "+z.0f") for change in series]
            yield TrendColumn(group, f"M{motor + 1}", cells, flagged(quantity, motor))


def _cell(value: float, form: str) -> str:
    text = NO_LEVEL if math.isnan(value) else format(value, form)
    return "0" if text == "+0" else text
