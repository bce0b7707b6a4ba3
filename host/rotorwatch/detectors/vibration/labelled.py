"""Boundaries fitted to flights with known damage, and their figures on data left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from rotorwatch.detectors.vibration import clusters
from rotorwatch.detectors.vibration.healthy import FlightSteps
from rotorwatch.detectors.vibration.scores import Confusion
from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import Floats
from rwboard.block import BLOCKS_PER_S, CODES_PER_DOUBLING
from rwboard.boundaries import (
    FAILURE,
    FAULTY,
    HOLD_BLOCKS,
    STATE_NAMES,
    WEIGHT_SHIFT,
    Boundaries,
    Line,
)
from rwboard.decision import Decision
from rwboard.learning import MIN_AIRBORNE_S

MIN_RECALL = 0.7
_MIN_STEP_CODES = 50  # 1.3 times; two healthy flights differ by less
_WINDOW_BLOCKS = 8  # a point is a third of a second, about what the decision sums
_APART_POINTS = 2 * BLOCKS_PER_S // _WINDOW_BLOCKS + 1
_SPOOL_UP_BELOW = 203  # codes: a third of the flight's level
# One axis's level wanders by about 1.4 times as a resonance moves, which a short fit cannot see.
_DRIFT_CODES = 64
# Red takes nine typical blocks of its class where yellow takes five, since its classes lie close
# and it may start a landing. Four far rougher ones do too (chosen on tii and bench).
_RED_MARGIN, _RED_HOLD_BLOCKS = 2.25, 4
_MAX_POINTS = 4000  # of each class, for the search
_REMEDY = "check the labels, or calibrate on the healthy flights alone"

# The points of each recording, by state.
Classes = Mapping[int, Sequence[Floats]]


@dataclass(frozen=True)
class Study:
    states: list[str]
    points: list[Floats]
    fit: clusters.Fit  # on all the data
    split: str
    held_out: Confusion  # of the whole procedure, the choice of parameters included
    # Accuracy of plain k-means and of the refined lines, for each set, on the data left out.
    search: dict[str, tuple[float, float]]


def points_of(recording: FlightSteps) -> Floats:
    """The levels in the air, averaged over short windows."""
    decision, rows = Decision(None), []
    for _, block, told_airborne, _, told_rise in recording.steps:
        if block is not None:
            decision.step(block, told_airborne, told_rise)
            if decision.airborne and decision.running:
                rows.append(list(decision.posture.levels))
    if len(rows) < MIN_AIRBORNE_S * BLOCKS_PER_S:
        raise CannotCalibrate(
            f"too short or never airborne: each labelled flight needs {MIN_AIRBORNE_S} s in the air"
        )
    levels = uniform_filter1d(np.array(rows, float), _WINDOW_BLOCKS, axis=0)[::_WINDOW_BLOCKS]
    overall = levels[:, :3].mean(axis=1)
    return levels[overall > np.median(overall) - _SPOOL_UP_BELOW]


def study(classes: Classes, has_gyro: bool) -> Study:
    sets = [name for name in clusters.PARAMETER_SETS if has_gyro or "g" not in name]
    states = [STATE_NAMES[state] for state in classes]
    centres = [np.median(np.concatenate(recordings), axis=0) for recordings in classes.values()]
    for index in range(1, len(centres)):
        if (centres[index] - centres[index - 1]).max() < _MIN_STEP_CODES:
            raise CannotCalibrate(
                f"not separable: the {states[index]} flights shake hardly more than the "
                f"{states[index - 1]} ones, or less, on every axis; {_REMEDY}"
            )
    halves = [_halves(recordings) for recordings in classes.values()]
    first, second = ([pair[side] for pair in halves] for side in (0, 1))
    held_out = Confusion(
        _confusion(_best_fit(first, sets), second).counts
        + _confusion(_best_fit(second, sets), first).counts
    )
    worst = int(held_out.recall.argmin())
    if held_out.recall[worst] < MIN_RECALL:
        raise CannotCalibrate(
            f"not separable: only {held_out.recall[worst]:.0%} of the {states[worst]} data left "
            f"out of the fit was recognised ({MIN_RECALL:.0%} at least); {_REMEDY}"
        )
    points = [np.concatenate(pair) for pair in halves]
    by_flight = all(len(recordings) > 1 for recordings in classes.values())
    return Study(
        states=states,
        points=points,
        fit=_best_fit(points, sets),
        split="by flight" if by_flight else "by flight, or into halves 2 s apart for a lone flight",
        held_out=held_out,
        search={name: _crossed_accuracies(first, second, name) for name in sets},
    )


def _halves(recordings: Sequence[Floats]) -> tuple[Floats, Floats]:
    if len(recordings) > 1:
        first, second = np.concatenate(recordings[::2]), np.concatenate(recordings[1::2])
    else:
        middle = (len(recordings[0]) - _APART_POINTS) // 2
        first, second = recordings[0][:middle], recordings[0][middle + _APART_POINTS :]
    step = -(-max(len(first), len(second)) // _MAX_POINTS)
    return first[::step], second[::step]


def _confusion(fit: clusters.Fit, classes: Sequence[Floats], kmeans: bool = False) -> Confusion:
    truth = np.repeat(np.arange(len(classes)), [len(points) for points in classes])
    predict = fit.by_kmeans if kmeans else fit.by_lines
    return Confusion.of(truth, predict(np.concatenate(classes)), len(classes))


def _crossed_accuracies(
    first: Sequence[Floats], second: Sequence[Floats], name: str
) -> tuple[float, float]:
    fits = [(clusters.fit(first, name), second), (clusters.fit(second, name), first)]
    by_kmeans, by_lines = (
        float(np.mean([_confusion(fit, unseen, kmeans).accuracy for fit, unseen in fits]))
        for kmeans in (True, False)
    )
    return by_kmeans, by_lines


def _best_fit(classes: Sequence[Floats], sets: Sequence[str]) -> clusters.Fit:
    """The set whose lines stand clearest of the classes; accuracy alone would often tie."""

    def clearance(fit: clusters.Fit) -> float:
        axes = clusters.axes_of(fit.parameter_set)
        gaps = []
        for index, (normal, _) in enumerate(fit.lines):
            below, above = (classes[index + side][:, axes] @ normal for side in (0, 1))
            drift = _DRIFT_CODES * np.linalg.norm(normal)
            spread = np.hypot(above.std(), drift) + np.hypot(below.std(), drift) + 1e-9
            gaps.append((above.mean() - below.mean()) / spread)
        return float(min(gaps))

    return max((clusters.fit(classes, name) for name in sets), key=clearance)


def with_fitted_lines(boundaries: Boundaries, found: Study) -> Boundaries:
    """The healthy-only lines stay, as a net for damage unlike that of the labelled flights."""
    axes = clusters.axes_of(found.fit.parameter_set)
    lines = list(boundaries.lines)
    for line in lines:
        if line.state == FAILURE:
            roughest = max(np.median(points @ line.weights) for points in found.points)
            line.limit = max(line.limit, (int(roughest) >> WEIGHT_SHIFT) + CODES_PER_DOUBLING)
    for (normal, offset), name, points in zip(
        found.fit.lines, found.states[1:], found.points[1:], strict=True
    ):
        weights = np.zeros(6, int)
        weights[axes] = np.rint(normal * (1 << WEIGHT_SHIFT))
        # Rounding the weights must not move the line where the data lies.
        typical: Floats = np.median(points, axis=0)
        excess = float(typical[axes] @ normal - offset)
        limit = round(float(typical @ weights) / (1 << WEIGHT_SHIFT) - excess)
        state = STATE_NAMES.index(name)
        share, hold = (1.0, HOLD_BLOCKS) if state == FAULTY else (_RED_MARGIN, _RED_HOLD_BLOCKS)
        margin = max(1, round(share * excess))
        lines.append(Line(state, tuple(weights.tolist()), limit, margin, hold, estimated=False))
    old = boundaries
    return Boundaries(old.rate_hz, old.up_axis, old.healthy, lines, old.flown_s, old.hum)
