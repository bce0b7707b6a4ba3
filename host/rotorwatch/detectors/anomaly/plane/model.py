"""A plane as the decision sees it: each node's residual, against the day's air and the profile."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType

import numpy as np

from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.plane.envelope import (
    LONGEST_REST_S,
    Braking,
    Envelope,
    OutputWatch,
    is_near_ground,
)
from rotorwatch.detectors.anomaly.plane.isolation import PlaneIsolator
from rotorwatch.detectors.anomaly.plane.terms import (
    SUDDEN_TESTS,
    TERMS,
    NodeModel,
    PlaneDynamics,
    Terms,
)
from rotorwatch.detectors.anomaly.residuals import Detection, Isolation, LikelihoodRatios, Residuals
from rotorwatch.detectors.anomaly.scales import Scale
from rotorwatch.detectors.signals.windows import Difference, Flags, Past, Streak, Ticks, ticks
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

_THRESHOLD = 5.0  # standard deviations: the variance is scaled to each node's own limit
_SMOOTH_S = 0.04
_SETTLE_S, _CAPTURE_S = 1.0, 10.0
_LONGEST_GAP_S, _GAP_ECHO_S = 0.03, 0.25
_UNSEEN_AIRSPEED = 2.0
_TIMING_MARGIN = 1.6
_LONGEST_OUTSIDE_S, _LONGEST_ON_RUNWAY_S = 5.0, 20.0  # unjudged, and still `normal`
_ROUGHNESS_S = 12.0
_SHAKING_TICKS = 50
_MIN_ALIKE = 0.7
_USUAL_ROUGHER = 1.5  # a threshold from calibration already allows for this much
# Each test's least threshold: in full deflections or full throttles for a node with a command of
# its own, and in g or radians for the others.
_FLOORS = {
    **dict.fromkeys(("aileron", "elevator", "rudder"), (0.09, 0.055, 0.055, 0.1, 0.1, 0.12)),
    "engine": (0.09, 0.09, 0.11, 0.11, 0.12, 0.15),
    "thrust": (np.inf, 0.05, 0.05, np.inf, 0.06, 0.06),
    "energy": (np.inf, np.inf, np.inf, np.inf, 0.06, 0.08),
    "side_force": (np.inf, 0.06, 0.06, np.inf, 0.08, 0.08),
    "bank": (np.inf, 0.25, 0.25, np.inf, 0.1, 0.1),
    "nose": (np.inf, 0.15, 0.15, np.inf, 0.08, 0.08),
}


@dataclass(frozen=True)
class WindowTest:
    """A scale, in ticks. A sudden one is held against a moving baseline, as in DSPOT."""

    scale: Scale
    window: int
    hold: int
    drift: int = 0  # the baseline's length
    gap: int = 0  # from its end to now

    @classmethod
    def at(
        cls, rate_hz: float, window_s: float, hold_s: float, drift_s: float = 0, gap_s: float = 0
    ) -> "WindowTest":
        window = ticks(window_s, rate_hz)
        # One bad sample stays in the window for fewer ticks than the hold.
        hold = max(ticks(hold_s, rate_hz), window + 2 if drift_s else 2)
        scale = Scale(window / rate_hz, (hold - 1) / rate_hz, steady=not drift_s)
        if not drift_s:
            return cls(scale, window, hold)
        return cls(
            scale, window, hold, ticks(drift_s, rate_hz), max(ticks(gap_s, rate_hz), hold + window)
        )

    @property
    def lead(self) -> int:
        """How long before its alarm a fault may have begun."""
        return max(self.gap, 2 * self.hold if self.drift else self.hold) + self.window

    @property
    def reach(self) -> int:
        return max(self.window, self.gap + self.drift)


def plane_tests(rate_hz: float) -> list[WindowTest]:
    return [
        WindowTest.at(rate_hz, window_s=0.01, hold_s=0.07, drift_s=0.1, gap_s=0.1),
        WindowTest.at(rate_hz, window_s=0.12, hold_s=0.18, drift_s=0.6, gap_s=0.5),
        WindowTest.at(rate_hz, window_s=0.3, hold_s=0.35, drift_s=2.0, gap_s=1.5),
        WindowTest.at(rate_hz, window_s=0.15, hold_s=0.2 + 2 / rate_hz),
        WindowTest.at(rate_hz, window_s=1.0, hold_s=4.0),
        WindowTest.at(rate_hz, window_s=2.0, hold_s=1.5),
    ]


class PlaneModel:
    def __init__(
        self,
        graph: SignedGraph,
        dynamics: PlaneDynamics,
        nodes: Sequence[NodeModel],
        margin: float = 1.0,
        is_suspended: bool = False,
    ) -> None:
        """It `is_suspended` after a fault, since that disturbs every node in turn."""
        self._nodes, self._rate_hz, self._margin = nodes, dynamics.rate_hz, margin
        self.tests = plane_tests(self._rate_hz)
        self.scales, self._is_suspended = [test.scale for test in self.tests], is_suspended
        self.thresholds = np.full(len(self.tests), _THRESHOLD)
        self.slowest_test_s = _SETTLE_S + max(s.window_s + s.hold_s for s in self.scales)
        names = list(dict.fromkeys(name for model in nodes for name in model.terms))
        self._terms = Terms(names, dynamics.cruise_ms, dynamics.servo_lag_s, self._rate_hz)
        self._weights = np.zeros((3, len(nodes), self._terms.count))
        roots = [np.zeros((len(model.weights), self._terms.count)) for model in nodes]
        for index, model in enumerate(nodes):
            rows, first = self._terms.rows_of(model.terms), TERMS[model.terms[0]].count
            self._weights[0, index, rows] = model.weights
            self._weights[1, index, rows[:first]] = np.negative(model.weights[:first])
            if "load" in model.terms:
                load = self._terms.rows_of(["load"])
                self._weights[2, index, load] = self._weights[0, index, load]
            roots[index][:, rows] = model.doubt
        self._error_root = np.concatenate(roots)
        self._error_starts = np.cumsum([0, *map(len, roots)])[:-1]
        self._noise = np.array([model.noise for model in nodes]).T[..., None]
        self._reach = np.array([model.reach for model in nodes]).T[..., None]
        floors = [_FLOORS[m.terms[0] if m.sense else m.node] for m in nodes]
        self._floors = np.array(floors).T[..., None]
        self._commanded = np.array([[model.sense != 0] for model in nodes])
        if not dynamics.cruise_ms:
            # Every trim moves with the airspeed.
            self._floors = self._floors * np.where(self._commanded, _UNSEEN_AIRSPEED, 1.0)
        long = np.array([test.window >= self._rate_hz for test in self.tests])
        self._whole = np.where(long, 0.85, 0.9999)[:, None, None]  # of a test's ticks, usable
        self._gap_echo = ticks(_GAP_ECHO_S, self._rate_hz) + 1
        self._gaps = Past(self._gap_echo)
        self._two_sided = np.array([[not model.one_sided] for model in nodes])
        self._settling = np.array([[settling_ticks(m.sense != 0, self._rate_hz)] for m in nodes])
        extra = ["airspeed"] if dynamics.cruise_ms else []
        self._groups = sorted({*extra, *(group for model in nodes for group in model.groups)})
        self._needs = np.array([[g in m.groups or g in extra for g in self._groups] for m in nodes])
        self._smooth = ticks(_SMOOTH_S, self._rate_hz)
        reach = max(test.reach for test in self.tests)
        self._raw, self._rows, self._past = Past(self._smooth), Past(reach), Past(reach)
        self._rough = Past(ticks(_ROUGHNESS_S, self._rate_hz) + max(t.lead for t in self.tests))
        self._engine = next((i for i, m in enumerate(nodes) if m.terms[0] == "engine"), None)
        self._wing = None
        if {"roll", "pitch"} <= {*(order := [model.node for model in nodes])}:
            # With less wing, each g takes more angle of attack than the pitch model expects.
            pitch = order.index("pitch")
            self._wing = order.index("roll"), pitch, -self._weights[2, pitch].sum()
        self._shake, self._shakes = Difference(), Past(ticks(_ROUGHNESS_S, self._rate_hz))
        self._braking = Braking([test.window for test in self.tests], self._rate_hz)
        self._outputs = OutputWatch([model.terms[0] for model in nodes], self._rate_hz)
        self._outside = Streak()
        self._envelope = Envelope(self._rate_hz)
        self._isolator = PlaneIsolator(graph, nodes, self._rate_hz)

    def take(self, samples: Samples) -> tuple[Floats, Flags]:
        """Take in the samples. Returns the record, and whether any node is alive.

        The record has for every node its residual, what its command should have given, the
        load's part and whether it is usable; then the dynamic pressure.
        """
        rows, inputs = self._terms.make(samples)
        rows = self._raw.extend(rows).mean(self._smooth)
        alive = ~(self._needs @ ~np.array([samples.alive[group] for group in self._groups]))
        usable = (
            alive & self._envelope.holds(samples, inputs.pace) & (samples.flown > self._settling)
        )
        gap, fresh = self._gaps_in(samples)
        usable &= ~(self._commanded & gap)
        parts = self._weights @ rows
        self._rows.extend(rows)
        self._past.extend(np.array([parts[0] * usable, usable, usable & fresh]))
        return np.concatenate((*parts, usable, [inputs.pressure])), alive.any(axis=0)

    def _gaps_in(self, samples: Samples) -> tuple[Flags, Flags]:
        """Held samples pair a response with the wrong command. Returns where they were lately
        held for too long, and where they are fresh."""
        # One output may rest, but not all of them.
        surfaces = [samples.held[key] for key in ("aileron", "elevator") if key in samples.held]
        never = np.zeros(len(samples), np.int64)
        rested, held = np.min(surfaces or [never], axis=0), samples.held.get("gyro", never)
        gap = held > ticks(_LONGEST_GAP_S, self._rate_hz)
        gap |= np.maximum(rested, samples.held.get("accel", never)) > ticks(
            LONGEST_REST_S, self._rate_hz
        )
        return self._gaps.extend(gap).mean(self._gap_echo) > 0, held + rested == 0

    def changes(self) -> tuple[Floats, Flags]:
        """What each test sees and whether that counts, as (tests, nodes, ticks)."""
        seen = np.array([_view(self._past, test, 0) for test in self.tests])
        # The briefest test takes fresh samples alone.
        shares = [self._past.mean(t.reach, rows=1 if i else 2) for i, t in enumerate(self.tests)]
        valid = np.array(shares) > self._whole
        return seen * valid, valid

    def model_error(self, test: WindowTest) -> Floats:
        """The model's own error in what this test sees."""
        errors = self._error_root @ _view(self._rows, test)
        # The briefest test also feels any error in the servos' lag.
        timing = _TIMING_MARGIN if test is self.tests[0] else 1.0
        return timing * np.sqrt(np.add.reduceat(errors**2, self._error_starts))

    def roughness(self, seen: Floats, valid: Flags) -> Floats:
        """The recent root mean square of what each test sees, which the day's air sets."""
        sudden = slice(SUDDEN_TESTS)
        self._rough.extend(np.array([seen[sudden] ** 2, valid[sudden]]).swapaxes(0, 1))
        length = ticks(_ROUGHNESS_S, self._rate_hz)
        squares, share = np.array(
            [self._rough.mean(length, t.lead, rows=i) for i, t in enumerate(self.tests[sudden])]
        ).swapaxes(0, 1)
        share += 1e-6
        # A short sample underestimates the turbulence.
        recent = np.sqrt(np.abs(squares) / share + 1e-6) * (0.93 + 0.07 / share)
        # The slowest test has the fewest samples, so the next faster one bounds its noise.
        air = recent[1] / self._noise[1]
        recent[2] = np.maximum(recent[2], _MIN_ALIKE * air * self._noise[2] * (share[1] > 0.1))
        recent = np.maximum(recent, 0.5 * self._noise[sudden])
        rougher = np.maximum(air / _USUAL_ROUGHER, 1.0)
        return np.concatenate((recent, self._noise[SUDDEN_TESTS:] * rougher))

    def _shaking_rise(self, samples: Samples) -> Floats:
        """An opened throttle shakes the accelerometer sooner than the roughness can follow."""
        self._shakes.extend(
            np.array([self._shake(samples.values["accel"][0]) ** 2, samples.flown > 0])
        )
        now, _ = self._shakes.mean(_SHAKING_TICKS)
        usual, share = self._shakes.mean(ticks(_ROUGHNESS_S, self._rate_hz))
        return np.sqrt(np.maximum(now * share / (np.abs(usual) + 1e-9), 1.0))

    def sizes(self, seen: Floats) -> Floats:
        return np.maximum(-seen, seen * self._two_sided)

    def measure(self, samples: Samples) -> Residuals:
        record, alive = self.take(samples)
        _, commanded, _, usable = record[:-1].reshape(4, len(self._nodes), -1)
        seen, valid = self.changes()
        roughness = self.roughness(seen, valid)
        if self._engine is not None:
            roughness[:SUDDEN_TESTS, self._engine] *= self._shaking_rise(samples)
        limits = np.maximum(self._reach * roughness, self._floors) * self._margin
        sizes = np.maximum(self.sizes(seen), 0.0)
        for index in np.flatnonzero((sizes > limits).any(axis=(1, 2))):
            limits[index] += self.model_error(self.tests[index]) * (sizes[index] > limits[index])
        mean = np.copysign(sizes, seen) * (not self._is_suspended)
        unjudged = usable.sum(axis=0) == 0
        if self._engine is not None:
            braked = self._braking.explains(mean, limits, self._engine, commanded[self._engine])
            mean *= ~braked
            unjudged |= braked[:, self._engine].any(axis=0)
        resting, frozen = self._outputs.watch(samples, np.abs(mean) > limits)
        mean *= ~resting
        outside_s = self._outside((samples.flown > 0) & unjudged) / self._rate_hz
        may_be_runway = is_near_ground(samples, if_unknown=True)
        longest_s = np.where(may_be_runway, _LONGEST_ON_RUNWAY_S, _LONGEST_OUTSIDE_S)
        gaps = {
            Code.SIGNALS_STOPPED: ~alive,
            Code.OUTPUT_FROZEN: frozen,
            Code.OUTSIDE_THE_MODEL: outside_s > longest_s,
        }
        scores = (mean / limits).reshape(-1, len(samples))
        return Residuals(mean, (limits / _THRESHOLD) ** 2, gaps, np.concatenate((record, scores)))

    def explain(self, scale: int, mean: Floats, variance: Floats) -> LikelihoodRatios:
        """Each part moves a node of its own, and a wing two. The air is in the variance."""
        squares = mean**2 / variance
        best = squares.max(axis=0)
        if self._wing:
            roll, pitch, way = self._wing
            lost = np.minimum(squares[pitch], squares[roll]) * (way * mean[pitch] > 0)
            best = np.maximum(best, squares[roll] + lost)
        return LikelihoodRatios(best, best)

    def isolate(self, record: Floats, detection: Detection, age: int) -> Isolation | None:
        return self._isolator.isolate(record, detection.scale, age)

    def change(self, mean: Floats, variance: Floats) -> Statement | None:
        return None

    def is_novel(self, record: Floats, ends: Ticks) -> Flags:
        news = np.zeros(len(ends), bool)
        for row, model in enumerate(self._nodes):
            if model.novelty:
                news |= model.novelty.is_outlier(record[row, None], ends, self._rate_hz)
        return news


def least_limit(model: NodeModel) -> float:
    """Of a node with a command, in that command's full effect."""
    return float(np.maximum(np.multiply(model.noise, model.reach), _FLOORS[model.terms[0]]).min())


def _view(past: Past, test: WindowTest, rows: int | EllipsisType = ...) -> Floats:
    now = past.mean(test.window, rows=rows)
    return now - past.mean(test.drift, test.gap, rows) if test.drift else now


def settling_ticks(commanded: bool, rate_hz: float) -> int:
    """An autopilot takes a while to reach its course and height; a surface acts at once."""
    return ticks(_SETTLE_S if commanded else _CAPTURE_S, rate_hz)
