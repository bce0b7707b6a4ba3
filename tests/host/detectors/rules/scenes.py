"""Scripted flights, in which each signal can be bent to play out one story."""

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import rules, vibration
from rotorwatch.flight import (
    ACCEL,
    ATTITUDE,
    ATTITUDE_CMD,
    GRAVITY_MS2,
    GYRO,
    MOTORS,
    POSITION,
    RATE_CMD,
    VELOCITY,
    Flight,
    FlightInfo,
    Signal,
)
from rotorwatch.logs.reports import mode_change, status_text
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge

QUAD = MOTORS[:4]
PATH = (*POSITION, *VELOCITY)
IMU = (*ACCEL, *GYRO)
SWITCHES = ("armed", "landed")
SETPOINTS = (*ATTITUDE_CMD, *RATE_CMD)
RULES = Options(methods=(vibration, rules))
LIFT_OFF_S, TOUCHDOWN_S, END_S = 6.0, 52.0, 60.0
HOVER_M = 20.0


class Scene:
    """Arms at 1 s, idles, lifts off at 6 s, hovers from 14 to 42 s, and touches down at 52 s."""

    def __init__(self, hover=0.5, idle=0.1, height_m=HOVER_M, shake_ms2=1.0):
        self.time_s = t = np.arange(0, END_S, 0.005)
        self.noise = np.random.default_rng(1)
        self.events = []
        self.info = {"source": "autopilot", "airframe": load_airframe("quad-x")}
        self.signals = {name: np.zeros_like(t) for name in (*IMU, *PATH, *ATTITUDE, *SETPOINTS)}
        flying = self.during(LIFT_OFF_S, TOUCHDOWN_S)
        self.set_height(np.interp(t, (LIFT_OFF_S, 14, 42, TOUCHDOWN_S), (0, height_m, height_m, 0)))
        drive = np.interp(
            t, (1, 1.1, 4, 6, 52, 53, 56, 56.1), (0, idle, idle, *[hover] * 2, idle, idle, 0)
        )
        for number, name in enumerate(QUAD):
            self.signals[name] = drive + flying * 0.02 * np.sin(3 * t + number * np.pi / 2)
        self.signals["az_ms2"] -= GRAVITY_MS2
        self.signals["gx_rads"] += flying * 0.1 * np.sin(3 * t)
        self.signals["gy_rads"] += flying * 0.06 * np.cos(3 * t)
        self.signals["armed"] = self.during(1, 56) * 1.0
        self.signals["landed"] = 1.0 - self.during(5, 53)
        self.signals["battery_v"] = np.full_like(t, 16.0)
        self.shake(0, END_S, 0.02)
        self.shake(LIFT_OFF_S, TOUCHDOWN_S, shake_ms2)

    def during(self, start_s, end_s=END_S):
        return (self.time_s >= start_s) & (self.time_s < end_s)

    def set(self, start_s, end_s=END_S, **values):
        """Each value is a number, or a function of the time since `start_s`."""
        part = self.during(start_s, end_s)
        for name, value in values.items():
            for each in QUAD if name == "motors" else (name,):
                self.signals.setdefault(each, np.zeros_like(self.time_s))
                since_s = self.time_s[part] - start_s
                self.signals[each][part] = value(since_s) if callable(value) else value
        return self

    def set_height(self, height_m):
        self.signals["down_m"] = -height_m
        self.signals["vd_ms"] = np.gradient(-height_m, self.time_s)
        return self

    def descend(self, start_s, end_s, sink_ms):
        """The height, the speed and the accelerometer agree on it."""
        rise_s = max(1.0, sink_ms / 8)
        speed = np.interp(self.time_s, (start_s, start_s + rise_s), (0, sink_ms))
        part, step_s = self.during(start_s, end_s), self.time_s[1]
        self.signals["vd_ms"][part] = speed[part]
        self.signals["down_m"][part] = (speed.cumsum() * step_s - HOVER_M)[part]
        self.signals["az_ms2"][part] += np.gradient(speed, step_s)[part]
        return self

    def shake(self, start_s, end_s, rms_ms2):
        part = self.during(start_s, end_s)
        for axis in ACCEL:
            self.signals[axis][part] += self.noise.normal(0, rms_ms2 / 3**0.5, part.sum())
        return self

    def blow(self, time_s, speed_ms, axis="az_ms2", lasts_s=0.02):
        self.signals[axis][self.during(time_s, time_s + lasts_s)] -= speed_ms / lasts_s
        return self

    def fall(self, start_s, motors=0.0):
        """From the hover to the ground, which it hits at the time returned."""
        hit_s = start_s + (2 * HOVER_M / GRAVITY_MS2) ** 0.5
        self.set(start_s, motors=motors, down_m=0.0, vd_ms=0.0, **dict.fromkeys(IMU, 0.0))
        self.set(hit_s, az_ms2=-GRAVITY_MS2, motors=0.0).shake(start_s, END_S, 0.05)
        self.set(start_s, hit_s, vd_ms=lambda t: GRAVITY_MS2 * t)
        self.set(start_s, hit_s, down_m=lambda t: GRAVITY_MS2 * t**2 / 2 - HOVER_M)
        self.blow(hit_s, GRAVITY_MS2 * (hit_s - start_s), lasts_s=0.06)
        return hit_s

    def tip_over(self, start_s):
        """Slowly onto its side, on the ground, with the controller fighting it."""

        def roll(t):
            return np.minimum(1.5 * t, 1.7)

        self.set(start_s, down_m=0.0, vd_ms=0.0, roll_rad=roll, gx_rads=lambda t: 1.5 * (t < 1.13))
        self.set(start_s, ay_ms2=lambda t: -GRAVITY_MS2 * np.sin(roll(t)))
        self.set(start_s, az_ms2=lambda t: -GRAVITY_MS2 * np.cos(roll(t)))
        self.set(start_s, start_s + 4, motors=0.3, motor1=1.0, landed=0.0)
        return self.set(start_s + 4, motors=0.0).blow(start_s + 1.13, 1.0, "ay_ms2")

    def report(self, time_s, kind, text):
        event = status_text(time_s, text, severe=kind == "error")
        self.events.append(mode_change(time_s, text) if kind == "mode" else event)
        return self

    def flight(self, without=(), only=None):
        names = [name for name in only or self.signals if name not in without]
        signals = {name: Signal.of(self.time_s, self.signals[name]) for name in names}
        return Flight(signals, FlightInfo(**self.info), self.events)

    def judge(self, without=(), only=None):
        return judge(self.flight(without, only), None, RULES)


def fired(result):
    return [finding.details["rule"] for finding in result.findings]
