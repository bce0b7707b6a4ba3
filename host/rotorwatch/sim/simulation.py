"""The loop that joins wind, sensors, autopilot and physics, and logs them."""

import math
from collections.abc import Collection
from typing import cast

import numpy as np

from rotorwatch import flight
from rotorwatch.errors import RotorwatchError
from rotorwatch.sim.aircraft import Multirotors, Planes
from rotorwatch.sim.batch import Array, NoisePool
from rotorwatch.sim.body import Body
from rotorwatch.sim.effects import effects_of
from rotorwatch.sim.effects.effect import SimulationParts
from rotorwatch.sim.effects.fittings import refitted
from rotorwatch.sim.equipment import Battery, Sensors
from rotorwatch.sim.faults import Faults
from rotorwatch.sim.multirotor import MultirotorPhysics
from rotorwatch.sim.multirotor_pilot import MultirotorPilot
from rotorwatch.sim.plane import PlanePhysics
from rotorwatch.sim.plane_pilot import PlanePilot
from rotorwatch.sim.route import Route
from rotorwatch.sim.run import Run, Truth
from rotorwatch.sim.scenario import STEP_HZ, STEP_S, Scenario
from rotorwatch.sim.wind import WindField

_SETTLING_STEPS = 3 * STEP_HZ  # flown before time 0, when the flight starts in the air
_ADAPT_STEPS = 25
_MAX_NOISE_ROWS = 9
_OVERTURNED = math.cos(math.radians(80))
_SPINNING_RADS = math.tau
_CRASH_MS = 3.0


