"""What every aircraft carries: a battery, an IMU and a state estimator."""

import numpy as np

from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim.aircraft import Aircraft
from rotorwatch.sim.batch import Array, NoisePool, clamp, single
from rotorwatch.sim.body import Body, euler_of, rotated, rotation_of
from rotorwatch.sim.scenario import STEP_S

ACCEL_RANGE_MS2 = 16 * GRAVITY_MS2
GYRO_RANGE_RADS = float(np.radians(2000))
_DISCHARGE_DROP = 0.12
_ERROR_MEMORY_S = single([[4.0]] * 3 + [[1.5]] * 3 + [[15.0]] * 3)
_ERROR_STEPS = 20


def rotor_speed(signal: Array, expo: Array) -> Array:
    """The steady speed, from 0 to 1, of a motor on a full battery."""
    thrust = expo * signal
    thrust += 1 - expo
    thrust *= signal
    return np.sqrt(thrust, out=thrust)


class Battery:
    """It runs down to its reserve and stays there, so that a flight may be of any length."""

    def __init__(self, aircraft: Aircraft, rng: np.random.Generator) -> None:
        self._aircraft = aircraft
        # Double precision, since one step's charge is lost in rounding to single.
        self._used = rng.uniform(0.0, 0.2, len(aircraft))
        self.wear: Array | None = None  # a further share of the voltage that is lost
        self.draw(np.ones(len(aircraft), np.float32))

    def draw(self, load: Array) -> None:
        """`load` is the power over that of a hover or cruise."""
        craft = self._aircraft
        self._used += STEP_S * load / craft.endurance_s
        drop = _DISCHARGE_DROP * np.minimum(self._used.astype(np.float32), 1.0)
        share = 1 - drop - craft.battery_sag * load
        if self.wear is not None:
            share -= self.wear
        self.voltage_v = craft.full_battery_v * share
        # Motors are rated on a full battery under the usual load.
        self.speed_share = share + craft.battery_sag


class Sensors:
    """The IMU's readings, and the truth with an estimator's slowly wandering error."""

    def __init__(self, aircraft: Aircraft, noise: NoisePool) -> None:
        self._aircraft, self._noise = aircraft, noise
        self._keep = np.exp(-_ERROR_STEPS * STEP_S / _ERROR_MEMORY_S)
        self._error = aircraft.estimate_error * noise(9, len(aircraft))
        self._steps = 0

    def read(self, body: Body, shaking: Array) -> None:
        """`shaking` is the vibration over that of a hover or cruise."""
        craft, count = self._aircraft, len(self._aircraft)
        imu = craft.imu_vibration * shaking
        imu += craft.imu_noise
        imu *= self._noise(6, count)
        imu += craft.imu_bias
        imu[:3] += body.specific_force_ms2
        imu[3:] += body.rates_rads
        self.accel_ms2 = clamp(imu[:3], -ACCEL_RANGE_MS2, ACCEL_RANGE_MS2)
        self.gyro_rads = clamp(imu[3:], -GYRO_RANGE_RADS, GYRO_RANGE_RADS)
        if self._steps % _ERROR_STEPS == 0:
            fresh = np.sqrt(1 - self._keep**2) * craft.estimate_error * self._noise(9, count)
            self._error_step = ((self._keep - 1) * self._error + fresh) / _ERROR_STEPS
        self._steps += 1
        self._error += self._error_step
        self.rotation = rotation_of(rotated(body.quaternion, self._error[:3]))
        self.attitude_rad = euler_of(self.rotation)
        self.velocity_ms = body.velocity_ms + self._error[3:6]
        self.position_m = body.position_m + self._error[6:]
