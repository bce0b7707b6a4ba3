"""Which charts a flight gets, from its signals and the detectors' traces."""

from collections.abc import Container, Iterator, Mapping, Sequence
from enum import StrEnum

import numpy as np

from rotorwatch.detectors.orders.traces import AMPLITUDE_RATIOS, SPEEDS_HZ
from rotorwatch.finding import Kind, actuator_in_words
from rotorwatch.flight import ACCEL, GYRO, MOTORS, PLANE_OUTPUTS, RPM, Flight, Floats, Signal
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.html.charts import Chart, Curve, Lane, Style, curve_of, level
from rotorwatch.report.html.crash_chart import attitude_lanes, crash_lanes, height_line
from rotorwatch.report.html.spectrogram import RANGE_DB, SLOWEST_HZ, spectrogram
from rotorwatch.statement import FROM_THE_ESCS

Signals = Mapping[str, Signal]

_MIN_RATIO = 0.25  # on the scale; slowing motors would stretch it
_BOUNDARY_S = 2.0
_TIMES_HEALTHY = "times healthy"
_NOT_JUDGED = "not judged"


class Title(StrEnum):
    """Of the charts that a time may link to."""

    CRASH = "What happened"
    VIBRATION = "Vibration"
    SPECTROGRAM = "Spectrogram"
    ROTORS = "Each rotor's vibration"
    COMMANDS = "Motor commands"
    SURFACES = "Engine and control surfaces"
    SPEEDS = "Motor speeds"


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
    signals, has_crashed = flight.signals, any(finding.crash for finding in result.findings)
    in_crash_chart = crash_lanes(signals, result.findings) if has_crashed else []
    charts = [Chart(Title.CRASH, "", in_crash_chart)] if in_crash_chart else []
    charts += [chart for chart in main.values() if chart]
    charts += [*_imbalance(result), *_balance(signals, result), *_speeds(signals, result)]
    charts += [
        *_detector_outputs(result),
        *_context(signals, {lane.label for lane in in_crash_chart}),
    ]
    return charts, [sentence for sentence, chart in main.items() if chart is None]


def _suspect_names(result: Result) -> Sequence[str]:
    return [name for suspect in result.suspects for name in suspect.actuators]


def _vibration(traces: Signals) -> Chart | None:
    if methods := [name for name in ("vibration", "vibe") if traces.get(f"{name}.times_healthy")]:
        method = max(methods, key=lambda name: traces[f"{name}.of_yellow"].values.max())
        times = traces[f"{method}.times_healthy"]
        lines = [
            curve_of(times),
            _boundary("yellow boundary", times, traces[f"{method}.of_yellow"], "faulty"),
            _boundary("red boundary", times, traces[f"{method}.of_red"], "failure"),
        ]
        caption = "Against this aircraft's own boundaries. Only a level that lasts is an alarm."
        return _against_healthy(Title.VIBRATION, [Lane(lines)], caption)
    if own := traces.get("rules.vibration"):
        limit = traces["rules.vibration_limit"].values[0]
        lines = [curve_of(own), level("autopilot's limit", limit, own.time_s, "faulty")]
        caption = "Against the autopilot's general limit. A profile gives far closer boundaries."
        return Chart(Title.VIBRATION, "m/s²", [Lane(lines)], caption, (0,), blank=_NOT_JUDGED)
    return None


