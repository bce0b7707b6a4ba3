"""The parameters of a batch of aircraft, and drawing them at random.

Every field but the airframe is an array whose last axis is the vehicle.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.airframe import Airframe
from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim.batch import Array, single

AIR_DENSITY_KGM3 = 1.225
MASS_RANGE_KG = (0.03, 5.0)
CRUISE_LIFT = 0.45  # a plane's lift coefficient at its cruising speed
_LIGHTEST_PLANE_KG = 1.0
_THRUST_COEFFICIENT = 0.1  # of a two-bladed propeller: thrust over density × speed² × diameter⁴
_PROPELLER_SHARE = 0.75  # its diameter, of the distance between neighbouring arms' ends


@dataclass(frozen=True)
class _AircraftBase:
    _AERODYNAMIC: ClassVar[tuple[str, ...]]

    airframe: Airframe
    mass_kg: Array
    inertia_kgm2: Array  # (3, N), about the principal axes
    full_battery_v: Array
    battery_sag: Array  # the share of the voltage lost under a hover's or cruise's load
    endurance_s: Array
    thrust_expo: Array  # thrust goes with (1 - expo) u + expo u², for the output signal u
    motor_lag_s: Array
    imu_noise: Array  # (6, N), m/s² and rad/s, with the motors stopped
    imu_vibration: Array  # (6, N), what the rotors add in a hover or cruise
    imu_bias: Array  # (6, N)
    estimate_error: Array  # (9, N), standard deviation of attitude, velocity and position

    def __post_init__(self) -> None:
        for name, values in self._arrays().items():
            object.__setattr__(self, name, single(values))

    def __len__(self) -> int:
        return len(self.mass_kg)

    def _arrays(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "airframe"}

    def take(self, vehicles: ArrayLike) -> Self:
        """Some of the aircraft, in any order and as often as wanted."""
        chosen = np.atleast_1d(vehicles)
        return replace(self, **{k: v[..., chosen] for k, v in self._arrays().items()})

    def scattered(self, seed: int, aerodynamic: float = 0.10, inertial: float = 0.05) -> Self:
        """The same aircraft on another day, with the autopilot's settings as they were."""
        rng = np.random.default_rng(seed)
        spreads = dict.fromkeys(self._AERODYNAMIC, aerodynamic)
        spreads.update(mass_kg=inertial, inertia_kgm2=inertial)
        arrays = self._arrays()
        changed = {
            name: arrays[name] * rng.uniform(1 - spread, 1 + spread, arrays[name].shape)
            for name, spread in spreads.items()
        }
        return replace(self, **changed)


@dataclass(frozen=True)
class Multirotors(_AircraftBase):
    """Rotor speed counts from 0 to 1, where 1 gives `full_thrust_n`."""

    _AERODYNAMIC = ("body_drag_kgm", "rotor_drag_kgs", "torque_per_thrust_m")

    arm_m: Array
    centre_m: Array  # (3, N), of mass, from the middle of the rotor plane
    full_thrust_n: Array  # (motors, N)
    torque_per_thrust_m: Array
    rotor_inertia_nms: Array  # the yaw torque of a rotor that gains full speed in a second
    body_drag_kgm: Array  # (3, N), force over airspeed squared
    rotor_drag_kgs: Array  # (2, N), one rotor at full speed: edgewise, and along its axis
    # What the autopilot is tuned to, which is near the truth and not equal to it.
    tuned_expo: Array
    tuned_hover: Array  # the share of full thrust
    tuned_authority_rads2: Array  # (3, N), for a unit of the mixer's input
    rate_gain_hz: Array  # (3, N)
    rate_lead_s: Array  # (3, N), derivative over proportional gain
    rate_reset_hz: Array  # integral over proportional gain
    attitude_gain_hz: Array
    velocity_gain_hz: Array

    @property
    def actuators(self) -> tuple[str, ...]:
        return self.airframe.motor_names

    @property
    def hover_thrust_n(self) -> Array:
        return self.mass_kg * (GRAVITY_MS2 / len(self.airframe.motors))

    @property
    def full_speed_hz(self) -> Array:
        """(motors, N). Half of the motors' relative spread in thrust is put down to speed."""
        arms = len({motor.angle_deg for motor in self.airframe.motors})
        diameter_m = _PROPELLER_SHARE * 2 * self.arm_m * np.sin(np.pi / arms)
        thrust_n = np.sqrt(self.full_thrust_n * self.full_thrust_n.mean(axis=0))
        return np.sqrt(thrust_n / (_THRUST_COEFFICIENT * AIR_DENSITY_KGM3)) / diameter_m**2

    @property
    def hover_hz(self) -> Array:
        """The rotors' usual speed, without a payload."""
        return self.full_speed_hz.mean(axis=0) * np.sqrt(self.tuned_hover)

    def with_payload(
        self, mass_share: ArrayLike, forward: ArrayLike = 0.0, right: ArrayLike = 0.0
    ) -> Self:
        """Add a point mass, as a share of the aircraft's, at a place given in arm lengths."""
        share = np.asarray(mass_share)
        place_m = [np.asarray(forward) * self.arm_m, np.asarray(right) * self.arm_m]
        offset_m = np.stack([*place_m, self.centre_m[2]]) - self.centre_m
        moved = share / (1 + share)
        squared_m2 = (offset_m**2).sum(axis=0) - offset_m**2
        return replace(
            self,
            mass_kg=self.mass_kg * (1 + share),
            centre_m=self.centre_m + moved * offset_m,
            inertia_kgm2=self.inertia_kgm2 + moved * self.mass_kg * squared_m2,
        )


