"""What a multirotor's commands should have given, and what its sensors measured, tick by tick.

Both are lift, roll, pitch and yaw, in one motor's hover thrust. A motor that gives 0.2 too little
leaves -0.2 times its column of the mixer between them, before the autopilot answers and after.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.intake import Groups, Samples
from rotorwatch.detectors.anomaly.residuals import KnownFault
from rotorwatch.detectors.anomaly.rotor.parameters import RotorParameters
from rotorwatch.detectors.signals.windows import Difference, Flags, Lag
from rotorwatch.finding import Kind
from rotorwatch.flight import ACCEL, ATTITUDE, GRAVITY_MS2, GYRO, RPM, Floats

_USUAL_HOVER = 0.5
_AIRFLOW_LAG_S = 0.1  # keeps the accelerometer's vibration out of the torques
_FLAT_BODY = 0.8  # (Izz - Ixx) / Ixx of a usual multirotor


def groups_for(airframe: Airframe, names: Collection[str]) -> Groups:
    """The groups that these signals allow. The attitude is read only where it adds something."""
    groups = {"motors": airframe.motor_names}
    for key, wanted in (("gyro", GYRO), ("accel", ACCEL), ("speeds", RPM[: len(airframe.motors)])):
        if all(name in names for name in wanted):
            groups[key] = wanted
    if "gyro" not in groups and all(name in names for name in ATTITUDE):
        groups["attitude"] = ATTITUDE
    if "accel" not in groups and (lean := tuple(n for n in ATTITUDE[:2] if n in names)):
        groups["lean"] = lean
    return groups


@dataclass(frozen=True)
class Response:
    """Time is the last axis. What is commanded has yet to be divided by today's hover."""

    thrust: Floats  # of each motor
    commanded: Floats
    steps: Floats  # of the commands as they arrive, before the motors' lag
    spin_up: Floats
    airflow_g: Floats  # that rolls and that pitches it, from the mean in calibration
    rates_rads: Floats
    turning_rads2: Floats
    moved: Floats  # the torques that the measured motion takes
    measured: Floats  # lift, and those torques less the airflow's
    has_rates: Flags
    has_force: Flags


class ResponseModel:
    def __init__(
        self,
        airframe: Airframe,
        parameters: RotorParameters,
        rate_hz: float,
        command_period_s: float,
        known: Sequence[KnownFault] = (),
    ) -> None:
        self.mixer, self._names = airframe.mixer(), airframe.motor_names
        self._parameters, self._rate_hz, self._known = parameters, rate_hz, known
        trim = np.exp(np.mean(parameters.trims, axis=0)) * (parameters.hover or _USUAL_HOVER)
        self.hover_commands, self._per_trim = trim, 1 / trim[:, None]
        dynamics = parameters.dynamics
        # A change of rate is half a tick old, and a command that is held half its own period.
        delay_s = dynamics.delay_s + 1 / rate_hz - command_period_s / 2
        lag_s = max(dynamics.lag_s + min(delay_s, 0.0), 1e-4)
        self._motor_lag = Lag(lag_s, rate_hz, max(delay_s, 0.0) * rate_hz)
        self._airflow_lag = Lag(_AIRFLOW_LAG_S, rate_hz)
        self._angle_step, self._step = Difference(), Difference()
        self._inertia, self._damping = np.array([dynamics.inertia, dynamics.damping])[..., None]
        self._airflow_torque = np.array(parameters.airflow.torque)

    def respond(self, samples: Samples) -> Response:
        asked = np.maximum(samples.values["motors"], 0.0) * self._per_trim
        exponent, mixer = self._parameters.exponent, self.mixer
        rotor_speed = self._motor_lag(asked) ** (exponent / 2)
        thrust = np.square(rotor_speed)
        for motor, since, loss in self._losses(samples):
            thrust[motor, since] *= 1 - loss
        rates, has_rates = self._rates(samples)
        load_g, airflow_g, has_force = self._forces(samples)
        steps = self._step(
            np.concatenate((rates, mixer[3:] @ rotor_speed, mixer @ asked**exponent))
        )
        turning, spin_up = steps[:3] * self._rate_hz, steps[3] * self._rate_hz
        commanded = mixer @ thrust
        commanded[3] += self._parameters.dynamics.spin_up * spin_up
        moved = self._inertia * turning + self._damping * rates
        moved[0] += _FLAT_BODY * self._inertia[0] * rates[1] * rates[2]
        moved[1] -= _FLAT_BODY * self._inertia[1] * rates[0] * rates[2]
        moved *= has_rates
        measured = np.concatenate(([len(thrust) * load_g], moved))
        airflow_g = self._airflow_lag(airflow_g)
        if "accel" in samples.values:
            measured[1:] -= self._airflow_torque @ airflow_g
        return Response(
            thrust,
            commanded,
            steps[4:],
            spin_up,
            airflow_g,
            rates,
            turning,
            moved,
            measured,
            has_rates,
            has_force,
        )

    def of_known_faults(self, samples: Samples) -> Floats:
        """The residual that they would leave in a hover, were they not part of the model."""
        deficit = np.zeros((len(self._names), len(samples)))
        for motor, since, loss in self._losses(samples):
            deficit[motor, since] += loss / max(1 - loss, 0.3)
        return -self.mixer @ deficit

    def _losses(self, samples: Samples) -> Iterator[tuple[int, Flags, float]]:
        for fault in self._known:
            if fault.suspect.kind is Kind.EFFICIENCY_LOSS and fault.suspect.actuator:
                motor, loss = self._names.index(fault.suspect.actuator), fault.suspect.severity
                yield motor, samples.time_s > fault.onset_s, loss or 0.0

    def _forces(self, samples: Samples) -> tuple[Floats, Floats, Flags]:
        """Rotor drag is the one sideways force in flight, so it measures the airflow."""
        count, means = len(samples), self._parameters.airflow.means
        if "accel" in samples.values:
            force, alive = samples.values["accel"] / GRAVITY_MS2, samples.alive["accel"]
            airflow = force[1::-1] - np.array(means.get("accel", (0.0, 0.0)))[:, None]
            return np.where(alive, -force[2], 1.0), airflow * alive, alive
        if "lean" in samples.values:
            # It leans into the airflow. A log with one angle uses it for both axes.
            lean = np.sin(samples.values["lean"]) * np.array([[-1.0], [1.0]])
            airflow = lean - np.array(means.get("lean", (0.0, 0.0)))[:, None]
            return np.ones(count), airflow, samples.alive["lean"]
        return np.ones(count), np.zeros((2, count)), np.zeros(count, bool)

    def _rates(self, samples: Samples) -> tuple[Floats, Flags]:
        if "gyro" in samples.values:
            return samples.values["gyro"], samples.alive["gyro"]
        if "attitude" not in samples.values:
            return np.zeros((3, len(samples))), np.zeros(len(samples), bool)
        angles = samples.values["attitude"]
        roll, pitch, yaw = (
            (self._angle_step(angles) + np.pi) % (2 * np.pi) - np.pi
        ) * self._rate_hz
        sin, cos = np.sin(angles[:2]), np.cos(angles[:2])
        level_yaw = yaw * cos[1]
        rates = (
            roll - yaw * sin[1],
            pitch * cos[0] + level_yaw * sin[0],
            level_yaw * cos[0] - pitch * sin[0],
        )
        return np.array(rates), samples.alive["attitude"]
