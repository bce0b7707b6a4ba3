"""The options that say what `rotorwatch simulate` flies."""

import functools
import math
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.cli.options import FiniteNumber
from rotorwatch.finding import Kind
from rotorwatch.sim import PATTERNS, Fault, Formation, Mission, Scenario, Wind, draw_aircraft
from rotorwatch.sim.aircraft import MASS_RANGE_KG, Aircraft, Multirotors
from rotorwatch.sim.disturbances import DISTURBANCES, Disturbance, HandCatch, draw_disturbance
from rotorwatch.sim.formation import DIAMOND_ROWS
from rotorwatch.sim.scenario import MAX_WIND_MS, TWIST, FaultKind

_DEFAULT_MASS_RANGE_KG = (1.0, 2.5)
_DEFAULT_DURATION_S = {"multirotor": 60.0, "plane": 120.0}
_SHORTEST_ROUND_TRIP_S = {"multirotor": 25.0, "plane": 50.0}
_DEFAULT_SEVERITY: dict[FaultKind, float] = {
    Kind.EFFICIENCY_LOSS: 0.3,
    Kind.FLUCTUATION: 0.15,
    Kind.LOCK: 0.9,
    Kind.LOOSE: 1.0,
    TWIST: 8.0,
    Kind.IMBALANCE: 3.0,
}
_KINDS = {str(kind): kind for kind in _DEFAULT_SEVERITY}
_DEFAULT_STUCK_PLANE_OUTPUT = 0.1
_FAULT_DETAILS = {"--kind": "kind", "--severity": "severity", "--at": "at_s", "--ramp": "ramp_s"}
# Of the flight's duration.
_DEFAULT_START_SHARE = 0.4
_DEFAULT_CATCH_SHARE = 0.8


def _option(*names: str, **settings: Any) -> Callable[..., Any]:
    return click.option(*names, show_default=True, **settings)


_OPTIONS = (
    _option("--airframe", default="quad-x", metavar="NAME", help="A built-in name, or a file."),
    _option("--aircraft", type=click.IntRange(0), default=1, metavar="N",
            help="Which random aircraft. The same number is the same aircraft."),
    _option("--mass", "mass_kg", type=FiniteNumber(*MASS_RANGE_KG), metavar="KG",
            help="Otherwise drawn from 1 to 2.5 kg."),
    _option("--payload", type=(FiniteNumber(0, 0.5), FiniteNumber(-1, 1), FiniteNumber(-1, 1)),
            metavar="SHARE FORWARD RIGHT",
            help="An added share of the mass, and its place in arm lengths."),
    _option("--seed", type=click.IntRange(0), default=1, metavar="N",
            help="Draws the route, the wind's direction and all noise."),
    _option("--duration", "duration_s", type=FiniteNumber(1), metavar="S",
            help="Otherwise 60 s, or 120 s for a plane."),
    _option("--pattern", type=click.Choice(PATTERNS, case_sensitive=False), default="mixed"),
    _option("--in-air", is_flag=True, help="Leave out the take-off and the landing."),
    _option("--wind", "wind_ms", type=FiniteNumber(0, MAX_WIND_MS), default=3.0, metavar="M/S",
            help="The steady wind. Gusts and turbulence grow with it."),
    _option("--formation", type=click.Choice(list(DIAMOND_ROWS)), help="Fly a diamond."),
    _option("--fault", "actuators", metavar="ACTUATOR", multiple=True,
            help="motor1..., or engine, aileron, elevator, rudder, left_wing, right_wing. "
                 "Repeat it for several, with the next four options once or once for each."),
    _option("--kind", type=click.Choice(list(_KINDS), case_sensitive=False), multiple=True,
            help="Otherwise efficiency_loss."),
    _option("--severity", type=float, multiple=True,
            help="The share lost, its deviation, the output held, degrees of twist, or times the "
                 "healthy imbalance."),
    _option("--at", "at_s", type=FiniteNumber(0), metavar="S", multiple=True,
            help="When the fault starts; 0 is before take-off. Otherwise at 40% of the flight."),
    _option("--ramp", "ramp_s", type=FiniteNumber(0), metavar="S", multiple=True,
            help="Let the fault grow slowly."),
    _option("--faulty-vehicle", type=click.IntRange(1), metavar="N",
            help="In a formation. Otherwise 1, the leader."),
    _option("--disturbance", type=click.Choice(DISTURBANCES, case_sensitive=False),
            help="Something harmless, of a size that --seed draws."),
    _option("--disturbance-at", "disturbance_at_s", type=FiniteNumber(0), metavar="S",
            help="Otherwise at 40% of the flight, or 80% for a hand catch."),
    _option("--esc", "esc_telemetry", is_flag=True, help="Log each motor's speed and current."),
)  # fmt: skip


