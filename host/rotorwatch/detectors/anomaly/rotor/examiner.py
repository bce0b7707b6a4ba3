"""Runs a multirotor's tests on its residuals, where those can be believed."""

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.evidence import Diagnosis, Evidence, Test
from rotorwatch.detectors.anomaly.intake import Groups, Samples
from rotorwatch.detectors.anomaly.rotor import rows
from rotorwatch.detectors.anomaly.rotor.diagnosis import Diagnostician
from rotorwatch.detectors.anomaly.rotor.model import Balance, Dynamics, Responder
from rotorwatch.detectors.anomaly.rotor.steady import SteadyTest
from rotorwatch.detectors.anomaly.rotor.sudden import MARKS, SMOOTH_S, TIMING_S, SuddenTest
from rotorwatch.detectors.anomaly.rotor.tolerance import Tolerance
from rotorwatch.detectors.anomaly.windows import Difference, Lag, Past, Streak, ticks
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

_SETTLE_S = 0.5
_JOLT_S = 0.3
_LONGEST_GAP_S = 0.03
_HEAVIEST_INERTIA = 0.04
_FASTEST_RADS = 6.0
_LEAST_LIFT = 0.55  # of a hover's
_MOST_SUPPORT_G = 0.3  # more lift than the motors give is the ground's
_LONGEST_BLIND_S = 5.0


class RotorExaminer:
    blind_reason = Code.NOT_ON_ITS_MOTORS()

    def __init__(
        self,
        airframe: Airframe,
        balance: Balance,
        dynamics: Dynamics | None,
        groups: Groups,
        rate_hz: float,
        margin: float = 1.0,
    ) -> None:
        self._dynamics, self._rate_hz, self._has_lift = dynamics, rate_hz, "accel" in groups
        self._responder = Responder(airframe, balance, dynamics, rate_hz)
        tolerance = Tolerance(airframe, balance, groups, margin)
        self._diagnostician = Diagnostician(airframe, tolerance, rate_hz)
        self.sudden = [SuddenTest(mark, dynamics, tolerance) for mark in MARKS] if dynamics else []
        self._steady = SteadyTest(airframe, tolerance, rate_hz)
        self.tests = [*(sudden.alarm for sudden in self.sudden), self._steady.test]
        steady = self._steady.test
        self.slowest_test_s = _SETTLE_S + (steady.window + steady.hits) / rate_hz
        self.past = Past(max(test.reach for test in self.tests))
        self._limits = dynamics.limits if dynamics else []
        shaking = self._limits[0].lift if self._limits else 0.0
        self._most_support = _MOST_SUPPORT_G * len(airframe.motors) + shaking / 2
        self._smooth, self._jolt = ticks(SMOOTH_S, rate_hz), ticks(_JOLT_S, rate_hz)
        self._raw, self._jolts = Past(self._smooth), Past(self._jolt)
        self._slew, self._usual, self._blind = Difference(), Lag(0.5, rate_hz), Streak()

    def examine(self, samples: Samples) -> Evidence:
        record = self.measure(samples)
        scores = [t.score(self.past, own) for t, own in zip(self.sudden, self._limits, strict=True)]
        steady, valid = self._steady.score(self.past)
        blind = self._blind(~valid & (samples.flown > 0)) > _LONGEST_BLIND_S * self._rate_hz
        return Evidence(np.array([*scores, steady]), samples.alive["motors"] & ~blind, record)

    def measure(self, samples: Samples) -> Floats:
        """Take in the samples, and return the record."""
        response = self._responder.respond(samples)
        commanded, taken = self._responder.balance_sheet(samples, response)
        motors, residual = len(response.thrust), taken - commanded
        if self._dynamics and not self._dynamics.inertia[0]:
            # With no inertia to go by, any command is a manoeuvre while the aircraft turns.
            taken[1:3] = _HEAVIEST_INERTIA * response.turning[:2]
        raw = np.concatenate((residual, response.airflow, taken, commanded, response.thrust))
        smooth = self._raw.extend(raw).mean(self._smooth)
        residual, taken, commanded, thrust = smooth[:4], smooth[6:10], smooth[10:14], smooth[14:]

        usable = (
            (samples.flown > _SETTLE_S * self._rate_hz)
            & samples.alive["motors"]
            & (commanded[0] > _LEAST_LIFT * motors)
            & (np.abs(response.rates).max(axis=0) < _FASTEST_RADS)
        )
        held = samples.held["motors"]
        if self._dynamics:
            held = np.maximum(held, samples.held[self._dynamics.motion])
        jolted = ~usable | (held > ticks(_LONGEST_GAP_S, self._rate_hz))
        if self._has_lift:
            jolted |= residual[0] - np.hypot(residual[1], residual[2]) > self._most_support
            jolted |= ~response.felt
        calm = self._jolts.extend(jolted).mean(self._jolt) == 0

        slew = max(TIMING_S * self._rate_hz, 0.7) * np.abs(self._slew(commanded))
        asked, done = np.abs(commanded - self._usual(commanded)) + slew, np.abs(taken) + slew
        tilting = [np.hypot(each[1], each[2]) for each in (asked, done, slew)]
        # The wind's torque turns with the heading.
        veering = np.abs(response.rates[2]) * np.hypot(residual[1], residual[2])
        more = [
            usable,
            calm,
            response.felt,
            asked[0],
            *tilting,
            asked[3] + done[3],
            veering,
            held > 0,
        ]
        yawing = [commanded[3], taken[3]]
        totalled = np.concatenate((smooth[:6], more, commanded[1:3], taken[1:3], yawing))
        self.past.extend(totalled * usable)
        return np.concatenate((totalled[: rows.SHARED], [response.level], thrust))

    def is_novel(self, record: Floats) -> bool:
        novelty = self._dynamics.novelty if self._dynamics else None
        return novelty is None or novelty.sees_news(record[rows.TILT], self._rate_hz)

    def diagnose(self, record: Floats, test: Test, age: int) -> Diagnosis | None:
        return self._diagnostician.diagnose(record, test, age)

    def notes(self) -> list[Statement]:
        return self._steady.notes()
