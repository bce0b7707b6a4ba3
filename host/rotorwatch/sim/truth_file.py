"""The truth of a run, as the JSON that is written beside its logs."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from rotorwatch.sim.run import Run

TRUTH_VERSION = 1


def truth_to_json(run: Run, files: Sequence[str]) -> dict[str, Any]:
    """`files` names each vehicle's log."""
    airframe = run.scenario.aircraft.airframe
    return {
        "version": TRUTH_VERSION,
        "airframe": airframe.name,
        "vehicles": [_of_vehicle(run, vehicle, file) for vehicle, file in enumerate(files)],
    }


def _of_vehicle(run: Run, vehicle: int, file: str) -> dict[str, Any]:
    truth, aircraft = run.truth, run.scenario.aircraft
    faults = [
        {**asdict(fault), "position": aircraft.airframe.position_of(fault.actuator)}
        for fault in truth.all_faults[vehicle]
    ]
    disturbance = run.scenario.disturbances[vehicle] if run.scenario.disturbances else None
    changes = np.flatnonzero(np.diff(truth.airborne[vehicle], prepend=False, append=False))
    edges_s = np.append(run.time_s, run.time_s[-1])[changes]
    return {
        "file": file,
        "mass_kg": round(float(aircraft.mass_kg[vehicle]), 4),
        "fault": faults[0] if faults else None,
        "onset_s": _time_or_none(truth.onset_s[vehicle]),
        "lost_control_s": _time_or_none(truth.lost_control_s[vehicle]),
        "airborne_s": edges_s.reshape(-1, 2).tolist(),
        "faults": [
            {**fault, "onset_s": _time_or_none(onset_s)}
            for fault, onset_s in zip(faults, truth.all_onsets_s[vehicle], strict=False)
        ],
        "disturbance": disturbance and {"name": disturbance.name, **asdict(disturbance)},
    }


def _time_or_none(time_s: float) -> float | None:
    return float(time_s) if math.isfinite(time_s) else None