def with_scenario(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass `scenario` and the `name` that identifies its aircraft."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        aircraft, name = _aircraft(given)
        kind, in_air = aircraft.airframe.kind, given.pop("in_air")
        duration_s = given.pop("duration_s") or _DEFAULT_DURATION_S[kind]
        if not in_air and duration_s < _SHORTEST_ROUND_TRIP_S[kind]:
            raise click.UsageError(
                f"taking off and landing needs a --duration of {_SHORTEST_ROUND_TRIP_S[kind]:g} s "
                "or more; for a shorter flight add --in-air"
            )
        seed = given.pop("seed")
        scenario = Scenario(
            aircraft,
            duration_s,
            seed,
            Mission(given.pop("pattern"), take_off=not in_air, land=not in_air),
            Wind(given.pop("wind_ms")),
            _faults(given, aircraft, duration_s),
            Formation(len(aircraft)) if len(aircraft) > 1 else None,
            _disturbances(given, aircraft, duration_s, seed),
            given.pop("esc_telemetry"),
        )
        command(scenario=scenario, name=name, **given)

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options


def _aircraft(given: dict[str, Any]) -> tuple[Aircraft, str]:
    """A formation is of one model, so that one profile serves it all."""
    airframe, number = load_airframe(given.pop("airframe")), given.pop("aircraft")
    mass_kg, count = given.pop("mass_kg"), given.pop("formation") or 1
    aircraft = draw_aircraft(
        airframe, 1, number, (mass_kg, mass_kg) if mass_kg else _DEFAULT_MASS_RANGE_KG
    )
    if mass_kg and not math.isclose(aircraft.mass_kg[0], mass_kg, rel_tol=1e-3):
        raise click.UsageError(f"a plane weighs at least {aircraft.mass_kg[0]:g} kg")
    if payload := given.pop("payload"):
        if not isinstance(aircraft, Multirotors):
            raise click.UsageError("only a multirotor takes a --payload")
        aircraft = aircraft.with_payload(*payload)
    name = f"simulated-{airframe.name}-{number}" + (f"-{mass_kg:g}kg" if mass_kg else "")
    return aircraft.take([0] * count), name


def _faults(given: dict[str, Any], aircraft: Aircraft, duration_s: float) -> list[list[Fault]]:
    actuators, vehicle = given.pop("actuators"), given.pop("faulty_vehicle")
    details = {option: given.pop(name) for option, name in _FAULT_DETAILS.items()}
    if not actuators:
        if vehicle or any(details.values()):
            raise click.UsageError("say with --fault which actuator breaks, such as --fault motor3")
        return []
    for option, values in details.items():
        if len(values) not in (0, 1, len(actuators)):
            raise click.UsageError(f"give {option} once, or once for each --fault")
    if (vehicle or 1) > len(aircraft):
        raise click.UsageError(f"--faulty-vehicle is at most {len(aircraft)} here")
    faults: list[list[Fault]] = [[] for _ in range(len(aircraft))]
    for n, actuator in enumerate(actuators):
        kind, severity, at_s, ramp_s = (v[n % len(v)] if v else None for v in details.values())
        kind = _KINDS[kind or Kind.EFFICIENCY_LOSS]
        if severity is None:
            stuck_plane = kind == Kind.LOCK and aircraft.airframe.kind == "plane"
            severity = _DEFAULT_STUCK_PLANE_OUTPUT if stuck_plane else _DEFAULT_SEVERITY[kind]
        at_s = _start_s("--at", at_s, _DEFAULT_START_SHARE, duration_s)
        faults[(vehicle or 1) - 1].append(
            Fault(actuator.lower(), kind, severity, at_s, ramp_s or 0.0)
        )
    return faults


def _disturbances(
    given: dict[str, Any], aircraft: Aircraft, duration_s: float, seed: int
) -> list[Disturbance]:
    name, at_s = given.pop("disturbance"), given.pop("disturbance_at_s")
    if name is None:
        if at_s is not None:
            raise click.UsageError("--disturbance-at needs a --disturbance")
        return []
    share = _DEFAULT_CATCH_SHARE if name == HandCatch.name else _DEFAULT_START_SHARE
    start_s = _start_s("--disturbance-at", at_s, share, duration_s)
    disturbance = draw_disturbance(name, aircraft.airframe, np.random.default_rng(seed), start_s)
    if at_s is not None and not hasattr(disturbance, "start_s"):
        raise click.UsageError(f"{name} is there from the start, and takes no --disturbance-at")
    return [disturbance] * len(aircraft)


def _start_s(option: str, at_s: float | None, default_share: float, duration_s: float) -> float:
    at_s = round(default_share * duration_s, 1) if at_s is None else at_s
    if at_s >= duration_s:
        raise click.UsageError(f"{option} {at_s:g} is not within the flight's {duration_s:g} s")
    return at_s
