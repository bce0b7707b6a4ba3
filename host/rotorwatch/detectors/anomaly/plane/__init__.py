"""The plane: its residuals, their fit, their variance, and the isolation of a fault."""

from collections.abc import Mapping, Sequence
from typing import Any

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.intake import (
    RATES_HZ,
    SLOWEST_HZ,
    STALE_S,
    Groups,
    Samples,
    read_whole,
    working_rate,
)
from rotorwatch.detectors.anomaly.plane import fit
from rotorwatch.detectors.anomaly.plane.model import PlaneModel, least_limit
from rotorwatch.detectors.anomaly.plane.terms import (
    STANDS_IN_FOR,
    Dynamics,
    NodeModel,
    PlaneSection,
    groups_for,
    groups_of,
)
from rotorwatch.detectors.anomaly.residuals import Design
from rotorwatch.detectors.base import parse_section
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.flight import Flight
from rotorwatch.statement import Code, Statement

_SELF_TAUGHT_MARGIN = 1.25  # a flight's first seconds show less than a whole flight does
_PARTS = {
    "aileron": "an aileron",
    "elevator": "an elevator",
    "rudder": "a rudder",
    "engine": "an engine",
}


class Plane:
    """One aircraft, as seen through the signals of a recording."""

    refits_s = (27.0, 62.0)
    stale_s = STALE_S

    def __init__(self, airframe: Airframe, rates_hz: Mapping[str, float]) -> None:
        self._graph = SignedGraph.of(airframe)
        self.groups = groups_for([name for name, rate in rates_hz.items() if rate >= SLOWEST_HZ])
        self._logged = groups_for(list(rates_hz))
        recipes = fit.possible(self.groups)
        if not recipes:
            raise StandsAside(
                "the log has neither outputs and rates, nor attitude and its setpoint"
            )
        needed = groups_of((recipes[0].target, *recipes[0].terms))
        self.rate_hz = working_rate(min(rates_hz[n] for key in needed for n in self.groups[key]))

    def open(self, stored: dict[str, Any], version: int) -> PlaneSection:
        return parse_section(PlaneSection, stored)

    def design(self, section: PlaneSection, margin: float = 1.0) -> Design:
        """From now on it works at the rate of the model that suits this recording best."""
        best = self._best(section)
        self.rate_hz, nodes = best.rate_hz, _usable(best, self.groups)
        return lambda known: PlaneModel(self._graph, best, nodes, margin, is_spent=bool(known))

    def untaught(self) -> None:
        """Planes differ too much for a model from priors alone."""

    def learn(self, samples: Samples) -> Design | None:
        models = self._fitted(samples, self.rate_hz)
        return self.design(PlaneSection(dynamics=models), _SELF_TAUGHT_MARGIN) if models else None

    def calibrate(
        self, flights: Sequence[Flight], previous: PlaneSection | None, force: bool
    ) -> tuple[PlaneSection, Statement]:
        models = {
            (d.rate_hz, bool(d.cruise_ms)): d for d in (previous.dynamics if previous else [])
        }
        lag_s = 0.0
        for rate_hz in (rate for rate in RATES_HZ if rate <= self.rate_hz):
            thinned = rate_hz < self.rate_hz
            samples = Samples.join([read_whole(f, self.groups, rate_hz, thinned) for f in flights])
            if not (fitted := self._fitted(samples, rate_hz, lag_s)):
                raise CannotCalibrate(f"it needs {fit.LEAST_FLIGHT_S + 5:g} s in the air")
            for new in fitted:
                key, lag_s = (rate_hz, bool(new.cruise_ms)), new.servo_lag_s
                old = models.get(key)
                models[key] = fit.merge(self._graph, old, new, samples) if old else new
        section = PlaneSection(dynamics=list(models.values()))
        return section, _summary(self._best(section))

    def _fitted(self, samples: Samples, rate_hz: float, lag_s: float = 0.0) -> list[Dynamics]:
        """With the airspeed, and without."""
        lag_s = lag_s or fit.servo_lag_s(samples, rate_hz)
        cruises_ms = dict.fromkeys((fit.cruise_of(samples), None))
        models = (fit.fit_dynamics(self._graph, samples, rate_hz, c, lag_s) for c in cruises_ms)
        return [model for model in models if model]

    def _best(self, section: PlaneSection) -> Dynamics:
        groups = self.groups
        fitting = [d for d in section.dynamics if d.rate_hz <= self.rate_hz and _usable(d, groups)]
        if not fitting:
            raise StandsAside("the log lacks the signals that the profile was learnt from")
        best = max(fitting, key=lambda d: (len(_usable(d, groups)), d.rate_hz, bool(d.cruise_ms)))
        # Or it would call the plane normal while it is blind to a part.
        seen = {model.node for model in _usable(best, groups)}
        for model in _usable(best, self._logged):
            if model.sense and model.node not in seen:
                slow = " and ".join(sorted(model.groups - groups.keys()))
                raise StandsAside(f"it needs the {slow} at {SLOWEST_HZ:g} Hz or more")
        return best


def _usable(dynamics: Dynamics, groups: Groups) -> list[NodeModel]:
    """For each node its best model, and a stand-in only for a node that has none."""
    nodes: dict[str, NodeModel] = {}
    for model in dynamics.nodes:
        better = nodes.get(STANDS_IN_FOR.get(model.node, ""))
        if model.groups <= groups.keys() and not (better and better.sense):
            nodes.setdefault(model.node, model)
    return list(nodes.values()) if "airspeed" in groups or not dynamics.cruise_ms else []


def _summary(dynamics: Dynamics) -> Statement:
    """It tells of the part that it sees least well."""
    limits = {model.terms[0]: least_limit(model) for model in dynamics.nodes if model.sense}
    if not limits:
        return Code.LEARNT_SETPOINTS(flown_s=dynamics.flown_s)
    part = max(limits, key=lambda name: limits[name])
    return Code.LEARNT_PLANE(flown_s=dynamics.flown_s, part=_PARTS[part], share=limits[part])
