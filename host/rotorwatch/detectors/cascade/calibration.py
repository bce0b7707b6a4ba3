"""Fits the baseline, then tries the model on the same healthy flights."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import scipy
from pydantic import ValidationError

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.cascade.baseline import LEAD_TICKS, Baseline, clear_ticks, fit_baseline
from rotorwatch.detectors.cascade.detector import CascadeDetector
from rotorwatch.detectors.cascade.features import LIFT_RANGE_G, Unrest, unrest
from rotorwatch.detectors.cascade.network import Network
from rotorwatch.detectors.cascade.rows import FORCE, RATE_HZ, Ring
from rotorwatch.detectors.cascade.section import CascadeSection
from rotorwatch.detectors.cascade.watch import MOMENTS_HZ, RowGrid, Watch
from rotorwatch.detectors.signals.switches import CRUISING
from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import GRAVITY_MS2, Flight, Floats

LEAST_AIRBORNE_S = 5.0
_NEAR_GROUND_TICKS = 15  # left out at each end of a stretch of cruise
_USUAL_QUANTILE = 0.98
_LEAST_COMMAND = 0.05


def learn_section(
    flights: Sequence[Flight], airframe: Airframe, network: Network, previous: CascadeSection | None
) -> CascadeSection:
    ring = Ring.of(airframe)
    rows = np.concatenate([_rows_of(flight, ring) for flight in flights])
    usable = _usable(rows, ring)
    airborne_s = float(clear_ticks(usable[None]).sum() / RATE_HZ)
    _require(airborne_s)
    fitted = _as_fields(fit_baseline(rows[None, :, :-1], usable[None], ring))
    if previous:
        weights = (airborne_s, previous.airborne_s)
        earlier = _as_fields(previous.baseline())
        fitted = {k: np.average((v, earlier[k]), 0, weights) for k, v in fitted.items()}
        airborne_s += previous.airborne_s
    try:
        section = CascadeSection(
            airframe=airframe,
            airborne_s=airborne_s,
            model=network.model.card.digest,
            **{name: np.round(value, 6).tolist() for name, value in fitted.items()},
        )
    except ValidationError as error:
        raise CannotCalibrate("no aircraft would move so under these motor commands") from error
    found = {
        **_usual_unrest(flights, section, network),
        "alarmed": any(_alarms(flight, section, network) for flight in flights),
    }
    if previous:
        found = {name: max(value, getattr(previous, name)) for name, value in found.items()}
    return section.model_copy(update=found)


def _require(usable_s: float) -> None:
    if usable_s < LEAST_AIRBORNE_S:
        raise CannotCalibrate(
            f"it needs {LEAST_AIRBORNE_S:g} s of upright flight with working sensors and motor "
            f"commands, and found {usable_s:.1f} s"
        )


def _as_fields(baseline: Baseline) -> dict[str, Any]:
    return {field.name: getattr(baseline, field.name)[0] for field in fields(baseline)}


def _rows_of(flight: Flight, ring: Ring) -> Floats:
    """Ends with a gap, so that no filter reaches from one flight into the next."""
    rows = RowGrid(ring, switch=CRUISING).update(flight.signals, flight.end_s)[1]
    return np.concatenate((rows, np.full((LEAD_TICKS + 1, rows.shape[1]), np.nan)))


def _usable(rows: Floats, ring: Ring) -> np.ndarray:
    aloft = scipy.ndimage.minimum_filter1d(
        rows[:, -1] == 1, 2 * _NEAR_GROUND_TICKS + 1, mode="nearest"
    )
    lift = -rows[:, FORCE][:, 2] / GRAVITY_MS2
    upright = (lift > LIFT_RANGE_G[0]) & (lift < LIFT_RANGE_G[1])
    running = rows[:, ring.columns].min(axis=1) > _LEAST_COMMAND
    return aloft & upright & running & np.isfinite(rows[:, FORCE.start :]).all(axis=1)


def _usual_unrest(
    flights: Sequence[Flight], section: CascadeSection, network: Network
) -> dict[str, float]:
    levels = [np.empty((len(Unrest._fields), 0))]
    for flight in flights:
        watch = Watch(Ring.of(section.airframe), section.baseline(), network.settings)
        for chunk in flight.chunks():
            if len(moments := watch.update(chunk.signals, chunk.end_s)):
                judged = moments.airborne & (moments.doubt == 0)
                levels.append(np.array(unrest(moments.physics[judged])))
    every = np.concatenate(levels, axis=1)
    _require(every.shape[1] / MOMENTS_HZ)
    usual = np.maximum(np.quantile(every, _USUAL_QUANTILE, axis=1), 0).round(4).tolist()
    return {f"usual_{name}": level for name, level in zip(Unrest._fields, usual, strict=True)}


def _alarms(flight: Flight, section: CascadeSection, network: Network) -> bool:
    detector = CascadeDetector(network, section, {}, Tracer())
    return any(f.state.is_alarm for chunk in flight.chunks() for f in detector.update(chunk))
