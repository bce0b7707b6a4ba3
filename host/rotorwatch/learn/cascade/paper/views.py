"""Each vehicle's view of itself and its neighbours in each window, with the labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.cascade.windows.network import EMPTY_SLOT, Indices
from rotorwatch.flight import Floats
from rotorwatch.learn.cascade.paper.flights import FormationFlights, LabelledWindows


@dataclass(frozen=True)
class Views:
    """One entry for each view that counts."""

    window: Indices
    slots: Indices  # (views, slots): the vehicle that looks, then its neighbours or EMPTY_SLOT
    # The classes of the three heads, and the severity where there is a fault.
    vehicle: Indices
    actuator: Indices
    kind: Indices
    severity: Floats


def views_of(
    flown: FormationFlights, windows: LabelledWindows, neighbours: int, least_faulty_share: float
) -> Views:
    """Every view from a group that is under control, unless a fault has only just begun in it.

    A vehicle whose window is outside the model's range has no view, and is in nobody's.
    """
    count, length = windows.in_range.shape

    def by_group(values: NDArray[Any]) -> NDArray[Any]:
        """(vehicles, windows, ...) to (groups, windows, members, ...)."""
        return values.reshape(-1, flown.group, *values.shape[1:]).swapaxes(1, 2)

    in_range = by_group(windows.in_range)
    slots = _nearest_views(by_group(windows.places), in_range, neighbours)
    leaders = np.arange(0, count, flown.group)[:, None, None, None]
    slots = np.where(slots == EMPTY_SLOT, EMPTY_SLOT, slots + leaders)
    window = np.broadcast_to(np.arange(length)[:, None], slots.shape[:3])
    share = np.where(slots == EMPTY_SLOT, 0, windows.faulty_share[slots, window[..., None]])
    most = share.max(axis=3)
    settled = (most == 0) | (most >= least_faulty_share)
    wanted = settled & by_group(windows.controlled).all(axis=2, keepdims=True)
    counts = wanted & in_range

    slots, slot, faulty = slots[counts], share[counts].argmax(axis=1), most[counts] > 0
    faulty_vehicle = slots[np.arange(len(slots)), slot]
    return Views(
        window=window[counts],
        slots=slots,
        vehicle=(1 + slot) * faulty,
        actuator=flown.motor[faulty_vehicle] * faulty,
        kind=flown.kind[faulty_vehicle] * faulty,
        severity=flown.severity[faulty_vehicle] * faulty,
    )


def _nearest_views(places: Floats, present: NDArray[np.bool_], neighbours: int) -> Indices:
    """For (..., vehicles, 3) `places`: each vehicle's index, then its nearest neighbours'.

    One whose position is unknown comes last, and one that is not `present` is left out.
    """
    count = places.shape[-2]
    distance = np.linalg.norm(places[..., None, :] - places[..., None, :, :], axis=-1)
    distance = np.where(present[..., None, :], np.nan_to_num(distance, nan=1e12), np.inf)
    distance[..., range(count), range(count)] = -1
    order = distance.argsort(axis=-1, kind="stable")[..., : 1 + neighbours]
    return np.where(np.isinf(np.take_along_axis(distance, order, axis=-1)), EMPTY_SLOT, order)