class Simulation:
    """A scenario in flight. How it is cut into slices changes nothing."""

    def __init__(
        self,
        scenario: Scenario,
        log_rate_hz: float = STEP_HZ,
        signals: Collection[str] | None = None,
    ) -> None:
        if not (
            0 < log_rate_hz <= STEP_HZ
            and math.isclose(round(STEP_HZ / log_rate_hz) * log_rate_hz, STEP_HZ)
        ):
            raise RotorwatchError(f"the log's rate must divide {STEP_HZ} Hz, as 50, 20 or 10 do")
        self._scenario, self._log_steps = scenario, round(STEP_HZ / log_rate_hz)
        craft, rng = scenario.aircraft, np.random.default_rng(scenario.seed)
        if isinstance(craft, Multirotors) and any(scenario.disturbances):
            craft = refitted(craft, scenario.disturbances)
        # A stream each, so that a fault changes neither the wind nor the sensors' noise.
        for_wind, for_sensors, for_faults, for_wing = (
            NoisePool(stream, _MAX_NOISE_ROWS * len(craft)) for stream in rng.spawn(4)
        )
        self.body = body = Body(craft.mass_kg, craft.inertia_kgm2, STEP_S)
        self.wind = wind = WindField(scenario, rng, for_wind)
        self._battery, self._sensors = Battery(craft, rng), Sensors(craft, for_sensors)
        self._faults = Faults(scenario, for_faults)
        self._physics: MultirotorPhysics | PlanePhysics
        self._pilot: MultirotorPilot | PlanePilot
        in_air = not scenario.mission.take_off
        if isinstance(craft, Planes):
            self._physics = PlanePhysics(craft, body, self._faults, wind, for_wing)
            self._pilot = PlanePilot(scenario, craft, body, self._sensors, self._physics, wind, rng)
            outputs = (*flight.PLANE_OUTPUTS, "airspeed_ms")
        else:
            route = Route(scenario, rng, *map(scenario.of_leaders, (wind.speed_ms, wind.from_rad)))
            self._physics = MultirotorPhysics(craft, body, self._faults)
            self._pilot = MultirotorPilot(scenario, craft, body, self._sensors, route)
            if in_air:
                self._pilot.trim(self._physics.trim())
            bare = cast(Multirotors, scenario.aircraft)
            parts = SimulationParts(bare, craft, body, self._battery, route, self._pilot)
            self._physics.effects = [
                e.act for e in effects_of(scenario.disturbances, parts, rng.spawn(1)[0])
            ]
            outputs = craft.actuators  # type: ignore[assignment]
        escs: tuple[str, ...] = ()
        if scenario.esc_telemetry:
            self._full_speed_hz = cast(Multirotors, scenario.aircraft).full_speed_hz
            escs = (*flight.RPM[: len(outputs)], *flight.CURRENT[: len(outputs)])
        names = (
            *(*flight.ACCEL, *flight.GYRO, *flight.ATTITUDE, *flight.POSITION, *flight.VELOCITY),
            *(*flight.ATTITUDE_CMD, *flight.RATE_CMD, *outputs, "battery_v", "armed", "landed"),
            *escs,
        )
        if unknown := set(signals or ()) - set(names):
            raise RotorwatchError(f"the simulator has no signal {min(unknown)!r}")
        self._names = [name for name in names if signals is None or name in signals]
        self._rows = None if signals is None else [names.index(name) for name in self._names]
        self._lost = np.zeros(len(craft), bool)
        self._lost_s = np.full(len(craft), np.inf)
        self._asked_s = 0.0
        self._step = -_SETTLING_STEPS * in_air
        if not in_air:
            body.stand()
        while self._step < 0:
            self._control()
            self._move()

    @property
    def time_s(self) -> float:
        return self._step / STEP_HZ

    @property
    def finished(self) -> bool:
        return self._asked_s >= self._scenario.duration_s

    def advance(self, duration_s: float) -> Run:
        """Fly on, at most to the scenario's end, and give the log of that stretch alone."""
        self._asked_s = min(self._asked_s + duration_s, self._scenario.duration_s)
        steps = range(self._step, round(self._asked_s * STEP_HZ))
        logged = steps[-self._step % self._log_steps :: self._log_steps]
        count, faults = len(self._lost), self._faults.layers[0]
        log = np.empty((len(logged), len(self._names), count), np.float32)
        outputs = np.empty((3, len(logged), count), np.float32)
        supported = np.empty((len(logged), count), bool)
        for step in steps:
            self._control()
            row = logged.index(step) if step in logged else None
            if row is not None:
                self._write(log[row])
                np.logical_or(self.body.on_ground, self.body.held, out=supported[row])
            self._move()
            if row is not None:
                outputs[0, row], outputs[1, row] = faults.commanded, faults.delivered
                outputs[2, row] = faults.severity
        commanded, delivered, severity = outputs.transpose(0, 2, 1)
        return Run(
            self._scenario,
            np.array(logged) / STEP_HZ,
            STEP_HZ / self._log_steps,
            dict(zip(self._names, log.transpose(1, 2, 0), strict=True)),
            Truth(
                faults.of_vehicles,
                faults.onset_s.copy(),
                self._lost_s.copy(),
                commanded,
                delivered,
                severity,
                ~supported.T,
                self._faults.of_vehicles,
                np.stack([layer.onset_s for layer in self._faults.layers], axis=1),
            ),
        )

    def _control(self) -> None:
        self._sensors.read(self.body, self._physics.effort)
        self._pilot.step(self.time_s, self._lost)

    def _move(self) -> None:
        body, pilot, time_s = self.body, self._pilot, self.time_s
        height_m = -body.position_m[2]
        if self._step % _ADAPT_STEPS == 0:
            self.wind.adapt(height_m, body.velocity_ms)
        wind_ms = self.wind.step(time_s, height_m)
        falling = body.velocity_ms[2] > _CRASH_MS
        self._physics.step(time_s, pilot.outputs, pilot.armed, self._battery.speed_share, wind_ms)
        self._battery.draw(self._physics.effort * np.sqrt(self._physics.effort))
        lost = (body.rotation[2, 2] < _OVERTURNED) | (np.abs(body.rates_rads[2]) > _SPINNING_RADS)
        lost |= body.on_ground & (falling | pilot.must_fly)
        if lost.any():
            self._lost_s[lost & ~self._lost] = max(time_s, 0.0)
            self._lost |= lost
        self._step += 1

    def _write(self, row: Array) -> None:
        sensors, pilot = self._sensors, self._pilot
        blocks = (
            *(sensors.accel_ms2, sensors.gyro_rads, sensors.attitude_rad),
            *(sensors.position_m, sensors.velocity_ms),
            *(pilot.attitude_cmd_rad, pilot.rate_cmd_rads, pilot.outputs),
            *((pilot.airspeed_ms[None],) if isinstance(pilot, PlanePilot) else ()),
            *(self._battery.voltage_v[None], pilot.armed[None], pilot.landed[None]),
        )
        if self._scenario.esc_telemetry and isinstance(self._physics, MultirotorPhysics):
            blocks += self._physics.telemetry(self._full_speed_hz, self._battery.voltage_v)
        if self._rows is None:
            np.concatenate(blocks, out=row)
        else:
            row[:] = np.concatenate(blocks)[self._rows]


def simulate(
    scenario: Scenario, log_rate_hz: float = STEP_HZ, signals: Collection[str] | None = None
) -> Run:
    """Fly the whole scenario. `signals` keeps only those named, which saves memory."""
    return Simulation(scenario, log_rate_hz, signals).advance(scenario.duration_s)