def _boundary(name: str, times: Signal, share: Signal, style: Style) -> Curve:
    """A boundary weights the axes differently from the level, so it moves on this scale."""
    place = times.values / np.interp(times.time_s, share.time_s, share.values)
    starts = np.flatnonzero(np.diff(times.time_s // _BOUNDARY_S)) + 1
    usual = np.concatenate([np.full(len(p), np.median(p)) for p in np.split(place, starts)])
    return Curve(name, times.time_s, np.where((usual > 1) & (usual < 1000), usual, np.nan), style)


def _against_healthy(title: str, lanes: Sequence[Lane], caption: str) -> Chart:
    return Chart(title, _TIMES_HEALTHY, lanes, caption, (0.5, 2), _MIN_RATIO, blank=_NOT_JUDGED)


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
    return Chart(Title.SPECTROGRAM, "Hz", [Lane(lines)], caption, image=image)


def _rotor_speeds(signals: Signals, result: Result, rate_hz: float) -> Iterator[Curve]:
    """The speeds that `orders` tracked, or else the logged RPM with any pole-count error."""
    is_tracked = SPEEDS_HZ[MOTORS[0]] in result.traces
    for motor, rpm in zip(MOTORS, RPM, strict=True):
        if speed := result.traces.get(SPEEDS_HZ[motor]) if is_tracked else signals.get(rpm):
            cycles = speed.values / (rate_hz if is_tracked else 60 * rate_hz)
            aliased_hz = np.abs(cycles - cycles.round()) * rate_hz
            if motor in _suspect_names(result):
                yield Curve("a suspect's speed", speed.time_s, aliased_hz, "bad-rotor")
            elif speed.values.any():
                yield Curve("a rotor's speed", speed.time_s, aliased_hz, "rotor")


def _imbalance(result: Result) -> Iterator[Chart]:
    lanes = [
        _actuator_lane(motor, result, curve_of(trace))
        for motor, name in AMPLITUDE_RATIOS.items()
        if (trace := result.traces.get(name))
    ]
    if lanes:
        caption = (
            "What shakes the frame with each turn of that rotor, over the last 10 s. A far "
            "stronger line hides the others."
        )
        yield _against_healthy(Title.ROTORS, lanes, caption)


def _actuator_lane(name: str, result: Result, line: Curve) -> Lane:
    airframe = result.info.airframe
    stressed = ("engine" if name == "throttle" else name) in _suspect_names(result)
    place = airframe.position_of(name) if airframe else None
    label = ", ".join(filter(None, (actuator_in_words(name), place)))
    label += " (suspect)" if stressed else ""
    return Lane([line], label, stressed)


def _commands(signals: Signals, result: Result) -> Chart | None:
    motors = [name for name in MOTORS if name in signals]
    names = motors or [name for name in PLANE_OUTPUTS if name in signals]
    lanes = [_actuator_lane(name, result, curve_of(signals[name], scale=100)) for name in names]
    if motors:
        return Chart(Title.COMMANDS, "%", lanes, "At 100% a motor has nothing left to give.")
    return Chart(Title.SURFACES, "%", lanes) if lanes else None


def _balance(signals: Signals, result: Result) -> Iterator[Chart]:
    motors = [name for name in MOTORS if name in signals]
    # After an impact the commands are erratic whatever the cause, and would mislead here.
    impacts_s = [f.time_s for f in result.findings if f.suspect.kind is Kind.IMPACT]
    each = [signals[name].between(-np.inf, min(impacts_s, default=np.inf)) for name in motors]
    if len(each) < 2 or not all(each):
        return
    first = each[0]
    commands = np.array([np.interp(first.time_s, s.time_s, s.values) for s in each])
    excess = 100 * (commands - commands.mean(axis=0))
    lanes = [
        _actuator_lane(name, result, Curve("", first.time_s, _smoothed(first.time_s, row), "area"))
        for name, row in zip(motors, excess, strict=True)
    ]
    caption = (
        "Each command less the mean of all, averaged over a second. A weak motor is asked for "
        "more; so is one under a load."
    )
    yield Chart("Motor balance", "%", lanes, caption, (-2, 2))


def _smoothed(time_s: Floats, values: Floats) -> Floats:
    first, last = (np.searchsorted(time_s, time_s + half_s) for half_s in (-0.5, 0.5))
    sums = np.append(0, values.cumsum())
    return (sums[last] - sums[first]) / (last - first)


def _speeds(signals: Signals, result: Result) -> Iterator[Chart]:
    """Drawn only if an alarm is based on ESC telemetry."""
    if any(finding.code in FROM_THE_ESCS for finding in result.findings):
        logged = [(motor, signals.get(rpm)) for motor, rpm in zip(MOTORS, RPM, strict=True)]
        lanes = [_actuator_lane(motor, result, curve_of(speed)) for motor, speed in logged if speed]
        yield from [Chart(Title.SPEEDS, "RPM", lanes, "As the ESCs report them.")] if lanes else []


def _detector_outputs(result: Result) -> Iterator[Chart]:
    traces, suspect_names = result.traces, _suspect_names(result)
    if (score := traces.get("anomaly.score")) and score.values.any():
        lines = [_where_judged(score), level("threshold", 1, score.time_s, "faulty")]
        caption = "How far the aircraft moves otherwise than its commands explain."
        title, unit = "Unexplained motion", "times the threshold"
        yield Chart(title, unit, [Lane(lines)], caption, (0, 1.5), blank=_NOT_JUDGED)
    if (probability := traces.get("cascade.fault_probability")) and probability.values.any():
        lanes = [Lane([_where_judged(probability, "area", 100)])]
        caption = "A second opinion, which is not asked for all the time."
        yield Chart("Chance of a fault", "%", lanes, caption, (0, 100), blank=_NOT_JUDGED)
    if entropy := traces.get("ensemble.entropy"):
        lanes = [
            Lane([curve_of(trace, "", "area", 100)], actuator_in_words(name), name in suspect_names)
            for name in ("healthy", *MOTORS)
            if (trace := traces.get(f"ensemble.{name}"))
        ]
        caption = "The chance that all is well, or that this motor's propeller is damaged."
        yield Chart("Which propeller", "%", lanes, caption, (0, 100), blank=_NOT_JUDGED)
        threshold = traces["ensemble.threshold"]
        sure = entropy.values < threshold.values
        lines = [
            curve_of(entropy),
            Curve("counted", entropy.time_s[sure], entropy.values[sure], "dots"),
            curve_of(threshold, "too unsure above", "faulty"),
        ]
        caption = (
            f"Those chances were sure enough to count at {sure.sum()} of {len(sure)} moments. At "
            "any other they say nothing, which does not mean normal."
        )
        title = "Uncertainty of those chances"
        yield Chart(title, "nats", [Lane(lines)], caption, (0,), blank=_NOT_JUDGED)


def _where_judged(trace: Signal, style: Style = "main", scale: float = 1.0) -> Curve:
    """These traces are exactly zero where there was nothing to judge."""
    return Curve("", trace.time_s, np.where(trace.values == 0, np.nan, scale * trace.values), style)


def _context(signals: Signals, in_crash_chart: Container[str]) -> Iterator[Chart]:
    """Leaves out the lanes that the crash chart already shows."""
    attitude = list(attitude_lanes(signals))
    if lanes := [lane for lane in attitude if lane.label not in in_crash_chart]:
        yield Chart("Attitude", "°", lanes)
    if (height := height_line(signals)) and "height" not in in_crash_chart:
        yield Chart("Height above the start", "m", [Lane([height])], include=(0, 1))
    if (
        (battery := signals.get("battery_v"))
        and battery.values.any()
        and "battery" not in in_crash_chart
    ):
        yield Chart("Battery", "V", [Lane([curve_of(battery)])])
    if not attitude:
        raw = [
            Lane([curve_of(signals[name])], axis)
            for axis, name in zip("xyz", ACCEL, strict=True)
            if name in signals
        ]
        yield from [Chart("Acceleration", "m/s²", raw)] if raw else []
