"""Flights as the thrust model sees them, with their truth: simulated, or real and healthy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.airframe import Airframe, Motor, load_airframe
from rotorwatch.detectors.anomaly.intake import Samples, read_whole
from rotorwatch.detectors.anomaly.rotor import Multirotor, fit
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.cascade.residuals import ResidualRecord
from rotorwatch.detectors.signals import conditioned
from rotorwatch.errors import StandsAside
from rotorwatch.flight import ACCEL, GYRO, Flight, Signal
from rotorwatch.learn import randomisation
from rotorwatch.learn.cascade.scenarios import (
    PATTERNS,
    draw_fault,
    draw_multirotors,
    new_seed,
    paper_wind,
    simulate_ignoring_overflow,
)
from rotorwatch.sim import (
    DISTURBANCES,
    Fault,
    Mission,
    Run,
    Scenario,
    Wind,
    draw_disturbance,
)

_DAYS = 8  # flights of each aircraft, since its calibration costs as much as two
_FLOWN_S, _ONSET_S = 20.0, (2.0, 15.0)
_FAULTY_SHARE, _DISTURBED_SHARE = 0.6, 0.15  # of the flights
_NO_PROFILE_SHARE = 0.2
_MIN_CRUISE_S = 2.5
_SHORTEST_ROUND_TRIP_S = 30.0
# The rates of the IMU and of the commands, and how common each is.
_RATES_HZ = {
    (100, 100): 0.44,
    (50, 50): 0.11,
    (100, 10): 0.08,
    (50, 10): 0.1,
    (25, 10): 0.06,
    (20, 20): 0.07,
    (10, 10): 0.06,
    (4, 4): 0.03,
    (4, 2): 0.02,
    (2, 1): 0.03,
}
_MAX_LOST_SHARE = 0.3


@dataclass(frozen=True)
class LabelledRecord:
    record: ResidualRecord
    fault: Fault | None = None  # its start counts from the record's
    disturbed_s: float = math.inf
    lost_control_s: float = math.inf


@dataclass(frozen=True)
class LogSettings:
    """The rates, missing signals and message loss of one aircraft's logs."""

    rates_hz: Mapping[str, float]
    without: tuple[str, ...]
    lost_share: float

    @classmethod
    def draw(cls, airframe: Airframe, rng: np.random.Generator) -> "LogSettings":
        imu_hz, motors_hz = rng.choice(list(_RATES_HZ), p=list(_RATES_HZ.values())).tolist()
        rates_hz = dict.fromkeys((*ACCEL, *GYRO), imu_hz) | dict.fromkeys(
            airframe.motor_names, motors_hz
        )
        without = ((), ACCEL, (*ACCEL, *GYRO))[rng.choice(3, p=(0.92, 0.02, 0.06))]
        is_link = imu_hz == motors_hz and 10 <= imu_hz <= 50
        return cls(
            rates_hz, without, is_link * max(rng.uniform(-_MAX_LOST_SHARE, _MAX_LOST_SHARE), 0)
        )

    def flight(self, run: Run, vehicle: int, rng: np.random.Generator) -> Flight:
        flight = run.flight(vehicle, self.without, self.rates_hz)
        signals = dict(flight.signals)
        for message in (ACCEL, GYRO, run.scenario.aircraft.actuators) if self.lost_share else ():
            if message[0] in signals:
                kept = rng.random(len(signals[message[0]])) >= self.lost_share
                signals |= {
                    n: Signal(signals[n].time_s[kept], signals[n].values[kept]) for n in message
                }
        return replace(flight, signals=signals)


