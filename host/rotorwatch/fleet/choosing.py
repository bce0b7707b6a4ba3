"""Chooses an aircraft's healthy flights, and learns its profile from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rotorwatch.errors import CannotCalibrate, FileError, NotHealthy
from rotorwatch.finding import Kind, Suspect
from rotorwatch.fleet.archive import Aircraft, Sortie, alarm_in_words
from rotorwatch.fleet.baseline import remember
from rotorwatch.fleet.likeness import (
    MIN_FLIGHTS_AFTER_A_CHANGE,
    Deviation,
    FlightComparison,
    LastingChange,
)
from rotorwatch.flight import MOTORS, Flight
from rotorwatch.imu_filters import changed_filter
from rotorwatch.logs import ReadOptions, read_log
from rotorwatch.monitor.calibration import Calibration, calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge

_MAX_FLIGHTS = 6  # more add little, and all are held in memory at once
_MAX_SEEDS = 3
_SAME_RATE, _FAST_IMU_HZ = 0.1, 45.0


@dataclass
class FlightSelection:
    """Flights count by their place among the aircraft's."""

    used: list[int] = field(default_factory=list)
    spare: list[int] = field(default_factory=list)  # healthy, and not needed
    left_out: dict[int, str] = field(default_factory=dict)  # why
    change: LastingChange | None = None
    lasting: list[int] = field(default_factory=list)  # the last flights, if all are unlike it
    calibration: Calibration | None = None


def choose(aircraft: Aircraft) -> FlightSelection:
    """By the flights' levels alone. `used` has every healthy one, the most typical first."""
    sorties, airframe, choice = aircraft.sorties, aircraft.airframe, FlightSelection()
    for index, sortie in enumerate(sorties):
        own = sortie.info.airframe
        if sortie.why_not:
            choice.left_out[index] = sortie.why_not
        elif own and airframe and not own.same_layout(airframe):
            choice.left_out[index] = f"its controller was then on another frame ({own.name})"
    among = np.array([index for index in range(len(sorties)) if index not in choice.left_out])
    if not len(among):
        return choice
    likeness = FlightComparison([sortie.summary.levels for sortie in sorties], airframe)
    if aircraft.is_in_order and (change := likeness.latest_change(among)):
        choice.change = change
        earlier = among[among < change.first].tolist()
        choice.left_out |= dict.fromkeys(earlier, "it is from before the change")
        among = among[among >= change.first]

    def healthy_among(indices: Sequence[int]) -> list[int]:
        found = likeness.sort(np.array(sorted(indices)))
        choice.left_out |= {i: _in_words(why, aircraft) for i, why in found.items() if why}
        return [index for index, why in found.items() if not why]

    healthy = healthy_among(among.tolist())
    choice.change = choice.change and replace(choice.change, first=min(healthy))
    later = among[among > max(healthy)].tolist()
    if aircraft.is_in_order and len(later) >= MIN_FLIGHTS_AFTER_A_CHANGE:
        choice.lasting = later
    # A profile from the aircraft's own log serves its telemetry too, and not the other way round.
    model = sorties[max(healthy, key=lambda i: (sorties[i].info.system_id is None, i))]
    alike = [index for index in healthy if _is_logged_like(sorties[index], model)]
    choice.used = healthy if alike == healthy else healthy_among(alike)
    others = (index for index in healthy if index not in alike)
    choice.left_out |= dict.fromkeys(others, "it is logged otherwise than the flights used")
    return choice


def _is_logged_like(one: Sortie, other: Sortie) -> bool:
    rates_hz = [max(each.summary.imu_hz, _FAST_IMU_HZ) for each in (one, other)]
    kinds = {
        (s.info.source, s.info.system_id is None, s.info.gyro_filtered, s.summary.signals)
        for s in (one, other)
    }
    shaking, model_shaking = one.summary.levels.vibration, other.summary.levels.vibration
    if shaking and model_shaking and changed_filter(shaking.filters, model_shaking.filters):
        return False
    return len(kinds) == 1 and abs(rates_hz[0] / rates_hz[1] - 1) <= _SAME_RATE


