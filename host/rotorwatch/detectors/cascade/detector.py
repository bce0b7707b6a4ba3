"""Judges a vehicle's windows, and looks at its neighbours'."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.cascade.features import DOUBTS, Singles, Unrest, unrest
from rotorwatch.detectors.cascade.network import NAME, NOBODY, Diagnosis, Network, nearest_views
from rotorwatch.detectors.cascade.rows import Ring
from rotorwatch.detectors.cascade.section import CascadeSection
from rotorwatch.detectors.cascade.tally import VOTES_TO_ACCUSE_OF_FLUCTUATION, Tally, Vote
from rotorwatch.detectors.cascade.watch import MOMENTS_HZ, Moments, Watch
from rotorwatch.finding import Finding, State, Suspect
from rotorwatch.flight import Chunk
from rotorwatch.statement import Code, Statement

# The network is asked only about a window whose `unrest` passes these, and the aircraft's own
# healthy level by a margin. So no alarm rests on the network alone, and health costs little.
LEAST_IMBALANCE = 0.04
LEAST_JITTER = 0.015
_IMBALANCE_MARGIN, _JITTER_MARGIN = 2.0, 1.3
_LEAST_DRAG_G = 0.05
_SEEN_DRAG = 2.0  # times the healthy flights' drag
# Wind yaws an aircraft whose mass is off centre just as a weak motor does, and a calm hover cannot
# show by how much. For each g of drag: the imbalance for each arm's length off, and the most.
_IMBALANCE_PER_ARM, _MOST_IMBALANCE = 40.0, 1.6
_ALONE = np.zeros((1, 1), np.int64)


class _Vehicle:
    def __init__(self, section: CascadeSection, network: Network) -> None:
        self.ring = Ring.of(section.airframe)
        self.watch = Watch(self.ring, section.baseline(), network.settings)
        self.tally = Tally()
        self._section = section
        thrust = np.power(section.hover_command, section.exponent)
        off_centre = np.hypot(*self.ring.mixer[1:3] @ thrust) / thrust.sum()
        self._imbalance_per_g = min(_IMBALANCE_PER_ARM * off_centre, _MOST_IMBALANCE)

    def restless(self, moments: Moments) -> NDArray[np.bool_]:
        now, section = unrest(moments.physics), self._section
        # The baseline's error grows as the airflow passes what the healthy flights showed.
        beyond = np.maximum(now.drag_g / max(section.usual_drag_g, _LEAST_DRAG_G), 1)
        least = LEAST_IMBALANCE + self._imbalance_per_g * self._unseen_g(now)
        imbalance = np.maximum(_IMBALANCE_MARGIN * section.usual_imbalance * beyond, least)
        jitter = max(_JITTER_MARGIN * section.usual_jitter, LEAST_JITTER)
        return (now.imbalance > imbalance) | (now.jitter > jitter)

    def vote(self, diagnosis: Diagnosis, moments: Moments, index: int) -> Vote | None:
        (unseen_g,) = self._unseen_g(unrest(moments.features.physics[0][moments.ticks[[index]]]))
        return Vote.of(diagnosis, 0, self.ring, float(unseen_g))

    def _unseen_g(self, now: Unrest) -> Singles:
        return np.maximum(now.drag_g - _SEEN_DRAG * self._section.usual_drag_g, 0)


class CascadeDetector:
    """Its state follows from its own windows alone; what it sees of a neighbour is a note."""

    slowest_test_s = VOTES_TO_ACCUSE_OF_FLUCTUATION / MOMENTS_HZ

    def __init__(
        self,
        network: Network,
        section: CascadeSection,
        neighbours: Mapping[str, CascadeSection],
        tracer: Tracer,
    ) -> None:
        self._network, self._tracer = network, tracer
        self._own = _Vehicle(section, network)
        self._neighbours = {
            name: _Vehicle(neighbours[name], network) for name in sorted(neighbours)
        }
        self._seen: dict[str, tuple[float, Suspect]] = {}
        self._said: tuple[State, Code | None] = (State.UNKNOWN, None)

    def update(self, chunk: Chunk) -> list[Finding]:
        moments = self._own.watch.update(chunk.signals, chunk.end_s)
        others = [
            vehicle.watch.update(chunk.neighbours.get(name, {}), chunk.end_s)
            for name, vehicle in self._neighbours.items()
        ]
        if not len(moments):
            return []
        if others:
            self._look_around(moments, others)
        return self._judge(moments)

    def notes(self) -> list[Statement]:
        return [
            Code.NEIGHBOUR_FAULTY(name=name, time_s=time_s, suspect=suspect.describe())
            for name, (time_s, suspect) in self._seen.items()
        ]

    def _judge(self, moments: Moments) -> list[Finding]:
        tally, findings = self._own.tally, []
        chances = np.full(len(moments), np.nan)
        columns = (moments.time_s, moments.airborne, moments.doubt, self._own.restless(moments))
        for index, (time_s, airborne, doubt, restless) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        ):
            if not airborne:
                self._own.tally = tally = Tally()
                findings += self._say(time_s, State.UNKNOWN)
            elif doubt:
                tally.interrupt()
                if tally.suspect is None:
                    findings += self._say(time_s, State.UNKNOWN, DOUBTS[doubt])
            else:
                vote, chances[index] = None, 0.0
                # A fluctuation has its quiet seconds, so one that has shown is followed up.
                if restless or tally.follows_a_fluctuation:
                    # One window a call: in a batch, rounding would depend on the chunk's length.
                    diagnosis = self._network.diagnose(moments.inputs(index)[None], _ALONE)
                    vote = self._own.vote(diagnosis, moments, index)
                    chances[index] = diagnosis.vehicle[0, 1]
                changed = tally.add(vote)
                if tally.suspect is None:
                    findings += self._say(time_s, State.NORMAL)
                elif changed:
                    findings.append(self._alarm(time_s, tally.suspect, tally.entropy_bits))
        self._tracer.add(f"{NAME}.fault_probability", moments.time_s, chances)
        return findings

    def _say(self, time_s: float, state: State, why: Code | None = None) -> list[Finding]:
        if (state, why) == self._said:
            return []
        self._said = (state, why)
        return [Finding(time_s, NAME, state, why() if why else None)]

    def _alarm(self, time_s: float, suspect: Suspect, entropy_bits: float) -> Finding:
        self._said = (State.FAULTY, None)
        details = {"entropy_bits": round(entropy_bits, 3), "model": self._network.model.card.digest}
        return Finding(time_s, NAME, State.FAULTY, Code.NETWORK_RESIDUAL(), suspect, details)

    def _look_around(self, own: Moments, others: list[Moments]) -> None:
        """Show the network the nearest neighbours whenever one of them is restless."""
        count, names, vehicles = len(own), list(self._neighbours), [*self._neighbours.values()]
        present, restless = np.zeros((2, count, len(others)), bool)
        places = np.full((count, 1 + len(others), 3), np.nan)
        theirs = np.zeros((count, len(others)), np.int64)
        places[:, 0] = own.places
        for seat, (vehicle, moments) in enumerate(zip(vehicles, others, strict=True)):
            # A neighbour's stream may have begun later, or paused.
            _, mine, its = np.intersect1d(own.time_s, moments.time_s, return_indices=True)
            if len(mine):
                theirs[mine, seat] = its
                present[mine, seat] = moments.doubt[its] == 0
                restless[mine, seat] = vehicle.restless(moments)[its]
                places[mine, 1 + seat] = moments.places[its]
        everyone = np.column_stack((np.ones(count, bool), present))
        views = nearest_views(places, everyone, self._network.settings.neighbours)[:, 0]
        for index in np.flatnonzero(own.airborne & (own.doubt == 0)).tolist():
            near = [seat - 1 for seat in views[index, 1:].tolist() if seat != NOBODY]
            votes: dict[int, Vote | None] = {}
            if restless[index, near].any():
                seen = [others[seat].inputs(theirs[index, seat]) for seat in near]
                windows = np.stack([own.inputs(index), *seen])
                diagnosis = self._network.diagnose(windows, np.arange(len(windows))[None])
                chosen = int(diagnosis.vehicle[0].argmax()) - 2  # past "nobody" and itself
                if chosen >= 0 and restless[index, near[chosen]]:
                    seat = near[chosen]
                    votes[seat] = vehicles[seat].vote(diagnosis, others[seat], theirs[index, seat])
            for seat in near:
                tally = vehicles[seat].tally
                if tally.add(votes.get(seat)) and tally.suspect:
                    since_s, _ = self._seen.get(names[seat], (own.time_s[index], None))
                    self._seen[names[seat]] = (since_s, tally.suspect)