def airframes(count: int, rng: np.random.Generator) -> list[Airframe]:
    """Half are quads. Each costs as much as a hundred flights, so a small `count` gets fewer."""
    quad, hexa = load_airframe("quad-x"), load_airframe("hexa-x")
    y6 = tuple(
        Motor(angle_deg=angle_deg, spin=spin)
        for angle_deg in (60, 180, -60)
        for spin in ("cw", "ccw")
    )
    odd = (_stretched(hexa, rng), Airframe(name="y6", motors=y6))[rng.integers(2)]
    octo = load_airframe(("octo-x", "octo-quad-x")[rng.integers(2)])
    return [quad, quad, _stretched(quad, rng), hexa, odd, octo][: 1 + count // 100]


def _stretched(airframe: Airframe, rng: np.random.Generator) -> Airframe:
    """Wider or longer, and more so at one end."""
    front, rear = np.exp(rng.uniform(-0.2, 0.2) + rng.uniform(-0.15, 0.15, 2))
    places = [
        m.forward + 1j * m.right * (front if m.forward > 0 else rear) for m in airframe.motors
    ]
    motors = tuple(
        Motor(
            angle_deg=np.angle(place, deg=True), spin=m.spin, arm=abs(place) / np.abs(places).mean()
        )
        for place, m in zip(places, airframe.motors, strict=True)
    )
    return Airframe(name="stretched", motors=motors)


def resampled(flight: Flight) -> tuple[Multirotor, Samples]:
    assert flight.info.airframe is not None
    aircraft = Multirotor(flight.info.airframe, flight.rates_hz)
    return aircraft, read_whole(
        conditioned(flight), aircraft.groups, aircraft.rate_hz, stale_s=aircraft.stale_s
    )


def fit_thrust_model(
    aircraft: Multirotor, samples: Samples, *, is_own: bool = False
) -> RotorModel | None:
    """The thrust model fitted to these samples, or None if too few are of cruising flight."""
    if fit.cruising(samples, aircraft.rate_hz).sum() < _MIN_CRUISE_S * aircraft.rate_hz:
        return None
    return aircraft.design(aircraft.fit([samples]).model_copy(update={"is_own": is_own}))(())


def real_flights(flights: Sequence[Flight]) -> list[LabelledRecord]:
    """Each flight's residuals against its own fit: as logged, and with commands at 10 Hz."""
    found = []
    for flight in flights:
        if not (flight.info.airframe and flight.info.airframe.motors):
            continue
        slow = {
            name: Signal(signal.time_s[::every], signal.values[::every])
            for name, signal in flight.signals.items()
            if name in flight.info.airframe.motor_names
            and (every := round(signal.rate_hz / 10)) > 1
        }
        for each in (flight, replace(flight, signals={**flight.signals, **slow}))[: 1 + bool(slow)]:
            with suppress(StandsAside):
                aircraft, samples = resampled(each)
                if model := fit_thrust_model(aircraft, samples):
                    record = ResidualRecord.of(model, samples)
                    first, last = np.flatnonzero(record.usable)[[0, -1]]
                    found.append(LabelledRecord(record[first : last + 1]))
    return found


def simulated_flights(
    airframe: Airframe,
    count: int,
    most_wind_ms: float,
    calibration_s: float,
    rng: np.random.Generator,
    *,
    varied: bool,
) -> Iterator[LabelledRecord]:
    """About `count` of them. Each aircraft is first calibrated, as a user's would be."""
    craft = draw_multirotors(airframe, -(-count // _DAYS), rng)
    sampler, is_whole = (
        randomisation.VehicleSampler(rng, len(craft)),
        calibration_s >= _SHORTEST_ROUND_TRIP_S,
    )
    noise_ms2, patterns = np.zeros(len(craft)), rng.choice((*PATTERNS, *["mixed"] * 5), len(craft))
    if varied:
        ideal = rng.random(len(craft)) < 0.15
        craft = randomisation.idealised(
            randomisation.varied_aircraft(craft, sampler), ideal, sampler
        )
        noise_ms2 = ideal * sampler.ratio(0.02, 0.8)
    mission = Mission(patterns.tolist(), take_off=is_whole, land=is_whole)
    wind = Wind(sampler.sometimes(0.3, sampler.between(0, most_wind_ms / 2), 0))
    calibration = simulate_ignoring_overflow(
        Scenario(craft, calibration_s, new_seed(rng), mission, wind)
    )
    randomisation.add_noise(calibration, noise_ms2, rng)

    of_aircraft = np.arange(len(craft)).repeat(_DAYS)
    days, sampler = (
        craft.take(of_aircraft).scattered(new_seed(rng)),
        randomisation.VehicleSampler(rng, len(of_aircraft)),
    )
    draws, onsets_s = sampler.between(0, 1), sampler.between(*_ONSET_S).round(2)
    faults = [
        randomisation.varied_fault(
            replace(draw_fault(airframe, int(rng.integers(240)), rng), start_s=onset_s), rng
        )
        if chance < _FAULTY_SHARE
        else None
        for chance, onset_s in zip(draws, onsets_s.tolist(), strict=True)
    ]
    disturbances = [
        draw_disturbance(rng.choice(DISTURBANCES), airframe, rng, rng.uniform(10, 14))
        if chance > 1 - _DISTURBED_SHARE
        else None
        for chance in draws
    ]
    scenario = Scenario(
        randomisation.with_daily_changes(days, sampler) if varied else days,
        _FLOWN_S,
        new_seed(rng),
        Mission(rng.choice((*PATTERNS, "mixed", "hard_turns"), len(days)).tolist()),
        # A tenth of the flights are in dead calm.
        paper_wind(most_wind_ms * np.maximum(sampler.between(-0.1, 1), 0), len(days), rng),
        faults,
        disturbances=disturbances,
    )
    flown = simulate_ignoring_overflow(scenario)
    if varied:
        randomisation.add_unmodelled_effects(flown, sampler)
        randomisation.add_noise(flown, noise_ms2[of_aircraft], rng)

    # An aircraft whose varied tune cannot fly is left out.
    for index in np.flatnonzero(np.isinf(calibration.truth.lost_control_s)).tolist():
        log_settings = LogSettings.draw(airframe, rng) if varied else LogSettings({}, (), 0.0)
        aircraft, samples = resampled(log_settings.flight(calibration, index, rng))
        if not (profile := fit_thrust_model(aircraft, samples)):
            continue
        yield LabelledRecord(ResidualRecord.of(profile, samples))
        for day in range(index * _DAYS, (index + 1) * _DAYS):
            flight = conditioned(log_settings.flight(flown, day, rng))
            samples = read_whole(
                flight, aircraft.groups, aircraft.rate_hz, stale_s=aircraft.stale_s
            )
            fault, disturbance, model = faults[day], disturbances[day], profile
            onset_s = fault.start_s if fault else getattr(disturbance, "start_s", onsets_s[day])
            if onset_s and rng.random() < _NO_PROFILE_SHARE:
                before_onset = samples[: round(0.75 * onset_s * aircraft.rate_hz)]
                model = fit_thrust_model(
                    aircraft, before_onset, is_own=True
                ) or aircraft.untaught()(())
            disturbed_s = getattr(disturbance, "start_s", 0.0) if disturbance else math.inf
            lost_control_s = float(flown.truth.lost_control_s[day])
            if lost_control_s > (onset_s if fault else _FLOWN_S):
                yield LabelledRecord(
                    ResidualRecord.of(model, samples), fault, disturbed_s, lost_control_s
                )
