"""An alarm in words, and its path through the graph for the report."""

from rotorwatch.airframe import Edge
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.residuals import Isolation
from rotorwatch.finding import Finding, State
from rotorwatch.statement import Code

NAME = "anomaly"

# What a node's fall and rise mean, each against what the commands should have produced.
_WORDS = {
    "lift": ("sinks", "rises"),
    "roll": ("rolls left", "rolls right"),
    "pitch": ("pitches down", "pitches up"),
    "yaw": ("yaws left", "yaws right"),
    "thrust": ("slows", "speeds up"),
    "energy": ("glides down", "gains height or speed"),
    "side_force": ("is pushed left", "is pushed right"),
    "bank": ("banks left of its setpoint", "banks right of its setpoint"),
    "nose": ("points below its setpoint", "points above its setpoint"),
    "lift_command": ("gets less throttle", "gets more throttle"),
    "roll_command": ("is steered left", "is steered right"),
    "pitch_command": ("is steered nose down", "is steered nose up"),
    "yaw_command": ("is turned left", "is turned right"),
}


def alarm_finding(time_s: float, isolation: Isolation, graph: SignedGraph, steady: bool) -> Finding:
    moved = [
        {"signal": node, "sign": sign, "words": _WORDS[node][sign > 0]}
        for node, sign in isolation.states.items()
        if sign
    ]
    responses = [str(m["words"]) for m in moved if not str(m["signal"]).endswith("_command")]
    what = " and ".join(filter(None, (", ".join(responses[:-1]), *responses[-1:]))) or "moves"
    code = Code.STEADY_RESIDUAL if steady else Code.SUDDEN_RESIDUAL
    path = [
        edge
        for actuator, direction in isolation.directions.items()
        for edge in graph.path(actuator, direction, isolation.states)
    ]
    details = {
        "test": "steady" if steady else "sudden",
        "moved": moved,
        "layers": graph.layers,
        "edges": [_listed(edge) for edge in graph.edges],
        "states": {**isolation.directions, **isolation.states},
        "path": [_listed(edge) for edge in dict.fromkeys(path)],
    }
    statement = code(moves=what, caveat=isolation.caveat)
    return Finding(time_s, NAME, State.FAULTY, statement, isolation.suspects[0], details)


def _listed(edge: Edge) -> list[str | int]:
    return [edge.cause, edge.effect, edge.sign]
