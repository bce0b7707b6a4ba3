"""Which of an aircraft's flights are its healthy ones, with nobody to say so.

They need not be the most. Damage goes one way: the frame shakes harder, or one motor works harder.
So the healthy flight is the one from which the others look like it, or like damage.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.rotor.explanations import TURN
from rotorwatch.detectors.anomaly.rotor.parameters import Dynamics, RotorParameters
from rotorwatch.detectors.anomaly.rotor.steady import day_variance
from rotorwatch.fleet.levels import FlightLevels
from rotorwatch.flight import Floats

Indices = NDArray[np.intp]

MIN_FLIGHTS_AFTER_A_CHANGE = 3

_ROUGHER = math.log(1.7)  # one aircraft's healthy days differ by up to this
_WEAK = 0.075  # the logarithm of a motor's extra thrust: half of a loss that must be kept out
_UNLIKE = 0.115  # the same for what no one motor explains: 3 standard deviations of a quad's days
# What a flight costs a reference that takes it for damaged, against 1 where that cannot explain
# it. So one smoother flight outweighs seven rough ones, and no more.
_DAMAGE_COST = 0.125
_EVENING_COST = 0.19  # where that damage would have made the aircraft more even
_LOPSIDED_COST = 0.4  # where it is only less even, as two weak motors or a load would make it
_MAX_REFERENCES = 500
_DAY_EFFORT, _DAY_VIBRATION = 0.03, 0.27  # standard deviations of their logarithms
_CHANGE_SIGMAS = 2.5
_MOSTLY = 0.9


@dataclass(frozen=True)
class Deviation:
    """How a flight differs from the healthy ones. With nothing set, no damage explains it."""

    times_rougher: float | None = None
    weak_motor: int | None = None  # from 0
    loss: float = 0.0
    is_comparable: bool = True

    @property
    def is_damage(self) -> bool:
        return self.times_rougher is not None or self.weak_motor is not None


class FlightComparison:
    """Flights come in order of time. What one of them does not show is NaN."""

    def __init__(self, flights: Sequence[FlightLevels], airframe: Airframe | None) -> None:
        self._vibration = np.log([f.vibration.level if f.vibration else np.nan for f in flights])
        sensors = list({f.vibration.kind: f.vibration for f in flights if f.vibration}.values())
        self._sensor = np.array(
            [
                next((n for n, s in enumerate(sensors) if own and own.compares_with(s)), -1)
                for own in (flight.vibration for flight in flights)
            ]
        )
        # In standard deviations of a day: each flight's torques, and each motor's part in them.
        self._torques, self._marks = np.full((len(flights), 3), np.nan), np.ones((3, 1))
        self._effort = np.full(len(flights), np.nan)
        if airframe and airframe.kind == "multirotor":
            count = len(airframe.motors)
            rows = [flight.motors.get("effort", []) for flight in flights]
            commands = np.log([row if len(row) == count else [np.nan] * count for row in rows])
            usual = RotorParameters(trims=[[0.0] * count], dynamics=Dynamics.usual(count))
            self._marks = airframe.mixer()[TURN] / np.sqrt(
                day_variance(airframe, usual)[TURN, None]
            )
            self._effort = commands.mean(axis=1)
            self._torques = usual.exponent * (commands - self._effort[:, None]) @ self._marks.T
        self._unlike_squares = _UNLIKE**2 * (self._marks**2).sum(axis=0).mean()

    def sort(self, among: Indices) -> dict[int, Deviation | None]:
        """None for a healthy flight. Those come first, and the most typical first of all."""
        references = among[-_MAX_REFERENCES:][::-1]
        best = min(references, key=lambda one: self._cost(among, np.array([one])))
        # One flight is itself a day off the middle.
        alike = [index for index, why in self._against(among, np.array([best])) if not why]
        centre = np.array(alike or [best])
        found = dict(self._against(among, centre))
        if all(found.values()):
            found = dict(self._against(among, np.array([best]))) | {best: None}
        rougher, torques = self._apart(among, centre)
        distance = np.nansum(np.column_stack((rougher / _DAY_VIBRATION, torques)) ** 2, axis=1)
        order = sorted(zip(among.tolist(), distance, strict=True), key=lambda pair: pair[1])
        return dict(sorted(((i, found[i]) for i, _ in order), key=lambda pair: bool(pair[1])))

    def _apart(self, among: Indices, centre: Indices) -> tuple[Floats, Floats]:
        rougher = np.full(len(among), np.nan)
        for sensor in set(self._sensor[centre].tolist()) - {-1}:
            usual = np.median(self._vibration[centre[self._sensor[centre] == sensor]])
            own = self._sensor[among] == sensor
            rougher[own] = self._vibration[among[own]] - usual
        return rougher, self._torques[among] - _middle(self._torques[centre])

    def _weakness(self, torques: Floats) -> tuple[Indices, Floats, Floats]:
        """The motor that explains each row best, its extra thrust, and the squares left over."""
        sizes = np.linalg.norm(self._marks, axis=0)
        along = np.nan_to_num(torques) @ self._marks / sizes
        motor, sigmas = along.argmax(axis=1), along.max(axis=1).clip(0)
        return motor, sigmas / sizes[motor], (torques**2).sum(axis=1) - sigmas**2

    def _cost(self, among: Indices, centre: Indices) -> float:
        rougher, torques = self._apart(among, centre)
        _, extra, left = self._weakness(torques)
        unevenness = np.linalg.norm(self._torques, axis=1)
        is_lopsided = unevenness[among] > unevenness[centre].mean()
        # A weak motor takes more output. Evening the aircraft on less is no damage, but its repair.
        saved = _middle(self._effort[centre, None]) - self._effort[among]
        doubt = (np.nan_to_num(saved) / _DAY_EFFORT).clip(0, 1) ** 2
        evening = _EVENING_COST + (1 - _EVENING_COST) * doubt
        # A reference that shows less must not win by having less to explain.
        blind = np.isnan(rougher) & (self._sensor[among] >= 0)
        blind |= np.isnan(left) & np.isfinite(self._effort[among])
        costs = (
            (rougher / _ROUGHER).clip(0, 1) ** 2 * _DAMAGE_COST,
            (extra / _WEAK).clip(0, 1) ** 2 * np.where(is_lopsided, _DAMAGE_COST, evening),
            (rougher / _ROUGHER).clip(-1, 0) ** 4,
            (left / self._unlike_squares).clip(0, 1) ** 2
            * np.where(is_lopsided, _LOPSIDED_COST, 1),
            blind / 2,
        )
        return float(np.fmax.reduce(costs).sum())

    def _against(self, among: Indices, centre: Indices) -> list[tuple[int, Deviation | None]]:
        rougher, torques = self._apart(among, centre)
        shows = (self._sensor[centre] >= 0).any() or np.isfinite(self._effort[centre]).any()
        found: list[tuple[int, Deviation | None]] = []
        rows = zip(among.tolist(), rougher, torques, *self._weakness(torques), strict=True)
        for index, rough, torque, motor, extra, left in rows:
            # A load off the centre tilts the aircraft as a weak motor does, but does not turn it.
            is_weak = extra > _WEAK and left <= torque[2] ** 2
            why = None
            if rough > _ROUGHER or is_weak:
                times = math.exp(rough) if rough > _ROUGHER else None
                why = Deviation(times, int(motor) if is_weak else None, -math.expm1(-extra))
            elif extra > _WEAK or left > self._unlike_squares or rough < -2 * _ROUGHER:
                why = Deviation()
            elif shows and np.isnan(rough) and np.isnan(left):
                why = Deviation(is_comparable=False)
            found.append((index, why))
        return found

    def latest_change(self, among: Indices) -> "LastingChange | None":
        """The last step that all later flights keep to, and that no damage explains."""
        sound = np.array(
            sorted(i for i, why in self.sort(among).items() if not (why and why.is_damage))
        )
        change = None
        while step := self._step(sound):
            change, sound = step, sound[sound >= step.first]
        return change

    def _step(self, flights: Indices) -> "LastingChange | None":
        count, least = len(flights), MIN_FLIGHTS_AFTER_A_CHANGE
        if count <= least:
            return None
        rougher, torques = self._apart(flights, flights)
        effort = self._effort[flights] - _middle(self._effort[flights, None])
        rows = np.column_stack((effort / _DAY_EFFORT, rougher / _DAY_VIBRATION, torques))
        rows = np.nan_to_num(rows)
        before = np.arange(1, count - least + 1)
        sums = (rows - rows.mean(axis=0)).cumsum(axis=0)[before - 1]
        split = before[((sums**2).sum(axis=1) / (before * (count - before))).argmax()]
        old, new = np.median(rows[:split], axis=0), np.median(rows[split:], axis=0)
        is_new = np.linalg.norm(rows - new, axis=1) < np.linalg.norm(rows - old, axis=1)
        moved = new - old
        keeps_to_it = is_new[split:].mean() >= _MOSTLY and is_new[-least:].all()
        if np.linalg.norm(moved) < _CHANGE_SIGMAS or not keeps_to_it:
            return None
        if is_new[:split].mean() > 1 - _MOSTLY:  # it has flown so before, as with a second battery
            return None
        yaws = (abs(_middle(self._torques[part])[2]) for part in np.split(flights, [split]))
        _, extra, left = self._weakness(moved[None, 2:])
        is_weak = extra[0] > _WEAK / 2 and left[0] <= moved[4] ** 2
        if is_weak or -next(yaws) + next(yaws) > _CHANGE_SIGMAS / 2:
            return None
        return LastingChange(
            first=int(flights[split - 1]) + 1,
            effort=math.expm1(moved[0] * _DAY_EFFORT),
            times_rougher=math.exp(moved[1] * _DAY_VIBRATION),
            has_moved=bool(np.linalg.norm(moved[2:]) > _CHANGE_SIGMAS / 2),
        )


@dataclass(frozen=True)
class LastingChange:
    first: int  # the first flight that may be after it
    effort: float  # how much more output the motors need, as a share
    times_rougher: float
    has_moved: bool  # its balance


def _middle(rows: Floats) -> Floats:
    known = rows[np.isfinite(rows).all(axis=1)]
    return np.median(known, axis=0) if len(known) else np.full(rows.shape[1], np.nan)
