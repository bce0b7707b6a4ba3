"""Scores the paper's networks on what each vehicle of a formation sees."""

from dataclasses import fields

import numpy as np

from rotorwatch.detectors.cascade.residuals import Singles
from rotorwatch.detectors.cascade.windows.network import EMPTY_SLOT, WindowNetwork, WindowOutputs
from rotorwatch.flight import Floats
from rotorwatch.learn.cascade.paper.flights import FormationFlights
from rotorwatch.learn.cascade.paper.views import views_of
from rotorwatch.learn.cascade.scores import HEADS, WindowScores

_STRIDE_TICKS = 10


def score(network: WindowNetwork, flown: FormationFlights) -> WindowScores:
    """Every half second, each window that lies wholly before or wholly after the onset."""
    windows = flown.windows(network.settings.window, _STRIDE_TICKS)
    views = views_of(flown, windows, network.settings.neighbours, least_faulty_share=1.0)
    order, parts = [], []
    for moment in np.unique(views.window):
        now = np.flatnonzero(views.window == moment)
        # A small batch stays in the processor's cache.
        for batch in np.array_split(now, -(-len(now) // 100)):
            slots = views.slots[batch]
            vehicles = np.unique(slots[slots != EMPTY_SLOT])
            slots = np.where(slots == EMPTY_SLOT, EMPTY_SLOT, vehicles.searchsorted(slots))
            parts.append(network.diagnose(windows.inputs[vehicles, moment], slots))
            order.append(batch)
    back = np.concatenate(order).argsort()
    said = WindowOutputs(
        *(np.concatenate([getattr(p, f.name) for p in parts])[back] for f in fields(WindowOutputs))
    )

    def of_true_kind(values: Singles) -> Floats:
        return np.where(views.kind > 0, values[np.arange(len(back)), views.kind - 1], np.nan)

    return WindowScores(
        truth=np.column_stack([getattr(views, head) for head in HEADS]),
        predicted=np.column_stack([getattr(said, head).argmax(axis=1) for head in HEADS]),
        confidence=said.actuator.max(axis=1),
        severity_error=np.abs(of_true_kind(said.severity) - views.severity),
        severity_sd=of_true_kind(said.severity_error),
    )
