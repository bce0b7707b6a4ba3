"""A seeded simulator that flies many aircraft at once. See docs/simulator.md."""

from rotorwatch.sim.aircraft import Aircraft, Multirotors, Planes, draw_aircraft
from rotorwatch.sim.disturbances import DISTURBANCES, Disturbance, draw_disturbance
from rotorwatch.sim.formation import Formation
from rotorwatch.sim.run import Run, Truth
from rotorwatch.sim.scenario import PATTERNS, STEP_HZ, TWIST, Fault, Mission, Scenario, Wind
from rotorwatch.sim.simulation import Simulation, simulate
from rotorwatch.sim.vibration import ESC_SIGNALS, Imu, draw_structure, shaken

__all__ = [
    "DISTURBANCES",
    "ESC_SIGNALS",
    "PATTERNS",
    "STEP_HZ",
    "TWIST",
    "Aircraft",
    "Disturbance",
    "Fault",
    "Formation",
    "Imu",
    "Mission",
    "Multirotors",
    "Planes",
    "Run",
    "Scenario",
    "Simulation",
    "Truth",
    "Wind",
    "draw_aircraft",
    "draw_disturbance",
    "draw_structure",
    "shaken",
    "simulate",
]
