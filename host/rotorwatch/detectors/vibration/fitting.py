"""From the calibration flights to boundaries."""

from contextlib import suppress
from functools import reduce

from rotorwatch.detectors.base import CalibrationData, Setup
from rotorwatch.detectors.vibration import healthy, labelled
from rotorwatch.detectors.vibration.detector import NAME, VibrationDetector
from rotorwatch.detectors.vibration.section import Extras, read_section, write_section
from rotorwatch.detectors.vibration.sources import with_range
from rotorwatch.detectors.vibration.summary import summary
from rotorwatch.detectors.vibration.throttle import joined
from rotorwatch.errors import CannotCalibrate, NotHealthy, StandsAside
from rotorwatch.profile import Section
from rwboard.boundaries import FAILURE, FAULTY, NORMAL, Boundaries


def fit_section(data: CalibrationData) -> Section:
    boundaries, extras = _fit(data)
    section, found = write_section(boundaries, extras), [extras.roll_off_db]
    for flight in map(with_range, data.healthy):
        with suppress(StandsAside):
            detector = VibrationDetector(Setup(flight.info, flight.rates_hz, section))
            for chunk in flight.chunks():
                detector.update(chunk)
            found.append(detector.roll_off.highest_db if detector.slowest_test_s else None)
    if known := [db for db in found if db is not None]:
        extras.roll_off_db = round(max(known), 1)
    data.learnt[NAME] = summary(boundaries, extras)
    return write_section(boundaries, extras)


def _fit(data: CalibrationData) -> tuple[Boundaries, Extras]:
    previous, extras = _previous(data)
    recordings, refusals = {}, []
    sensor = (
        healthy.Sensor(previous.rate_hz, extras.gyro_alone, extras.filters) if previous else None
    )
    for index, flight in enumerate(data.healthy):
        try:
            recordings[index] = healthy.record(flight, sensor)
        except StandsAside as reason:
            refusals.append(str(reason))
            continue
        sensor = recordings[index].sensor
    has_gyro = all(recording.has_gyro for recording in recordings.values())
    if previous and previous.has_gyro and not has_gyro:
        raise CannotCalibrate("the profile was learnt with a gyro, and the new flight has none")
    has_gyro = previous.has_gyro if previous else has_gyro

    # A log may hold a short hop or a run on the bench beside its real flight.
    learnt, sound = {}, []
    for index, recording in recordings.items():
        try:
            learnt[index] = healthy.learn(recording, has_gyro)
            sound.append(recording)
        except CannotCalibrate as reason:
            refusals.append(str(reason))
    if not learnt:
        raise CannotCalibrate(refusals[0])
    data.remarks.extend(f"For vibration, one flight was left out ({why})." for why in refusals)
    boundaries = _joined(previous, learnt, data.accept_rougher)
    curves = [extras.by_throttle] * bool(previous) + [each.own_curve() for each in sound]
    curve = extras.by_throttle = reduce(joined, curves)
    extras.gyro_alone, extras.filters = sound[0].gyro_alone, sound[-1].filters
    sound = [recording.at_like_throttle(curve) for recording in sound]
    if data.faulty or data.failure:
        damaged = {
            state: [healthy.record(flight, sensor).at_like_throttle(curve) for flight in flights]
            for state, flights in ((FAULTY, data.faulty), (FAILURE, data.failure))
            if flights
        }
        if has_gyro and not all(r.has_gyro for group in damaged.values() for r in group):
            raise CannotCalibrate("the healthy flights have a gyro, and a damaged one has none")
        classes = {
            state: [labelled.points_of(recording) for recording in group]
            for state, group in {NORMAL: sound, **damaged}.items()
        }
        study = labelled.study(classes, has_gyro)
        data.studies[NAME] = study
        boundaries.lines = [line for line in boundaries.lines if line.estimated]
        boundaries = labelled.with_fitted_lines(boundaries, study)
    healthy.clear(boundaries, sound)
    return boundaries, extras


def _joined(
    previous: Boundaries | None, learnt: dict[int, Boundaries], accept_rougher: bool
) -> Boundaries:
    """The smoothest first, so that a refusal falls on the rough flight."""
    order = sorted(learnt, key=lambda index: sum(learnt[index].healthy[2::3]))
    both = previous or learnt[order.pop(0)]
    for index in order:
        try:
            both = healthy.extend(both, learnt[index], accept_rougher)
        except NotHealthy as refusal:
            raise NotHealthy(refusal.cause, index) from refusal
    return both


def _previous(data: CalibrationData) -> tuple[Boundaries | None, Extras]:
    try:
        return read_section(data.previous) if data.previous else (None, Extras())
    except ValueError as error:
        raise CannotCalibrate(f"its part of the profile is damaged or newer ({error})") from error
