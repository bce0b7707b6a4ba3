"""Boundaries from healthy flights alone, by the board's own learning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.vibration.detector import DecisionFeed, Step, told_rises
from rotorwatch.detectors.vibration.section import Extras, Gyro
from rotorwatch.detectors.vibration.sources import gyro_to_learn, with_range
from rotorwatch.detectors.vibration.throttle import CLOSED, ThrottleCurve
from rotorwatch.detectors.vibration.units import times
from rotorwatch.errors import CannotCalibrate, NotHealthy
from rotorwatch.flight import Flight
from rotorwatch.imu_filters import changed_filter
from rwboard import learning
from rwboard.block import BLOCKS_PER_S, CODES_PER_DOUBLING
from rwboard.boundaries import FAULTY, Boundaries, Line
from rwboard.decision import Decision
from rwboard.hum import DEAF, QUIET_GYRO_LEVEL

_REFUSALS = {
    learning.NEVER_AIRBORNE: "never airborne: nothing in the IMU shows turning rotors",
    learning.TOO_SHORT: (
        f"too short: it needs {learning.MIN_AIRBORNE_S} s in the air, and a minute is better"
    ),
    learning.CLIPPED_BEYOND_USE: (
        "clipped beyond use: the sensor hits the end of its range, or reads a lasting 3 g, in over "
        "a fifth of the flight; set a wider range, or mount it nearer the centre"
    ),
    learning.UNEVEN: (
        "not one steady healthy level: vibration stays at over 3 times its usual level for a "
        "while; something broke on the way, or most of the recording is idling on the ground"
    ),
    learning.DEAD_AXIS: "an axis of the gyro never moves",
}
_RAISE_CODES = 8


class Sensor(NamedTuple):
    rate_hz: int
    gyro_alone: Gyro | None
    filters: str | None


@dataclass(frozen=True)
class FlightSteps:
    """One flight's steps."""

    rate_hz: int
    has_gyro: bool
    gyro_alone: Gyro | None
    filters: str | None
    steps: list[Step]

    @property
    def sensor(self) -> Sensor:
        return Sensor(self.rate_hz, self.gyro_alone, self.filters)

    def own_curve(self) -> ThrottleCurve | None:
        flown = [s for s in self.steps if s.block and s.told_airborne and all(s.block[:3])]
        rows = np.array([(s.throttle, *(s.block or ())[:6]) for s in flown]).reshape(-1, 7)
        return ThrottleCurve.learn(rows[:, 0], rows[:, 1:], BLOCKS_PER_S)

    def at_like_throttle(self, curve: ThrottleCurve | None) -> "FlightSteps":
        rises = told_rises(curve, np.array([step.throttle for step in self.steps]))
        pairs = zip(self.steps, rises, strict=True)
        return replace(self, steps=[step._replace(told_rise=rise) for step, rise in pairs])


def record(flight: Flight, like: Sensor | None = None) -> FlightSteps:
    """`like` is the sensor of the profile being made; a flight with another is refused."""
    setup = Setup(with_range(flight).info, flight.rates_hz)
    rate_hz, gyro_alone, filters = like or (None, gyro_to_learn(setup), None)
    steps = DecisionFeed(setup, Extras(gyro_alone=gyro_alone))
    source = steps.source
    if rate_hz and abs(source.rate_hz - rate_hz) * 10 > rate_hz:
        raise CannotCalibrate(f"the flights differ in rate: {rate_hz} and {source.rate_hz} Hz")
    if source.gyro_alone != gyro_alone:
        raise CannotCalibrate("one flight logs its gyro before the filters, and another after")
    if change := changed_filter(filters, source.filters):
        raise CannotCalibrate(f"the flights differ in the IMU's filters: {change}")
    rate_hz = rate_hz or source.rate_hz
    source.use_rate(rate_hz)
    recorded = [step for chunk in flight.chunks() for step in steps.update(chunk)]
    # A sketch with no gyro may still print its columns, as zeros.
    has_gyro = any(step.block and any(step.block[3:6]) for step in recorded)
    return FlightSteps(rate_hz, has_gyro, gyro_alone, filters or source.filters, recorded)


def learn(recording: FlightSteps, has_gyro: bool) -> Boundaries:
    """At the flight's usual throttle, where it is known."""
    # The aircraft that are judged by their gyro flip, and dive through their own wash.
    learner = learning.BoundaryLearner(
        recording.rate_hz, has_gyro, patient=bool(recording.gyro_alone)
    )
    curve = recording.own_curve()
    for step in recording.at_like_throttle(curve).steps:
        is_gliding = curve and step.told_airborne and step.throttle <= CLOSED
        if step.block is not None and not is_gliding:
            learner.add(step.block, step.told_airborne, step.told_rise)
    try:
        boundaries = learner.finish()
    except learning.Refusal as refusal:
        raise CannotCalibrate(_REFUSALS[refusal.args[0]]) from refusal
    if recording.gyro_alone:
        # A racer often closes its throttle in the air, and its idling rotors have not stopped.
        flying = sum(boundaries.healthy[3:]) // 3
        boundaries.hum = DEAF, max(0, min(flying, QUIET_GYRO_LEVEL) - CODES_PER_DOUBLING)
    return boundaries


def extend(old: Boundaries, new: Boundaries, accept_rougher: bool) -> Boundaries:
    """Boundaries that clear both. The smoother centre stays, so small steps cannot add up."""
    rougher = learning.roughness(old, new)
    smooth, rough = (old, new) if rougher > 0 else (new, old)
    if learning.is_much_rougher(old, new) and not accept_rougher:
        raise NotHealthy(
            f"it is much rougher than the other flights ({times(rougher):.1f} times), as a "
            "damaged propeller would be"
        )
    for line in old.lines:
        twins = [t for t in new.lines if (t.state, t.weights) == (line.state, line.weights)]
        if line.estimated and twins:
            twin = min(twins, key=lambda twin: abs(twin.hold_blocks - line.hold_blocks))
            line.limit = max(line.limit, twin.limit)
    flown_s = smooth.flown_s + rough.flown_s
    return Boundaries(old.rate_hz, old.up_axis, smooth.healthy, old.lines, flown_s, smooth.hum)


def clear(boundaries: Boundaries, recordings: Sequence[FlightSteps]) -> None:
    """Move out each yellow line that a healthy flight would still trip, and its red with it."""
    for line in boundaries.lines:
        while line.state == FAULTY and any(_trips(boundaries, line, r) for r in recordings):
            for twin in boundaries.lines:
                if twin is line or (twin.estimated and twin.weights == line.weights):
                    twin.limit += _RAISE_CODES


def _trips(boundaries: Boundaries, line: Line, recording: FlightSteps) -> bool:
    healthy, hum = boundaries.healthy, boundaries.hum
    decision = Decision(Boundaries(boundaries.rate_hz, 2, healthy, [line], 0, hum))
    return any(
        block is not None and decision.step(block, told_airborne, told_rise) == FAULTY
        for _, block, told_airborne, _, told_rise in recording.steps
    )
