"""The geometry of the two drawings: the top view, and the anomaly method's signed graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from rotorwatch.airframe import Airframe
from rotorwatch.finding import actuator_in_words

_REACH = 104.0  # of the rotors' tips from the centre, in the top view's units
_LARGEST_ROTOR = 0.5  # of the longest arm
_COAXIAL_ARMS = {"upper": 1.0, "lower": 0.52, None: 1.0}
_BAR_RATIO_RANGE = (0.5, 4.0)

_GRAPH_WIDTH = 360
_ROW_PITCH = 96
_NODE_HEIGHT = 44
_WIDEST_NODE = 84


@dataclass(frozen=True)
class RotorDisc:
    number: int
    x: float
    y: float
    radius: float
    clockwise: bool
    lower: bool


def rotors_of(airframe: Airframe) -> list[RotorDisc]:
    """Nose up. The lower rotor of a coaxial pair is drawn further in on the same arm."""
    longest = max(motor.arm for motor in airframe.motors)
    places = [
        (motor.right * share, -motor.forward * share)
        for motor in airframe.motors
        for share in [_COAXIAL_ARMS[motor.deck] / longest]
    ]
    nearest = min(math.dist(a, b) for a, b in combinations(places, 2))
    radius = max(0.2, min(_LARGEST_ROTOR, 0.46 * nearest))
    scale = _REACH / (max(abs(along) for place in places for along in place) + radius)
    return [
        RotorDisc(
            number=number,
            x=round(x * scale, 1),
            y=round(y * scale, 1),
            radius=round(radius * scale, 1),
            clockwise=motor.spin == "cw",
            lower=motor.deck == "lower",
        )
        for number, (motor, (x, y)) in enumerate(zip(airframe.motors, places, strict=True), 1)
    ]


@dataclass(frozen=True)
class Bar:
    """A rotor's vibration. `filled` and `healthy` are shares of the bar's length."""

    times: float
    filled: float
    healthy: float


def bars_of(times: Mapping[str, float]) -> dict[str, Bar]:
    """On one logarithmic scale, which reaches to the highest."""
    lowest, highest = _BAR_RATIO_RANGE[0], max([_BAR_RATIO_RANGE[1], *times.values()])

    def share(value: float) -> float:
        return round(math.log(max(value, lowest) / lowest) / math.log(highest / lowest), 3)

    return {motor: Bar(value, share(value), share(1)) for motor, value in times.items()}


@dataclass(frozen=True)
class GraphNode:
    x: float  # of its middle
    y: float  # of its top
    width: float
    title: str
    state: str  # in words
    sign: int | None  # None: not in the log
    on_path: bool
    is_actuator: bool


@dataclass(frozen=True)
class GraphLink:
    start: GraphNode
    end: GraphNode
    sign: int
    on_path: bool


@dataclass(frozen=True)
class GraphDrawing:
    nodes: Sequence[GraphNode]
    links: Sequence[GraphLink]
    height: int
    moved: Sequence[str]
    node_height: int = _NODE_HEIGHT
    width: int = _GRAPH_WIDTH


def graph_of(details: Mapping[str, Any]) -> GraphDrawing:
    """From an anomaly finding's details: a row a layer, the actuators on top."""
    states, layers = details["states"], details["layers"]
    if not states.keys() & layers[-1]:
        layers = layers[:-1]
    path = {(cause, effect) for cause, effect, _ in details["path"]}
    walked = {name for edge in path for name in edge}
    nodes: dict[str, GraphNode] = {}
    for row, layer in enumerate(layers):
        pitch = _GRAPH_WIDTH / len(layer)
        for column, name in enumerate(layer):
            sign = states.get(name, 0 if row == 0 else None)
            nodes[name] = GraphNode(
                x=round((column + 0.5) * pitch, 1),
                y=2 + row * _ROW_PITCH,
                width=round(min(_WIDEST_NODE, pitch - 4), 1),
                title=actuator_in_words(name).replace("command", "cmd"),
                state=_state_in_words(name, sign, is_actuator=row == 0),
                sign=sign,
                on_path=name in walked,
                is_actuator=row == 0,
            )
    links = [
        GraphLink(nodes[cause], nodes[effect], sign, (cause, effect) in path)
        for cause, effect, sign in details["edges"]
        if cause in nodes and effect in nodes
    ]
    return GraphDrawing(
        nodes=list(nodes.values()),
        links=sorted(links, key=lambda link: link.on_path),
        height=(len(layers) - 1) * _ROW_PITCH + _NODE_HEIGHT + 4,
        moved=[moved["words"] for moved in details["moved"]],
    )


def _state_in_words(name: str, sign: int | None, *, is_actuator: bool) -> str:
    if sign is None:
        return "not seen"
    if sign == 0:
        return "" if is_actuator else "as usual"
    if name.startswith(("roll", "yaw", "bank", "side")):
        return "right ►" if sign > 0 else "◄ left"
    if name.startswith(("pitch", "nose")):
        return "▲ up" if sign > 0 else "▼ down"
    return "▲ more" if sign > 0 else "▼ less"
