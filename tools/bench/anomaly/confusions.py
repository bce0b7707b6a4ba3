"""Scores the scenes that mislead a one-motor detector, by what the joined monitor says."""

from collections.abc import Iterator, Sequence

import numpy as np

from rotorwatch.finding import Kind
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.sim import Fault, Run
from tools.bench import Figures, count_of
from tools.bench.anomaly import scenes
from tools.bench.anomaly.fleet import Fleet

AT_ONCE, IN_TURN = "two motors at once", "two motors in turn"
LIKE_A_LOAD = "two motors at once, of opposite spin"
TWISTED = "a twisted motor"


def _results(fleet: Fleet, run: Run) -> Iterator[tuple[Sequence[Fault], Result]]:
    for index, faults in enumerate(run.truth.all_faults):
        yield faults, judge(run.flight(index), fleet.profile(index))


def _named(result: Result) -> set[str]:
    return {suspect.actuator for suspect in result.suspects if suspect.actuator}


def run(fleet: Fleet, count: int) -> Figures:
    """Right is: no motor for a disturbance, both for two motors, a yaw imbalance for a twist."""
    airframe = fleet.aircraft.airframe
    spins = dict(zip(airframe.motor_names, np.sign(airframe.mixer()[3]), strict=True))
    tallies: dict[str, list[tuple[bool, bool, bool]]] = {}

    def tally(scene: str, right: bool, faults: Sequence[Fault], result: Result) -> None:
        wrong = bool(_named(result) - {fault.actuator for fault in faults})
        tallies.setdefault(scene, []).append((right, result.verdict.is_alarm, wrong))

    for name in scenes.DISTURBANCES:
        for faults, result in _results(fleet, scenes.disturbed(fleet, name, count)):
            tally(name, not any(suspect.actuators for suspect in result.suspects), faults, result)
    for in_turn in (False, True):
        for faults, result in _results(
            fleet, scenes.two_motors(fleet, count * (2 - in_turn), in_turn)
        ):
            # Their yaws cancel, which leaves what a load leaves.
            cancel = not sum(spins[fault.actuator] for fault in faults)
            scene = IN_TURN if in_turn else LIKE_A_LOAD if cancel else AT_ONCE
            tally(scene, _named(result) == {fault.actuator for fault in faults}, faults, result)
    for faults, result in _results(fleet, scenes.twisted(fleet, count // 2)):
        kinds = [suspect.kind for suspect in result.suspects]
        tally(TWISTED, kinds == [Kind.YAW_IMBALANCE], faults, result)
    columns = ("right", "alarms", "sound_motor_named")
    return {
        scene: dict(zip(columns, map(count_of, zip(*own, strict=True)), strict=True))
        | {"hours": len(own) * scenes.DURATION_S / 3600}
        for scene, own in tallies.items()
    }