@dataclass(frozen=True)
class Planes(_AircraftBase):
    """Coefficients are per radian, per reduced rate, and per full deflection."""

    _AERODYNAMIC = ("lift", "drag", "side_force", "rolling", "pitching", "yawing")

    span_m: Array
    chord_m: Array
    cruise_ms: Array
    full_thrust_n: Array  # standing still
    servo_lag_s: Array
    lift: Array  # (2, N): constant, angle of attack
    drag: Array  # (2, N): constant, lift squared
    side_force: Array  # (2, N): sideslip, rudder
    rolling: Array  # (4, N): sideslip, roll rate, yaw rate, aileron
    pitching: Array  # (4, N): constant, angle of attack, pitch rate, elevator
    yawing: Array  # (5, N): sideslip, roll rate, yaw rate, aileron, rudder
    tuned_rate_rads: Array  # (2, N), the roll and pitch rate expected of a full deflection
    attitude_gain_hz: Array

    @property
    def actuators(self) -> tuple[str, ...]:
        return ("engine", "aileron", "elevator", "rudder", "left_wing", "right_wing")


Aircraft = Multirotors | Planes


class _ParameterSampler:
    def __init__(self, seed: int, count: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._count = count

    def between(self, low: float, high: float, *rows: int) -> Array:
        return self._rng.uniform(low, high, (*rows, self._count))

    def ratio_between(self, low: float, high: float) -> Array:
        return np.exp(self.between(np.log(low), np.log(high)))

    def near(self, values: tuple[float, ...], spread: float) -> Array:
        return np.array(values)[:, None] * self.between(1 - spread, 1 + spread, len(values))


def draw_aircraft(
    airframe: Airframe, count: int, seed: int, mass_kg: tuple[float, float] = MASS_RANGE_KG
) -> Aircraft:
    """Different aircraft of one layout, each well tuned. Planes weigh 1 kg or more."""
    dice = _ParameterSampler(seed, count)
    if airframe.kind == "plane":
        low, high = (max(mass, _LIGHTEST_PLANE_KG) for mass in mass_kg)
        return _draw_planes(airframe, dice.ratio_between(low, high), dice)
    if airframe.kind != "multirotor" or np.linalg.matrix_rank(airframe.mixer(), tol=1e-3) < 4:
        raise RotorwatchError(
            f"airframe {airframe.name!r} cannot be simulated: its motors must be able to lift, "
            "roll, pitch and yaw it separately"
        )
    return _draw_multirotors(airframe, dice.ratio_between(*mass_kg), dice)


def allocation(airframe: Airframe) -> Array:
    """The autopilot's mixer, (motors, 4): a unit input moves the most affected motor by 1."""
    inverse = np.linalg.pinv(airframe.mixer())
    return single(inverse / np.abs(inverse).max(axis=0))


def _draw_equipment(mass_kg: Array, dice: _ParameterSampler) -> dict[str, Array]:
    return {
        "full_battery_v": 4.2 * np.clip(np.rint(3.3 * mass_kg**0.36), 1, 12),
        "battery_sag": dice.between(0.015, 0.04),
        "endurance_s": dice.between(600, 1800),
        "thrust_expo": dice.between(0.5, 1.0),
        "imu_noise": dice.near((0.02,) * 3 + (0.002,) * 3, 0.4),
        "imu_vibration": dice.ratio_between(0.4, 2.5)
        * dice.near((0.2, 0.2, 0.3, 0.012, 0.012, 0.006), 0.3),
        "imu_bias": dice.between(-1, 1, 6) * np.repeat((0.08, 0.002), 3)[:, None],
        "estimate_error": dice.between(0.5, 1.5)
        * dice.near((0.007, 0.007, 0.02, 0.05, 0.05, 0.04, 0.2, 0.2, 0.15), 0.2),
    }


def _draw_multirotors(airframe: Airframe, mass_kg: Array, dice: _ParameterSampler) -> Multirotors:
    motors = len(airframe.motors)
    equipment = _draw_equipment(mass_kg, dice)
    # From 46 mm at a Crazyflie's 30 g to about 0.4 m at 5 kg.
    arm_m = 0.2 * mass_kg**0.42 * dice.between(0.8, 1.25)
    inertia = mass_kg * arm_m**2 * dice.between(0.12, 0.26) * dice.near((1.0, 1.0, 1.8), 0.1)
    hover = 1 / dice.between(2.0, 3.6)
    hover_n = mass_kg * GRAVITY_MS2 / motors
    torque_per_thrust_m = arm_m * dice.between(0.06, 0.14)
    lag_s = dice.between(0.02, 0.07)
    per_hover_speed = mass_kg / motors / np.sqrt(hover)
    leverage = np.diag(airframe.mixer() @ allocation(airframe))[1:, None]
    authority = leverage * hover_n / hover * np.stack([arm_m, arm_m, torque_per_thrust_m]) / inertia
    rate_gain_hz = 16 * mass_kg**-0.11 * dice.between(0.85, 1.15)
    # How far the mass hangs under the rotors, in arms. Small aircraft are built flat.
    hang = dice.between(0.0, 0.3) * np.minimum(mass_kg / 1.5, 1.0) ** 0.35
    lead_s = lag_s * dice.between(0.5, 0.9)
    return Multirotors(
        airframe=airframe,
        mass_kg=mass_kg,
        inertia_kgm2=inertia,
        motor_lag_s=lag_s,
        arm_m=arm_m,
        centre_m=arm_m * np.vstack([dice.between(-0.03, 0.03, 2), hang]),
        full_thrust_n=hover_n / hover * dice.between(0.96, 1.04, motors),
        torque_per_thrust_m=torque_per_thrust_m,
        rotor_inertia_nms=2
        * torque_per_thrust_m
        * hover_n
        / np.sqrt(hover)
        * lag_s
        * dice.between(0.0, 2.5),
        body_drag_kgm=mass_kg ** (5 / 6) * dice.between(0.003, 0.009) * dice.near((1, 1, 1.5), 0.2),
        rotor_drag_kgs=per_hover_speed
        * np.stack([dice.between(0.12, 0.38), dice.between(0.15, 0.55)]),
        tuned_expo=np.clip(equipment["thrust_expo"] + dice.between(-0.3, 0.1), 0.2, 1.0),
        tuned_hover=hover * dice.between(0.97, 1.03),
        tuned_authority_rads2=authority * dice.between(0.9, 1.1, 3),
        rate_gain_hz=rate_gain_hz * dice.near((1.0, 1.0, 0.3), 0.05),
        rate_lead_s=np.stack([lead_s, lead_s, 0 * lead_s]),
        rate_reset_hz=2.2 * mass_kg**-0.22 * dice.between(0.75, 1.25),
        attitude_gain_hz=rate_gain_hz * dice.between(0.3, 0.4),
        velocity_gain_hz=dice.between(1.6, 2.4),
        **equipment,
    )


def _draw_planes(airframe: Airframe, mass_kg: Array, dice: _ParameterSampler) -> Planes:
    cruise_ms = 16 * mass_kg**0.12 * dice.between(0.95, 1.1)
    area_m2 = mass_kg * GRAVITY_MS2 / (0.5 * AIR_DENSITY_KGM3 * cruise_ms**2 * CRUISE_LIFT)
    span_m = np.sqrt(area_m2 * dice.between(6.5, 8.5))
    rolling = dice.near((-0.07, -0.48, 0.11, 0.06), 0.15)
    pitching = dice.near((0.03, -0.7, -12.0, 0.25), 0.15)
    lift = dice.near((0.25, 4.9), 0.08)
    # The steady rates of a full aileron, and of a full elevator in a pull-up.
    roll_rads = -rolling[3] / rolling[1] * 2 * cruise_ms / span_m
    attack_per_rate_s = cruise_ms * CRUISE_LIFT / (GRAVITY_MS2 * lift[1])
    reduced_s = area_m2 / span_m / (2 * cruise_ms)
    pitch_rads = -pitching[3] / (pitching[1] * attack_per_rate_s + pitching[2] * reduced_s)
    return Planes(
        airframe=airframe,
        mass_kg=mass_kg,
        inertia_kgm2=mass_kg * (span_m * dice.near((0.125, 0.135, 0.18), 0.08)) ** 2,
        motor_lag_s=dice.between(0.08, 0.16),
        span_m=span_m,
        chord_m=area_m2 / span_m,
        cruise_ms=cruise_ms,
        full_thrust_n=mass_kg * GRAVITY_MS2 * dice.between(0.85, 1.15),
        servo_lag_s=dice.between(0.025, 0.05),
        lift=lift,
        drag=dice.near((0.05, 0.06), 0.15),
        side_force=dice.near((-0.4, -0.06), 0.15),
        rolling=rolling,
        pitching=pitching,
        yawing=dice.near((0.07, -0.04, -0.09, -0.003, 0.025), 0.15),
        tuned_rate_rads=np.stack([roll_rads, pitch_rads]) * dice.between(0.9, 1.1, 2),
        attitude_gain_hz=dice.between(2.5, 3.5),
        **_draw_equipment(mass_kg, dice),
    )
