"""The input `residuals`: the thrust model's last 18 s, as each motor sees them.

Time is cut into blocks that grow with their age, so that one input holds both the first tenth of a
second of a dead motor and the calm before a small loss. Left and right count along a motor's spin,
so one set of weights judges every motor of any frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.residuals import KnownFault
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.anomaly.rotor.parameters import USUAL_EXPONENT
from rotorwatch.detectors.signals.steadiness import RECOVERED_S
from rotorwatch.detectors.signals.windows import Flags, Past, Streak, Ticks, box, ticks
from rotorwatch.flight import Floats

Singles = NDArray[np.float32]

# The blocks' edges, in seconds before now.
EDGES_S = (18, 13, 9.5, 7, 5.2, 3.9, 2.9, 2.1, 1.5, 1.0, 0.7, 0.4, 0.2, 0.1, 0)
BLOCKS = len(EDGES_S) - 1
# A block's variables, in tenths of one motor's hover thrust, of a g, or of 5 rad/s. The first four
# are the thrust that the motor would lack, by each axis of the residual.
MEANS = (
    *("lack_by_lift", "lack_by_tilt", "lack_across_arm", "lack_by_yaw", "thrust", "collective"),
    *("airflow_along_arm", "airflow_across_arm", "tilt_moved", "yaw_moved", "yaw_rate"),
)
# Standard deviations and correlations of the band above 2 Hz.
SPREADS = ("lack_by_lift", "lack_by_tilt", "lack_across_arm", "lack_by_yaw", "thrust", "tilt_moved")
# The same for the fastest band, where a motor's fluctuation mixes with vibration.
FLICKERS = ("lack_by_lift", "lack_by_tilt")
PAIRS = (
    *(("lack_by_tilt", other) for other in ("lack_by_lift", "lack_by_yaw", "thrust", "tilt_moved")),
    ("lack_by_tilt", "lack_across_arm"),
    ("lack_by_lift", "thrust"),
)
WIDTH = len(MEANS) + len(SPREADS) + len(FLICKERS) + len(PAIRS) + 2
CONTEXT_WIDTH = 15
UNIT = 0.1
HEALTHY, HARMLESS, FIRST_MOTOR = range(3)  # the classes

_INTO_AN_UPSET_S = 0.35  # a dead motor throws the aircraft over sooner than it can be sized
_HOVER_S = 3.0
_NOISE_S, _QUICK_S = 0.04, 0.5
_FLICKERING = 3  # the axes of lift, roll and pitch
_MIN_SPREAD, _CLIP_LIMIT = 0.02, 60.0
_SPREAD_ROWS, _FLICKER_ROWS = (
    [MEANS.index(name) for name in names] for names in (SPREADS, FLICKERS)
)
# The two flickers are one more pair.
_ONE, _OTHER = (
    [*map(SPREADS.index, names), len(SPREADS) + side]
    for side, names in enumerate(zip(*PAIRS, strict=True))
)


@dataclass(frozen=True)
class ResidualRecord:
    """A stretch of the model's response, with time as the last axis."""

    mixer: Floats
    rate_hz: float
    is_own: bool  # the fit comes from this flight, not from a profile
    knows_hover: bool
    context: Floats  # what else is known of the log and of the fit
    trims: Floats  # the log of each motor's thrust in the profile's hover, less their mean
    thrust: Floats  # commanded, of each motor
    measured: Floats  # lift, roll, pitch and yaw
    moved: Floats  # the torques that the angular motion accounts for
    airflow_g: Floats  # to the right, and forward
    yaw_rate_rads: Floats
    usable: Flags

    @classmethod
    def of(cls, model: RotorModel, samples: Samples, known: Sequence[KnownFault] = ()) -> Self:
        response, mixer = model.respond(samples, known), model.airframe.mixer()
        has_motion = "gyro" in samples.values or "attitude" in samples.values
        has_cruised = np.logical_or.accumulate(samples.cruising)
        is_upset = has_cruised & (Streak()(~samples.cruising) >= _INTO_AN_UPSET_S * model.rate_hz)
        usable = (samples.flown > 0) & samples.alive["motors"] & has_cruised
        usable &= box(is_upset, ticks(RECOVERED_S, model.rate_hz)) == 0
        usable &= response.has_rates | (not has_motion)
        usable &= response.has_force | ("accel" not in samples.values)
        fit = model.parameters
        context = (
            *(name in samples.values for name in ("accel", "gyro")),
            has_motion,
            np.log(model.rate_hz / 50),
            np.log(model.command_period_s * 30) / 2,
            np.log1p(min(fit.flown_s, 60)) / 2 - 1,
            *np.log(np.maximum(fit.dynamics.gain_sd, 0.1) / 0.3),
            np.mean(fit.airflow.known),
            2 * (fit.exponent - USUAL_EXPONENT),
        )
        return cls(
            mixer,
            model.rate_hz,
            fit.is_own,
            fit.hover is not None,
            np.array(context, float),
            np.mean(fit.trims, axis=0) * fit.exponent,
            response.thrust,
            # With the torque of rotors that gain speed taken out.
            response.felt - response.commanded + mixer @ response.thrust,
            response.moved,
            response.airflow_g,
            response.rates_rads[2],
            usable,
        )

    def __len__(self) -> int:
        return len(self.usable)

    def __getitem__(self, span: slice | Ticks) -> Self:
        names = ("thrust", "measured", "moved", "airflow_g", "yaw_rate_rads", "usable")
        return replace(self, **{name: getattr(self, name)[..., span] for name in names})

    @property
    def hover(self) -> float:
        """The thrust that gives one g today, whatever the battery and the load."""
        first = np.flatnonzero(self.usable)[: ticks(_HOVER_S, self.rate_hz)]
        floor = 0.05 * len(self.thrust) * max(len(first), 1)
        return float(
            max(self.thrust[:, first].sum(), floor) / max(self.measured[0, first].sum(), floor)
        )

    @property
    def residual(self) -> Floats:
        return self.measured - self.mixer @ self.thrust / self.hover


