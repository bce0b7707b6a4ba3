"""The variables that the cascades of 0.1.0 take for each motor, from the thrust model."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.residuals import KnownFault
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.cascade.residuals import ResidualRecord
from rotorwatch.detectors.cascade.windows.ring import RATE_HZ, Ring
from rotorwatch.detectors.signals.windows import Difference, box, ticks
from rotorwatch.flight import GRAVITY_MS2, Floats

VARIABLES = 25
_CLIP_LIMIT = 30.0


def physics_window(
    model: RotorModel, samples: Samples, known: Sequence[KnownFault], ring: Ring, length: int
) -> Floats:
    """The last `length` ticks of 20 Hz, as (ticks, motors x VARIABLES). Zero where not usable."""
    record, tick = ResidualRecord.of(model, samples, known), ticks(1 / RATE_HZ, model.rate_hz)
    mixer, thrust = record.mixer[:, ring.order], record.thrust[ring.order] / record.hover
    # It counts lift and torques as the share of thrust that each motor would give for them.
    shares = np.linalg.pinv(mixer @ mixer.T)
    residual = shares @ record.residual
    by_drag = shares[1:, 1:] @ (record.moved - record.measured[1:])
    cos, sin, spins, none = (
        np.cos(ring.angles_rad),
        np.sin(ring.angles_rad),
        ring.spins,
        0 * ring.spins,
    )
    # "Rise" is about the axis that lifts this motor, and "twist" about its arm.
    rise, twist, yaw = (
        np.column_stack(axes)
        for axes in ((-sin, cos, none), (cos * spins, sin * spins, none), (none, none, spins))
    )
    rates, force_g = samples.values["gyro"], samples.values["accel"] / GRAVITY_MS2
    turning = Difference()(rates) * model.rate_hz
    shake = np.sqrt(np.abs(box(force_g[2] ** 2, tick) - box(force_g[2], tick) ** 2))
    hover = np.exp(np.mean(model.parameters.trims, axis=0) * model.parameters.exponent)[
        ring.order, None
    ]
    # Each with its normalising unit. Those that the thrust model lacks are zero.
    variables = (
        (thrust - 1, 0.2),
        (residual[0], 0.05),
        (thrust - 1 + mixer.T @ residual, 0.1),
        *(
            (axis @ residual[1:], unit)
            for axis, unit in ((rise, 0.05), (twist, 0.05), (yaw, 0.025))
        ),
        (-len(ring) * yaw @ residual[1:] / np.maximum(thrust, 0.3), 0.1),
        (shake - np.median(shake), 0.02),
        (0.0, 1),  # the lift of passing air
        (np.column_stack((cos, sin)) @ force_g[:2], 0.1),
        (np.column_stack((-sin * spins, cos * spins)) @ force_g[:2], 0.1),
        *((axis @ rates, 0.5) for axis in (rise, twist, yaw)),
        (rise @ turning, 2),
        (yaw @ turning, 1),
        (rise @ by_drag, 0.05),
        (yaw @ by_drag, 0.025),
        *((0.0, 1),) * 2,  # drag's uncertainty, and the yaw from drag on an off-centre mass
        (yaw @ shares[1:, 1:] @ record.moved, 0.05),
        (shake, 0.03),
        (hover / hover.mean() - 1, 0.1),
        (0.0, 1),  # its share of the weight
        (samples.values["motors"][ring.order] - 0.5, 0.3),
    )
    rows = box(np.array(np.broadcast_arrays(*(values / unit for values, unit in variables))), tick)
    at = (
        len(samples)
        - 1
        - np.rint(np.arange(length)[::-1] * model.rate_hz / RATE_HZ).astype(np.intp)
    )
    usable = (at >= 0) & record.usable[at.clip(0)]
    window: Floats = (
        (rows[..., at.clip(0)] * usable).clip(-_CLIP_LIMIT, _CLIP_LIMIT).T.reshape(length, -1)
    )
    return window
