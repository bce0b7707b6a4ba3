"""Which of a plane's parts, and what kind of fault."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.plane.terms import TESTS, NodeModel
from rotorwatch.detectors.anomaly.residuals import Isolation
from rotorwatch.detectors.anomaly.scales import Scale
from rotorwatch.detectors.signals.windows import Ticks, box, ticks
from rotorwatch.finding import Kind, Suspect
from rotorwatch.flight import Floats
from rotorwatch.statement import Code

_KIND_AFTER_S = 0.8
_FIRST_ANSWER_S = 0.6  # later than this, the other nodes have been upset in turn
# A wing that lacks a tenth of its lift rolls about as this much aileron does, at cruise.
_AILERON_PER_WING = 0.8
_MIN_WING_LOSS = 0.09


class PlaneIsolator:
    def __init__(self, graph: SignedGraph, nodes: Sequence[NodeModel], rate_hz: float) -> None:
        self._graph, self._nodes, self._rate_hz = graph, nodes, rate_hz
        self._names: list[str] = [model.node for model in nodes]

    def isolate(self, record: Floats, scale: Scale, age: int) -> Isolation | None:
        count, alarm = len(self._nodes), record.shape[1] - 1 - age
        residual, command, load, usable = record[: 4 * count].reshape(4, count, -1)
        pressure, scores = record[4 * count], record[4 * count + 1 :].reshape(TESTS, count, -1)
        onset = max(alarm - ticks(scale.hold_s + scale.window_s / 2, self._rate_hz) - 1, 0)
        first = scores[..., onset : alarm + 1 + ticks(0.3, self._rate_hz)].mean(axis=-1)
        first = np.take_along_axis(first, np.abs(first).argmax(axis=0)[None], axis=0)[0]
        node = self._cause(first)
        after = onset + np.flatnonzero(np.cumprod(usable[node, onset:]))
        before = np.flatnonzero(
            usable[node, : max(alarm - ticks(4 * scale.hold_s + scale.window_s, self._rate_hz), 0)]
        )
        before = before[-ticks(2.0, self._rate_hz) :]
        if len(after) < 2:
            return None
        if not scale.steady and len(before):
            residual = residual - residual[:, before].mean(axis=1, keepdims=True)
        name, way = self._names[node], 1 if first[node] > 0 else -1
        states = dict.fromkeys(self._names, 0) | {name: way}
        if name in ("thrust", "energy"):
            both = [i for i, other in enumerate(self._names) if other in ("thrust", "energy")]
            states |= {self._names[i]: way for i in both if way * first[i] > 0.5}
            # With no throttle to go by, a quiet thrust residual does not clear the engine.
            states = {key: sign for key, sign in states.items() if sign or key != "thrust"}

        kind, severity = None, None
        if self._nodes[node].sense and len(after) > _KIND_AFTER_S * self._rate_hz:
            per = pressure if name != "thrust" else np.ones_like(pressure)
            kind, severity = self._kind(node, residual[node], command[node], per, after)
        if name == "roll" and (lost := self._lift_lost(residual, load, after)):
            states["lift"] = -1 if lost[0] else 0
            if lost[0]:
                kind, severity = Kind.EFFICIENCY_LOSS, lost[1]
        suspects = self._graph.suspects(states)
        # A wing never lifts more than it should, and one that lifts less loses lift.
        directions = {
            actuator: direction
            for actuator, direction in suspects
            if not actuator.endswith("wing") or (direction < 0 and states.get("lift") != 0)
        }
        names = tuple(directions)
        if len(names) == 1:
            suspect = Suspect(names[0], kind=kind, severity=severity)
        else:
            suspect = Suspect(candidates=names)
        caveat = Code.LIKE_A_GLIDE() if self._nodes[node].one_sided else None
        return Isolation((suspect,), states, directions, caveat)

    def _cause(self, scores: Floats) -> int:
        """The most disturbed node. Without power it cannot hold its nose, so that is no cause."""
        size = np.abs(scores)
        node = int(size.argmax())
        powers = [index for index, model in enumerate(self._nodes) if model.one_sided]
        if self._names[node] in ("nose", "bank") and powers and size[powers].max() > 0.6:
            return powers[int(size[powers].argmax())]
        return node

    def _kind(
        self, node: int, residual: Floats, command: Floats, scale: Floats, after: Ticks
    ) -> tuple[Kind | None, float | None]:
        """A stuck surface gives a constant, a damaged one a share of its command, and a loose one
        next to nothing. Each may be told only while the command moves."""
        rows = box(np.array([residual, command]) / scale, ticks(0.15, self._rate_hz))
        extra, asked = rows[:, after[ticks(0.2, self._rate_hz) :]]
        given = asked + extra
        kept = float(np.clip(given @ asked / (asked @ asked + 1e-9), 0, 1))
        as_stuck, as_weak = given.std(), np.sqrt(np.mean((given - kept * asked) ** 2))
        if as_stuck < 0.5 * as_weak and as_stuck < 0.3 * asked.std():
            # The longer it stays stuck, the further the plane strays from what the model knows.
            early = given[: ticks(_FIRST_ANSWER_S, self._rate_hz)]
            return Kind.LOCK, float(early.mean() * self._nodes[node].sense)
        if as_weak > 0.4 * np.sqrt(np.mean(extra**2)):
            return None, None
        if kept < 0.1 and self._names[node] != "thrust":
            return Kind.LOOSE, None
        return Kind.EFFICIENCY_LOSS, 1 - kept

    def _lift_lost(self, residual: Floats, load: Floats, after: Ticks) -> tuple[bool, float] | None:
        """Whether a roll came with less lift, and the share of one wing's; None if unknown.

        With less wing, each g takes more angle of attack, and so more elevator.
        """
        if "pitch" not in self._names or len(after) < 0.25 * self._rate_hz + 1:
            return None
        roll, pitch = self._names.index("roll"), self._names.index("pitch")
        early = after[ticks(0.05, self._rate_hz) : ticks(_FIRST_ANSWER_S, self._rate_hz)]
        if not (part := load[pitch, early].mean()):
            return None
        more = -residual[pitch, early].mean() / part
        by_lift = 2 * more / (1 + abs(more))
        by_roll = abs(residual[roll, early].mean()) / _AILERON_PER_WING
        return bool(by_lift > max(0.15 * by_roll, _MIN_WING_LOSS)), float(np.clip(by_lift, 0, 1))
