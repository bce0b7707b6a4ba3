"""The curves that the method leaves for reports and trends."""

from collections.abc import Mapping, Sequence

import numpy as np

from rotorwatch.detectors.orders.section import NAME
from rotorwatch.finding import Finding, Kind
from rotorwatch.flight import MOTORS, Signal

# Its amplitude over the healthy one.
AMPLITUDE_RATIOS = {motor: f"{NAME}.{motor}" for motor in MOTORS}
SPEEDS_HZ = {motor: f"{NAME}.{motor}_hz" for motor in MOTORS}

# With no profile, the strongest rotor's amplitude over the next one's.
STRONGEST_OVER_NEXT = f"{NAME}.lead"


def median_ratios(traces: Mapping[str, Signal]) -> dict[str, float]:
    """Each rotor's median over the flight; empty if the lines were not followed."""
    found = {motor: traces[name] for motor, name in AMPLITUDE_RATIOS.items() if traces.get(name)}
    return {motor: float(np.median(trace.values)) for motor, trace in found.items()}


def reported_ratios(traces: Mapping[str, Signal], findings: Sequence[Finding]) -> dict[str, float]:
    """Each rotor's median ratio or, for a suspect, the severity of its latest finding."""
    ratios = median_ratios(traces)
    for suspect in (finding.suspect for finding in findings):
        if ratios and suspect.kind is Kind.IMBALANCE and suspect.severity:
            ratios |= dict.fromkeys(suspect.actuators, suspect.severity)
    return ratios
