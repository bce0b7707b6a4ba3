"""Gives each row its time, from time stamps as loggers really write them.

Rows are never reordered: they were sampled in order even where their stamps say otherwise.
"""

from itertools import pairwise

import numpy as np

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import Floats
from rotorwatch.logs.options import MAX_RATE_HZ, TIME_UNITS, ReadOptions
from rotorwatch.logs.table.cells import TIME_OF_DAY
from rotorwatch.logs.table.columns import Column, Mask, Table
from rotorwatch.logs.table.headings import HOST_TIME, TIME

COUNTER_WRAPS = (2.0**16, 2.0**32)
_TIME_OF_DAY_WRAPS_S = (3600.0, 12 * 3600.0, 24 * 3600.0)
RESTART_GAP_S = 1.0

# The steps at which a unit gives a usual rate (5 Hz to 2 kHz or so) and no other unit does.
_USUAL_STEPS = {"s": (1e-5, 0.21), "ms": (0.45, 110), "us": (450, 210e3), "ns": (900e3, 210e6)}
_UNIX_TIME = {"s": 1e9, "ms": 1e12, "us": 1e15, "ns": 1e18}
_GAP_PERIODS = 25
_ALWAYS_A_GAP_S = 0.25
_JUMP_PERIODS = 100
_CORRUPT_RUN_ROWS = 3
_STEADY_SPREAD = 0.1
_SMOOTHING_S = 2.0
_RATE_TOLERANCE = 0.05


def row_times(table: Table, options: ReadOptions, *, trusted: bool) -> Floats:
    """In seconds; NaN for a row with none. Takes the columns of time out of the table."""
    clocks = [table.columns.pop(name) for name in (TIME, HOST_TIME) if name in table.columns]
    if table.rows < 2:
        raise RotorwatchError("has only one row of samples")
    problem = RotorwatchError("has no time column; give its rows a second with --rate HZ")
    for column in clocks:
        notes: list[str] = []
        try:
            time_s = _in_seconds(column, options.time_unit, notes)
            if not _needs_no_mending(time_s, column, table, trusted):
                time_s = steady(time_s, notes)
        except RotorwatchError as error:
            problem = error
            continue
        if options.rate_hz:
            rate_hz = 1 / period_of(time_s)
            if abs(rate_hz / options.rate_hz - 1) > _RATE_TOLERANCE:
                notes.append(f"Its own time stamps, at {rate_hz:.4g} Hz, were used, not --rate.")
        table.notes += notes
        row_s = np.full(table.rows, np.nan)
        row_s[column.filled] = time_s
        return row_s
    if options.rate_hz is None:
        raise problem
    table.notes.append(f"Time was counted at {options.rate_hz:g} Hz, as given by --rate.")
    return np.arange(table.rows) / options.rate_hz


