"""What changed between each window and its reference: the residual, and what went with it."""

from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.rotor.explanations import LIFT
from rotorwatch.detectors.anomaly.rotor.response import Response
from rotorwatch.detectors.anomaly.scales import Scale, Windows
from rotorwatch.detectors.signals.windows import Flags
from rotorwatch.flight import Floats

# A large fault shows in a short window. A small one must outlast every healthy excursion.
SCALES: tuple[Scale, ...] = (
    Scale(0.05, 0.03),
    Scale(0.12, 0.04),
    Scale(0.4, 0.1),
    Scale(1.0, 0.25),
    Scale(2.5, 0.5),
    Scale(1.6, 1.2, steady=True),
)
SUDDEN, STEADY = slice(0, 5), 5
WINDOW_S = np.array([scale.window_s for scale in SCALES])[:, None, None]

_LEAST_LIFT = 0.05  # keeps a free fall from dividing by nothing
_LEAST_LOAD_G = 0.4  # below it the motors only idle, and tell nothing of the hover
_LARGEST = 1e3  # keeps one absurd sample from drowning the running totals

_COMMANDED, _FELT, _MOVED, _AIRFLOW = slice(0, 4), slice(4, 8), slice(8, 11), slice(11, 13)
_SPIN_UP, _YAW_RATE, _UNSAMPLED, _MISSED, _HELD = 13, 14, slice(15, 19), slice(19, 22), 22
_CRUISING, _FLYING, _HAS_RATES, _HAS_FORCE = range(23, 27)


@dataclass(frozen=True)
class Steps:
    """Each is (scales, rows, ticks) or (scales, ticks), in today's hover thrust of one motor.

    A steady window is held against the profile, and so has no reference in this flight.
    """

    residual: Floats
    usual: Floats  # the reference's own residual: today's load and wind
    asked: Floats  # the change that the commands should have given
    asked_level: Floats  # and where they stand
    moved: Floats  # the change that the measured motion takes
    airflow_g: Floats
    spin_up: Floats
    yaw_rate_rads: Floats
    yaw_rate_level_rads: Floats
    unsampled: Floats  # the variance of what the commands did between their samples
    missed: Floats  # and of the motion that a gap in the gyro hid
    valid: Flags
    has_force: Flags


def resolved(rate_hz: float, command_period_s: float) -> Flags:
    """Whether each scale's window holds enough samples, as (scales, 1)."""
    return WINDOW_S[:, 0] >= max(1.1 * command_period_s, 2 / rate_hz)


class Stepper:
    def __init__(self, rate_hz: float, command_period_s: float, knows_hover: bool) -> None:
        self._rate_hz, self._period_s, self._knows_hover = rate_hz, command_period_s, knows_hover
        self._windows = Windows(SCALES, rate_hz)
        self._last_held: Floats = np.zeros((2, 1))
        self._resolves = resolved(rate_hz, command_period_s)

    def steps(self, samples: Samples, response: Response, flying: Flags) -> Steps:
        now, before = self._windows.means(self._rows(samples, response, flying))
        before[STEADY] = now[STEADY]
        # The command that gives one g today, whatever the battery and the load.
        lift_now, lift_before = now[:, _FELT][:, :1], before[:, _FELT][:, :1]
        hover = np.maximum(before[:, :1], _LEAST_LIFT) / np.maximum(lift_before, _LEAST_LIFT)
        asked_now, asked_before = now[:, _COMMANDED] / hover, before[:, _COMMANDED] / hover
        usual = before[:, _FELT] - asked_before
        # The torque of today's load grows and shrinks with the lift.
        residual = now[:, _FELT] - asked_now - usual * lift_now / np.maximum(lift_before, 1.0)
        residual[STEADY] = usual[STEADY]
        if self._knows_hover:
            heavier = hover[STEADY, 0]
            residual[STEADY, LIFT] = len(response.thrust) * (1 - heavier) / np.maximum(heavier, 1)
        step: Floats = now - before
        asked: Floats = asked_now - asked_before
        step[STEADY], asked[STEADY, 1:] = now[STEADY], asked_now[STEADY, 1:]

        both = np.minimum(now, before)
        valid = (both[:, _FLYING] > 0.999) & (both[:, _HAS_RATES] > 0.999) & self._resolves
        valid &= before[:, _CRUISING] > 0.9
        # With no accelerometer, only time tells a bump on the ground from a motor.
        valid[:2] &= "accel" in samples.values
        valid &= lift_before[:, 0] > _LEAST_LOAD_G * len(response.thrust)
        # A dead motor upsets the aircraft at once, so the short windows stay valid in an upset.
        valid &= (now[:, _CRUISING] > 0.4) | (WINDOW_S[:, 0] < 0.5)
        valid[STEADY] = (now[STEADY, _CRUISING] > 0.9) & (now[STEADY, _FLYING] > 0.95)
        unsampled = (now[:, _UNSAMPLED] + before[:, _UNSAMPLED] / 2) * self._rate_hz / WINDOW_S
        gap = 2 * now[:, _HELD, None] * asked[:, 1:]
        missed = np.square(now[:, _MISSED]) + np.square(before[:, _MISSED]) + np.square(gap)
        missed[STEADY] = 0.0  # over seconds, no motion takes much torque
        return Steps(
            residual=residual * valid[:, None],
            usual=usual * (before[:, _CRUISING, None] > 0.9),
            asked=asked,
            asked_level=asked_now,
            moved=np.concatenate((lift_now - lift_before, step[:, _MOVED]), axis=1),
            airflow_g=step[:, _AIRFLOW],
            spin_up=step[:, _SPIN_UP],
            yaw_rate_rads=step[:, _YAW_RATE],
            yaw_rate_level_rads=(now[:, _YAW_RATE] + before[:, _YAW_RATE]) / 2,
            unsampled=unsampled / hover**2,
            missed=missed,
            valid=valid,
            has_force=both[:, _HAS_FORCE] > 0.999,
        )

    def _rows(self, samples: Samples, response: Response, flying: Flags) -> Floats:
        motion = next((key for key in ("gyro", "attitude") if key in samples.held), "motors")
        held: Floats = np.hstack((self._last_held, [samples.held["motors"], samples.held[motion]]))
        self._last_held = held[:, -1:]
        # Nothing tells when, between two samples, a command changed.
        unseen_s = np.maximum((held[0, :-1] + 1) / self._rate_hz, self._period_s)
        rows = (
            response.commanded,
            response.felt,
            response.moved,
            response.airflow_g,
            (response.spin_up, response.rates_rads[2]),
            (response.steps * unseen_s) ** 2,
            response.moved * (held[1, :-1] > 1),
            (held[1, 1:] > 0, samples.cruising, flying, response.has_rates, response.has_force),
        )
        return np.concatenate(rows).clip(-_LARGEST, _LARGEST)