def _in_words(why: Deviation, aircraft: Aircraft) -> str:
    parts = []
    if why.times_rougher:
        parts.append(f"it shakes {why.times_rougher:.1f} times as hard as the healthy flights")
    if why.weak_motor is not None and aircraft.airframe:
        motor = MOTORS[why.weak_motor]
        suspect = Suspect(motor, aircraft.airframe.position_of(motor), Kind.EFFICIENCY_LOSS)
        parts.append(f"{suspect.names()} ({suspect.position}) looks about {why.loss:.0%} weak")
    if not why.is_comparable:
        return "it has too little steady flight to compare with the others"
    return ", and ".join(parts) or "it is trimmed or shakes unlike the healthy flights"


def _cause(refusal: CannotCalibrate | NotHealthy) -> str:
    return refusal.cause if isinstance(refusal, NotHealthy) else f"nothing to learn ({refusal})"


@dataclass(frozen=True)
class ProfileLearner:
    """Runs in a worker, an aircraft at a time."""

    read_options: ReadOptions
    models: Sequence[Path]
    folder: Path  # from which the logs are named

    def __call__(self, aircraft: Aircraft) -> FlightSelection:
        choice = choose(aircraft)
        healthy, choice.used = choice.used, []
        waiting = sorted(healthy) if aircraft.is_in_order else healthy[::-1]
        while waiting and not choice.calibration:
            latest, waiting = waiting[-_MAX_FLIGHTS:], waiting[:-_MAX_FLIGHTS]
            flights = self._read(aircraft, [i for i in healthy if i in latest], choice)
            self._learn(aircraft, self._agreeing(aircraft, flights, choice), choice)
        choice.spare = sorted(waiting)
        return choice

    def _read(
        self, aircraft: Aircraft, indices: list[int], choice: FlightSelection
    ) -> dict[int, Flight]:
        flights = {}
        for path in dict.fromkeys(aircraft.sorties[index].path for index in indices):
            own = [index for index in indices if aircraft.sorties[index].path == path]
            try:
                recordings = read_log(self.folder / path, self.read_options)
            except FileError:
                recordings = []
            for index in own:
                sortie = aircraft.sorties[index]
                key = sortie.summary.start_s, sortie.info.system_id
                if found := [f for f in recordings if (f.start_s, f.info.system_id) == key]:
                    flights[index] = found[0]
                else:
                    choice.left_out[index] = "its file has changed meanwhile"
        return {index: flights[index] for index in indices if index in flights}

    def _calibrate(self, aircraft: Aircraft, flights: Sequence[Flight]) -> Calibration:
        options, airframe = Options(models=self.models), self.read_options.airframe
        return calibrate(flights, options, aircraft=aircraft.name, airframe=airframe)

    def _agreeing(
        self, aircraft: Aircraft, flights: dict[int, Flight], choice: FlightSelection
    ) -> dict[int, Flight]:
        """Those that pass a check against one flight's profile, which sees more than levels do.

        If half of the others fail it, that flight may be the odd one.
        """
        trials: list[dict[int, str]] = []
        for seed in list(flights) if len(flights) > 1 else ():
            try:
                profile = self._calibrate(aircraft, [flights[seed]]).profile
            except (CannotCalibrate, NotHealthy) as refusal:
                choice.left_out[seed] = _cause(refusal)
                del flights[seed]
                continue
            options = Options(models=self.models)
            results = {i: judge(f, profile, options) for i, f in flights.items() if i != seed}
            trials.append({i: alarm_in_words(r) for i, r in results.items() if r.findings})
            if 2 * len(trials[-1]) < len(results) or len(trials) == _MAX_SEEDS:
                break
        alarmed = min(trials, key=len, default={})
        choice.left_out |= {i: f"beside the others it is {why}" for i, why in alarmed.items()}
        return {index: flight for index, flight in flights.items() if index not in alarmed}

    def _learn(
        self, aircraft: Aircraft, flights: dict[int, Flight], choice: FlightSelection
    ) -> None:
        while flights:
            try:
                choice.calibration = self._calibrate(aircraft, list(flights.values()))
            except (CannotCalibrate, NotHealthy) as refusal:
                # With no one flight to blame, the least typical goes.
                blamed = refusal.flight if isinstance(refusal, NotHealthy) else None
                index = list(flights)[-1 if blamed is None else blamed]
                choice.left_out[index] = _cause(refusal)
                del flights[index]
            else:
                choice.used, profile = sorted(flights), choice.calibration.profile
                profile.places = aircraft.places
                profile.flights = [aircraft.sorties[index].path.name for index in choice.used]
                remember(profile, [flights[index] for index in choice.used])
                return