def _in_seconds(column: Column, unit: str | None, notes: list[str]) -> Floats:
    if len(column.values) < max(2, len(column.filled) / 2):
        raise RotorwatchError("has no time in most rows; give its rows a second with --rate HZ")
    of_day = column.notation == TIME_OF_DAY
    stamps = unwrap(column.values, _TIME_OF_DAY_WRAPS_S if of_day else COUNTER_WRAPS, notes)
    unit = "s" if of_day else unit or column.unit or likely_unit(stamps, notes)
    if missing := len(column.filled) - len(stamps):
        notes.append(f"Rows left out for having no time: {missing}.")
    if unit == "s":
        return stamps
    # Whole counts subtract exactly, so a large offset costs no precision.
    return (stamps - stamps[len(stamps) // 2]) / round(1 / TIME_UNITS[unit])


def _needs_no_mending(time_s: Floats, clock: Column, table: Table, trusted: bool) -> bool:
    """Where signals take turns, the rows are uneven by design and several may share a time."""
    own_s = (time_s[column.filled[clock.filled]] for column in table.columns.values())
    return (trusted or table.is_sparse) and all((s[1:] > s[:-1]).all() for s in own_s)


def unwrap(stamps: Floats, wraps: tuple[float, ...], notes: list[str]) -> Floats:
    """Carry on past the overflow of a counter, or past midnight."""
    back = np.flatnonzero(stamps[1:] < stamps[:-1])
    # One garbled stamp steps back too, but its neighbours on either side are in order.
    outer = stamps[np.maximum(back - 1, 0)], stamps[np.minimum(back + 2, len(stamps) - 1)]
    back = back[(stamps[back + 1] < outer[0]) & (outer[1] < stamps[back])]
    for wrap in wraps:
        step = stamps[back + 1] - stamps[back] + wrap
        wrapped = back[(step >= 0) & (step < wrap / 20)]
        if len(wrapped):
            turns = np.zeros(len(stamps))
            turns[wrapped + 1] = wrap
            stamps = stamps + turns.cumsum()
            notes.append(f"The clock wraps round at {wrap:.0f}, and was carried on.")
    return stamps


def period_of(stamps: Floats) -> float:
    """The usual step, over runs long enough to span jitter and stamps that repeat."""
    for run in (min(64, len(stamps) // 8), len(stamps) // 8, len(stamps) - 1):
        steps = np.diff(stamps[:: max(run, 1)])
        if (steps > 0).mean() > 0.8:
            usual = steps[np.abs(steps / np.median(steps) - 1) <= 1]
            return float(usual.mean()) / max(run, 1)
    raise RotorwatchError(
        "has a time column that does not run forward; put the rows in the order of recording, "
        "or give --rate HZ if they are"
    )


def likely_unit(stamps: Floats, notes: list[str]) -> str:
    step, middle = period_of(stamps), np.median(stamps)
    # Microseconds since power-up pass through the seconds of Unix time, so those prove nothing.
    units = [unit for unit, epoch in _UNIX_TIME.items() if 1.2 < middle / epoch < 4 and unit != "s"]
    units += [unit for unit, (low, high) in _USUAL_STEPS.items() if low <= step <= high]
    if not units:
        raise RotorwatchError(
            f"has time stamps {step:.4g} apart, in no stated unit; give --time-unit s, ms, us or ns"
        )
    notes.append(
        f"Time states no unit and was taken as {units[0]}, which gives "
        f"{1 / (step * TIME_UNITS[units[0]]):.4g} Hz (--time-unit overrides)."
    )
    return units[0]


def steady(time_s: Floats, notes: list[str]) -> Floats:
    """Sound stamps are kept as they are; the rest are mended, and real gaps stay gaps."""
    period_s = period_of(time_s)
    if period_s < 1 / MAX_RATE_HZ:
        raise RotorwatchError(f"has over {MAX_RATE_HZ:g} rows a second; check --time-unit")
    time_s = _without_jumps(time_s, period_s, notes)
    steps = np.diff(time_s)
    # An odd stride, so that stamps which alternate are both seen.
    low, usual, high = np.percentile(steps[:: 1 + len(steps) // 50_000 | 1], (10, 50, 75))
    disordered = int((steps <= 0).sum())
    del steps
    if usual <= 0 or high - low > 2 * _STEADY_SPREAD * usual:
        time_s, share = _smoothed(time_s, period_s), disordered / (len(time_s) - 1)
        notes.append(
            f"The time stamps are uneven ({share:.0%} repeat or step back); the "
            f"rows keep their order on a steady clock of about {1 / period_s:.4g} Hz."
        )
    elif disordered:
        time_s = _put_in_order(time_s, period_s)
        notes.append(f"Time stamps that repeated or stepped back, and were mended: {disordered}.")
    steps = np.diff(time_s)
    gaps = steps[steps > _GAP_PERIODS * period_s]
    if len(gaps):
        notes.append(
            f"Gaps: {len(gaps)}, {gaps.sum():.2f} s in all, the longest {gaps.max():.2f} s."
        )
    return time_s


def _stamp_step(steps: Floats) -> float:
    """How far the stamps commonly move when they move, which is far if rows come in bursts."""
    forward = steps[steps > 0]
    return float(np.percentile(forward, 95, method="lower")) if len(forward) else 0.0


def _without_jumps(time_s: Floats, period_s: float, notes: list[str]) -> Floats:
    """Replace corrupt stamps, and carry on where the clock starts again."""
    steps = np.diff(time_s)
    if max(steps.max(), -steps.min()) <= _JUMP_PERIODS * period_s:
        return time_s
    jump_s = max(_JUMP_PERIODS * period_s, 3 * _stamp_step(steps))
    edges = np.concatenate(([0], np.flatnonzero(np.abs(steps) > jump_s) + 1, [len(time_s)]))
    lengths = np.diff(edges)
    sound = np.repeat(lengths > _CORRUPT_RUN_ROWS, lengths)
    if not sound.any():
        return time_s
    # A few rows between two real gaps are still in order with the rows around them.
    rows, lone = np.flatnonzero(sound), np.flatnonzero(~sound)
    after = rows.searchsorted(lone).clip(1, len(rows) - 1)
    sound[lone] = (time_s[rows[after - 1]] < time_s[lone]) & (time_s[lone] < time_s[rows[after]])
    kept_s = time_s[sound]
    steps = np.diff(kept_s)
    restarts = steps < -jump_s
    if restarts.any():
        kept_s[1:] += np.where(restarts, RESTART_GAP_S - steps, 0).cumsum()
        notes.append(
            f"The clock starts again {restarts.sum()} times; each pause, whose length is not "
            f"known, counts as {RESTART_GAP_S:g} s."
        )
    if sound.all():
        return kept_s
    notes.append(f"Corrupt time stamps that were replaced: {(~sound).sum()}.")
    return _filled_in(sound, kept_s)


def _filled_in(known: Mask, stamps: Floats) -> Floats:
    """A stamp for every row, from the stamps of the `known` ones."""
    rows = np.flatnonzero(known).astype(float)
    return _line_through(rows, stamps, len(known), period_of(stamps) / period_of(rows))


def _line_through(rows: Floats, values: Floats, count: int, outer_slope: float) -> Floats:
    """Joins the values at `rows`, and runs on beyond them at `outer_slope` a row."""
    reach = count * outer_slope
    return np.interp(
        np.arange(count),
        np.concatenate(([rows[0] - count], rows, [rows[-1] + count])),
        np.concatenate(([values[0] - reach], values, [values[-1] + reach])),
    )


def _put_in_order(time_s: Floats, period_s: float) -> Floats:
    """Move as few stamps as it takes: each out of order goes between its sound neighbours."""
    sound = np.ones(len(time_s), bool)
    sound[1:] = time_s[1:] > np.maximum.accumulate(time_s)[:-1]
    sound[:-1] &= time_s[:-1] <= np.minimum.accumulate(time_s[::-1])[::-1][1:]
    return _filled_in(sound, time_s[sound]) if sound.mean() >= 0.5 else _smoothed(time_s, period_s)


def _smoothed(time_s: Floats, period_s: float) -> Floats:
    """Between gaps, a line through the stamps' means over a few seconds each."""
    steps = np.diff(time_s)
    burst_s = _stamp_step(steps)
    gap_s = max(min(_GAP_PERIODS * period_s, _ALWAYS_A_GAP_S), 2.5 * burst_s)
    span = max(16, round(max(_SMOOTHING_S, 4 * burst_s) / period_s))
    breaks: list[int] = (np.flatnonzero(steps > gap_s) + 1).tolist()
    del steps
    # Lateness, which stays up after lost rows and falls back after rows that were only held up.
    late_s = time_s - period_s * np.arange(len(time_s))
    lost = [
        row
        for row in breaks
        if late_s[row : row + span].min() - late_s[max(0, row - span) : row].min() > gap_s / 2
    ]
    for first, stop in pairwise([0, *lost, len(time_s)]):
        edges = np.linspace(0, stop - first, max(1, (stop - first) // span) + 1).astype(int)
        means = np.add.reduceat(late_s[first:stop], edges[:-1]) / np.diff(edges)
        middles = (edges[1:] + edges[:-1]) / 2
        drift = (means[-1] - means[0]) / max(1, middles[-1] - middles[0])
        late_s[first:stop] = _line_through(middles, means, stop - first, drift)
    # However the lateness falls, each row stays at least a tenth of a period after the last.
    ramp_s = np.arange(len(time_s)) * (period_s / 10)
    late_s += 9 * ramp_s
    return np.maximum.accumulate(late_s, out=late_s) + ramp_s
