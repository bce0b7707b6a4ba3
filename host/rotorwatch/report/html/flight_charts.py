"""Which charts a flight gets, from its signals and the detectors' traces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rotorwatch.detectors.orders.traces import SPEEDS_HZ, TIMES
from rotorwatch.finding import Kind, actuator_in_words
from rotorwatch.flight import ACCEL, GYRO, MOTORS, PLANE_OUTPUTS, RPM, Flight, Floats, Signal
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.html.charts import Chart, Lane, Line, Style, level
from rotorwatch.report.html.spectrogram import RANGE_DB, SLOWEST_HZ, spectrogram

Signals = Mapping[str, Signal]

_LOWEST_SHARE = 1 / 16  # of the yellow boundary; stopped motors would stretch the scale


def flight_charts(flight: Flight, result: Result) -> tuple[list[Chart], list[str]]:
    """The charts, and a sentence for each main one that this log cannot give."""
    main = {
        "No vibration level is drawn: that needs a profile, or the autopilot's own measure.": (
            _vibration(result.traces)
        ),
        f"No spectrogram is drawn: that needs an IMU logged at {SLOWEST_HZ:g} Hz.": (
            _spectrum(flight, result)
        ),
        "No motor commands are drawn: the log has none.": _commands(flight.signals, result),
    }
    charts = [chart for chart in main.values() if chart]
    charts += [*_imbalance(result), *_balance(flight.signals, result)]
    charts += [*_opinions(result), *_context(flight.signals)]
    return charts, [sentence for sentence, chart in main.items() if chart is None]


def _line(name: str, signal: Signal, style: Style = "main", scale: float = 1.0) -> Line:
    return Line(name, signal.time_s, signal.values * scale, style)


def _accused(result: Result) -> Sequence[str]:
    return [name for suspect in result.suspects for name in suspect.accused]


def _vibration(traces: Signals) -> Chart | None:
    if methods := [name for name in ("vibration", "vibe") if traces.get(f"{name}.of_yellow")]:
        method = max(methods, key=lambda name: traces[f"{name}.of_yellow"].values.max())
        of_yellow = traces[f"{method}.of_yellow"]
        time_s, of_red = of_yellow.time_s, traces[f"{method}.of_red"].values
        shown = np.maximum(of_yellow.values, _LOWEST_SHARE)
        lines = [Line("vibration", time_s, shown), level("yellow: fly home", 1, time_s, "faulty")]
        # The boundaries need not be parallel, so on yellow's scale the red one may move.
        red = of_yellow.values / of_red
        if (known := (red > _LOWEST_SHARE) & (red < 1000)).any():
            lines.append(Line("red: land now", time_s[known], red[known], "failure", True))
        caption = "Against this aircraft's own boundaries. Only a level that lasts is an alarm."
        return Chart("Vibration", "× yellow", [Lane(lines)], caption, (0.5, 2), log=True)
    if own := traces.get("rules.vibration"):
        limit = traces["rules.vibration_limit"].values[0]
        lines = [_line("vibration", own), level("autopilot's limit", limit, own.time_s, "faulty")]
        caption = "Against the autopilot's general limit. A profile gives far closer boundaries."
        return Chart("Vibration", "m/s²", [Lane(lines)], caption, (0,))
    return None


def _spectrum(flight: Flight, result: Result) -> Chart | None:
    # Betaflight logs its accelerometer smoothed, so the rotors show only in the gyro.
    by_gyro = flight.info.autopilot == "betaflight" or not flight.signals.keys() & ACCEL
    sensor, axes = ("gyro", GYRO) if by_gyro else ("accelerometer", ACCEL)
    logged = [flight.signals[name] for name in axes if name in flight.signals]
    if not (image := spectrogram(logged)):
        return None
    caption = (
        f"Of the {sensor}: brighter is stronger, over {RANGE_DB} dB. A damaged propeller shows as "
        "a bright line that follows its motor's speed."
    )
    lines = list(_rotor_speeds(flight.signals, result, rate_hz=2 * (image.y[1] - image.y[0])))
    if lines:
        caption += " A speed above half the sample rate is drawn where it aliases to."
    return Chart("Spectrogram", "Hz", [Lane(lines)], caption, image=image)


def _rotor_speeds(signals: Signals, result: Result, rate_hz: float) -> Iterator[Line]:
    """As the `orders` method followed them; or else as logged, with any error in the poles."""
    is_followed = SPEEDS_HZ[MOTORS[0]] in result.traces
    for motor, rpm in zip(MOTORS, RPM, strict=True):
        if speed := result.traces.get(SPEEDS_HZ[motor]) if is_followed else signals.get(rpm):
            cycles = speed.values / (rate_hz if is_followed else 60 * rate_hz)
            aliased_hz = np.abs(cycles - cycles.round()) * rate_hz
            if motor in _accused(result):
                yield Line("a suspect's speed", speed.time_s, aliased_hz, "bad-rotor")
            elif speed.values.any():
                yield Line("a rotor's speed", speed.time_s, aliased_hz, "rotor")


def _imbalance(result: Result) -> Iterator[Chart]:
    lanes = [
        _actuator_lane(motor, result, Line(motor, trace.time_s, np.maximum(trace.values, 0.5)))
        for motor, name in TIMES.items()
        if (trace := result.traces.get(name))
    ]
    if lanes:
        caption = (
            "Method orders: what shakes the frame with each turn of that rotor, over the last "
            "10 s. A far stronger line hides the others."
        )
        yield Chart("Each rotor's vibration", "× healthy", lanes, caption, (0.5, 2), log=True)


def _actuator_lane(name: str, result: Result, line: Line) -> Lane:
    airframe = result.info.airframe
    stressed = ("engine" if name == "throttle" else name) in _accused(result)
    place = airframe.position_of(name) if airframe else None
    label = ", ".join(filter(None, (actuator_in_words(name), place)))
    label += " (suspect)" if stressed else ""
    return Lane([replace(line, name=label)], label, stressed)


def _commands(signals: Signals, result: Result) -> Chart | None:
    motors = [name for name in MOTORS if name in signals]
    names = motors or [name for name in PLANE_OUTPUTS if name in signals]
    lanes = [_actuator_lane(name, result, _line(name, signals[name], scale=100)) for name in names]
    if motors:
        return Chart("Motor commands", "%", lanes, "At 100% a motor has nothing left to give.")
    return Chart("Engine and control surfaces", "%", lanes) if lanes else None


def _balance(signals: Signals, result: Result) -> Iterator[Chart]:
    motors = [name for name in MOTORS if name in signals]
    # A wreck's motors work oddly whatever brought it down, and would look guilty here.
    impacts_s = [f.time_s for f in result.findings if f.suspect.kind is Kind.IMPACT]
    each = [signals[name].between(-np.inf, min(impacts_s, default=np.inf)) for name in motors]
    if len(each) < 2 or not all(each):
        return
    first = each[0]
    commands = np.array([np.interp(first.time_s, s.time_s, s.values) for s in each])
    excess = 100 * (commands - commands.mean(axis=0))
    lanes = [
        _actuator_lane(name, result, Line(name, first.time_s, _smoothed(first.time_s, row), "area"))
        for name, row in zip(motors, excess, strict=True)
    ]
    caption = (
        "Each command less the mean of all, averaged over a second. A weak motor is asked for "
        "more; so is one under a load."
    )
    yield Chart("Motor balance", "points", lanes, caption, (-2, 2))


def _smoothed(time_s: Floats, values: Floats) -> Floats:
    first, last = (np.searchsorted(time_s, time_s + half_s) for half_s in (-0.5, 0.5))
    sums = np.append(0, values.cumsum())
    return (sums[last] - sums[first]) / (last - first)


def _opinions(result: Result) -> Iterator[Chart]:
    traces = result.traces
    if score := traces.get("anomaly.score"):
        lines = [_line("score", score), _line("threshold", traces["anomaly.threshold"], "faulty")]
        caption = "Method anomaly: how far the aircraft moves otherwise than its commands explain."
        yield Chart("Unexplained motion", "× threshold", [Lane(lines)], caption, (0, 1.5))
    if chance := traces.get("cascade.fault_probability"):
        lanes = [Lane([_line("", chance, "area", 100)])]
        caption = "Method cascade. Its network is asked only while the aircraft is out of balance."
        yield Chart("Chance of a fault", "%", lanes, caption, (0, 100))
    if entropy := traces.get("ensemble.entropy"):
        lanes = [
            Lane([_line(label, trace, "area", 100)], label, name in _accused(result))
            for name in ("healthy", *MOTORS)
            if (trace := traces.get(f"ensemble.{name}"))
            for label in [actuator_in_words(name)]
        ]
        caption = "Method ensemble: the chance that all is well, or that this propeller is damaged."
        yield Chart("The networks' prediction", "%", lanes, caption, (0, 100))
        threshold = traces["ensemble.threshold"]
        sure = entropy.values < threshold.values
        lines = [
            _line("uncertainty", entropy),
            Line("counted", entropy.time_s[sure], entropy.values[sure], "dots"),
            _line("abstains above", threshold, "faulty"),
        ]
        caption = (
            f"They were sure enough in {sure.sum()} of {len(sure)} windows. In any other they "
            "abstain, which does not mean normal."
        )
        yield Chart("The networks' uncertainty", "nats", [Lane(lines)], caption, (0,))


def _context(signals: Signals) -> Iterator[Chart]:
    lanes = []
    for axis in ("roll", "pitch"):
        if angle := signals.get(f"{axis}_rad"):
            asked = signals.get(f"{axis}_cmd_rad")
            behind = [_line("setpoint", asked, "faint", 180 / np.pi)] if asked else []
            lanes.append(Lane([*behind, _line(axis, angle, scale=180 / np.pi)], axis))
    if lanes:
        yield Chart("Attitude", "°", lanes, include=(-5, 5))
    if down := signals.get("down_m"):
        height = Line("", down.time_s, down.values[0] - down.values, "area")
        yield Chart("Height above the start", "m", [Lane([height])], include=(0, 1))
    if (battery := signals.get("battery_v")) and battery.values.any():
        yield Chart("Battery", "V", [Lane([_line("", battery)])])
    if not lanes:
        raw = [
            Lane([_line(axis, signals[name])], axis)
            for axis, name in zip("xyz", ACCEL, strict=True)
            if name in signals
        ]
        yield from [Chart("Acceleration", "m/s²", raw)] if raw else []
