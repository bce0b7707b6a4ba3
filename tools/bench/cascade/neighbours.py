"""Whether what its neighbours feel would help a vehicle to tell a gust from a fault.

The case is made as favourable as it can be: five aircraft of one type, 10 m apart, in a strong wind
whose gusts they all share. What the others' residuals predict is taken out of each one's own.
"""

from dataclasses import replace

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors.cascade.residuals import FIRST_MOTOR, ResidualRecord, inputs_of
from rotorwatch.detectors.model import OnnxModel
from rotorwatch.detectors.signals.windows import band
from rotorwatch.flight import Floats
from rotorwatch.learn.cascade import scenarios
from rotorwatch.learn.cascade.flights import fit_thrust_model, resampled
from rotorwatch.sim import STEP_HZ, Fault, Formation, Scenario, Wind
from tools.bench import Figures, summed

_SIZE, _FORMATIONS, _WIND_MS = 5, 120, 9.0
_GUSTS_S = (0.5, 6.0)
_SETTLED = 2 * STEP_HZ


def _turned(residual: Floats, by_rad: Floats) -> Floats:
    tilt = (residual[1] + 1j * residual[2]) * np.exp(1j * by_rad)
    return np.array((residual[0], tilt.real, tilt.imag, residual[3]))


def _wrong(model: OnnxModel, record: ResidualRecord, fault: Fault | None) -> tuple[int, int]:
    """The windows in which it names another motor than the faulty one, or none; and of how many."""
    ends = np.arange(_SETTLED, len(record), STEP_HZ // 2)
    age_s = ends / STEP_HZ - (fault.start_s if fault else np.inf)
    counts = record.usable[ends] & ((age_s <= 0) | (age_s >= 1))
    chances = model.run(inputs_of(record, ends))["probabilities"]
    said = (1 + chances[:, FIRST_MOTOR:].argmax(axis=1)) * (
        chances[:, :FIRST_MOTOR].sum(axis=1) < 0.5
    )
    truth = (age_s > 0) * (int(fault.actuator.removeprefix("motor")) if fault else 0)
    return int((said != truth)[counts].sum()), int(counts.sum())


def neighbours(model: OnnxModel, rng: np.random.Generator) -> Figures:
    """The prediction is fitted on half of the formations, all healthy, and scored on the rest."""
    airframe, count = load_airframe("quad-x"), _SIZE * _FORMATIONS
    types = scenarios.draw_multirotors(airframe, _FORMATIONS, rng)
    calm = scenarios.simulate_ignoring_overflow(
        Scenario(types, scenarios.CALIBRATION_S, scenarios.new_seed(rng))
    )
    profiles = [fit_thrust_model(*resampled(calm.flight(n))) for n in range(_FORMATIONS)]
    faults: list[Fault | None] = [None] * count
    for group in range(_FORMATIONS // 2, _FORMATIONS):
        faults[group * _SIZE + rng.integers(_SIZE)] = scenarios.draw_fault(airframe, group, rng)
    craft = types.take(np.arange(count) // _SIZE).scattered(scenarios.new_seed(rng))
    wind, seed = Wind(_WIND_MS, gust=1.0), scenarios.new_seed(rng)
    run = scenarios.simulate_ignoring_overflow(
        Scenario(
            craft, scenarios.FLIGHT_S, seed, wind=wind, faults=faults, formation=Formation(_SIZE)
        )
    )
    records = []
    for number in range(count):
        profile = profiles[number // _SIZE]
        assert profile is not None
        records.append(
            ResidualRecord.of(profile, resampled(run.flight(number))[1][: len(run.time_s)])
        )
    own = np.array([band(each.residual * each.usable, STEP_HZ, *_GUSTS_S) for each in records])
    heading_rad = run.signals["yaw_rad"]
    theirs = np.array(
        [
            np.median(
                [
                    _turned(own[n], heading_rad[n] - heading_rad[me])
                    for n in np.arange(_SIZE) + me // _SIZE * _SIZE
                    if n != me
                ],
                axis=0,
            )
            for me in range(count)
        ]
    )
    half, sound = count // 2, np.array([fault is None for fault in faults])
    gain = (own * theirs)[:half, :, _SETTLED:].sum(axis=(0, 2)) / (theirs**2)[
        :half, :, _SETTLED:
    ].sum(axis=(0, 2))
    predicted = gain[:, None] * theirs
    before, after = (
        (each[half:][sound[half:]][..., _SETTLED:] ** 2).mean(axis=(0, 2))
        for each in (own, own - predicted)
    )
    figures: Figures = {"least_explained": float((1 - after / before).min())}
    for name, share in (("alone", 0), ("with its neighbours", 1)):
        counts = [
            _wrong(
                model,
                replace(records[n], measured=records[n].measured - share * predicted[n]),
                faults[n],
            )
            for n in range(half, count)
        ]
        figures[name] = summed(counts)
    return figures