def inputs_of(record: ResidualRecord, ends: Ticks) -> dict[str, Singles]:
    """At each of these ticks: `residuals` (ends, motors, BLOCKS, WIDTH), and their `context`.

    A block's last variable is the share of it that can be used.
    """
    rate_hz, weight = record.rate_hz, record.usable * 1.0
    ages = np.rint(np.array(EDGES_S) * rate_hz).astype(np.intp)
    edges, places = np.unique(np.maximum(ends[:, None] + 1 - ages, 0), return_inverse=True)

    def by_block(pieces: Floats) -> Floats:
        """From sums between the edges, as (pieces, rows), to (rows, ends, BLOCKS)."""
        totals = np.vstack((0 * pieces[:1], pieces.cumsum(axis=0))).T
        return np.diff(totals[:, places.reshape(len(ends), -1)])

    axes = np.vstack((_axes(record) * weight, weight))
    past = Past(ticks(_QUICK_S, rate_hz)).extend(axes)
    smooth, slow = (
        (means := past.mean(ticks(window_s, rate_hz)))[:-1] * (weight / np.maximum(means[-1], 1e-3))
        for window_s in (_NOISE_S, _QUICK_S)
    )
    quick = np.vstack((smooth - slow, axes[:_FLICKERING] - smooth[:_FLICKERING]))
    products = [((part := quick[:, a:b]) @ part.T).ravel() for a, b in pairwise(edges.tolist())]
    sums = by_block(np.add.reduceat(axes[:, : edges[-1]], edges[:-1], axis=1).T)
    per_tick = 1 / np.maximum(sums[-1], 1)
    of_means, of_products = _views(tuple(map(tuple, record.mixer.tolist())))
    moments = np.tensordot(of_products, by_block(np.array(products)) * per_tick, 1)
    spreads = np.sqrt(np.abs(moments[: -len(_ONE)]) + _MIN_SPREAD**2)
    blocks = np.concatenate(
        (
            np.tensordot(of_means, sums[:-1] * per_tick, 1),
            spreads,
            moments[-len(_ONE) :] / (spreads[_ONE] * spreads[_OTHER]),
            np.broadcast_to(sums[-1] / -np.diff(ages), spreads[:1].shape),
        )
    )
    motors = len(record.thrust)
    context = np.empty((len(ends), motors, CONTEXT_WIDTH), np.float32)
    heavier = np.clip(np.log(record.hover), -0.5, 0.5) / UNIT * record.knows_hover
    context[..., :-2] = (record.is_own, heavier, *record.context, motors / 4 - 1.5)
    context[..., -2], context[..., -1] = np.hypot(*record.mixer[1:3]) - 1, record.trims / UNIT
    return {"residuals": blocks.transpose(2, 1, 3, 0).astype(np.float32), "context": context}


def _axes(record: ResidualRecord) -> Floats:
    """The residual, the airflow, the motion's torques, the yaw rate, and each motor's thrust."""
    thrust = record.thrust / record.hover - 1
    rows = (record.residual, record.airflow_g, record.moved, record.yaw_rate_rads / 5, thrust)
    return (np.vstack(rows) / UNIT).clip(-_CLIP_LIMIT, _CLIP_LIMIT)


@lru_cache(maxsize=32)
def _views(mixer: tuple[tuple[float, ...], ...]) -> tuple[Floats, Floats]:
    """Linear maps from `_axes` to each motor's MEANS, and from fast products to covariances."""
    _, roll, pitch, spin = np.array(mixer)
    arm = np.maximum(np.hypot(roll, pitch), 0.1)
    along, across = np.array((roll, pitch)) / arm, np.array((pitch, -roll)) * spin / arm
    motors, to_torques = len(spin), [[-1], [1]]  # a force to the right, as a roll's sign has it
    # Each variable's first axis, and its factors from there on.
    factors = (
        (0, -np.ones((1, motors))),
        (1, -along / arm),
        (1, -across / arm),
        (3, -spin[None]),
        (10, np.eye(motors)),
        (10, np.full((motors, motors), 1 / motors)),
        (4, along * to_torques),
        (4, across * to_torques),
        (6, along / arm),
        (8, spin[None]),
        (9, spin[None]),
    )
    views = np.zeros((len(MEANS), motors, 10 + motors))
    for view, (first, each) in zip(views, factors, strict=True):
        view[:, first : first + len(each)] = each.T
    quick = np.concatenate(
        (
            np.pad(views[_SPREAD_ROWS], ((0, 0), (0, 0), (0, _FLICKERING))),
            np.pad(views[_FLICKER_ROWS, :, :_FLICKERING], ((0, 0), (0, 0), (10 + motors, 0))),
        )
    )
    one, other = (np.concatenate((quick, quick[side])) for side in (_ONE, _OTHER))
    return views, (one[..., None] * other[:, :, None]).reshape(len(one), motors, -1)
