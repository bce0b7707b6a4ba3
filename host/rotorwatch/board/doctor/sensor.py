"""The sensor and the profile, judged from the frames that every link carries."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rotorwatch.board.doctor.hearing import Heard
from rotorwatch.board.status import count_since, profile_problem, sensor_problem
from rotorwatch.checkup import Check, CheckStatus
from rotorwatch.detectors.vibration.units import rms_of
from rwboard import frames
from rwboard.block import AXES, COUNTS_PER_G, MEAN
from rwboard.boundaries import GROUND
from rwboard.posture import Posture

SLOWER_RATE = "rotorwatch flash --set rate_hz=500, and learn the profile again"
_CHIPS = {0x68: "MPU6050", 0x70: "MPU6500", 0x71: "MPU9250", 0x73: "MPU9255", 0x98: "ICM20689"}
_RATE_TOLERANCE = 0.04  # what InvenSense's driver in Linux allows its clock
_LOSSES = ("samples_lost", "fifo_overflows", "bus_errors", "sensor_restarts")
_ANOTHER_MODULE = "try another module"
_SOLDER = "solder the sensor's four wires, and keep them under 20 cm"


def _split(problem: str) -> tuple[str, str]:
    cause, _, remedy = problem.partition("; ")
    return cause, remedy


def sensor_checks(heard: Heard) -> list[Check]:
    """The first is the chip's. If that fails, it is the only one."""
    hellos = [frames.read_hello(payload) for payload in heard.payloads(frames.HELLO)]
    hello = hellos[-1]
    batches = [
        (frame.time_ms, frames.read_blocks(frame.payload))
        for frame in heard.found
        if frame.kind == frames.BLOCKS
    ]
    records = [record for _, batch in batches for record in batch.records if any(record.block[:3])]
    sensor = hello.sensor
    if sensor in (frames.SENSOR_OK, frames.SENSOR_STARTING):  # some answer, and give only zeros
        sensor = frames.SENSOR_OK if records else frames.SENSOR_NO_DATA
    name = f"{_CHIPS.get(hello.who_am_i, 'unnamed chip')} (WHO_AM_I {hello.who_am_i:#04x})"
    if problem := sensor_problem(sensor, hello.who_am_i):
        figure = "no answer" if sensor == frames.SENSOR_ABSENT else name
        return [Check("sensor", CheckStatus.FAILED, figure, *_split(problem))]
    return [
        Check("sensor", CheckStatus.OK, name),
        _rate(batches),
        _noise(records),
        _gravity(records),
        _losses(hellos[0], hello),
    ]


def profile_check(hello: frames.Hello) -> Check:
    problem = profile_problem(hello.profile)
    if problem is None:
        return Check("profile", CheckStatus.OK, "loaded")
    cause, remedy = _split(problem)
    standing = CheckStatus.WARNING if hello.profile == frames.PROFILE_NONE else CheckStatus.FAILED
    remedy = remedy or "hold the button for two seconds and fly a healthy minute"
    return Check("profile", standing, "none in use", cause, remedy)


def _rate(batches: Sequence[tuple[int, frames.Blocks]]) -> Check:
    """By the board's crystal, over the frames that follow each other without a gap."""
    samples = elapsed_ms = 0
    for (before_ms, before), (time_ms, batch) in pairwise(batches):
        count = len(batch.records) * batch.block_samples
        if count_since(before.first_sample, batch.first_sample) == count:
            samples += count
            elapsed_ms += count_since(before_ms, time_ms)
    if elapsed_ms <= 0:
        return Check("sample rate", CheckStatus.UNTESTED, cause="no unbroken stretch was heard")
    rate_hz, set_hz = 1000 * samples / elapsed_ms, batches[-1][1].rate_hz
    figure = f"{rate_hz:.0f} Hz, set to {set_hz}"
    if abs(rate_hz / set_hz - 1) <= _RATE_TOLERANCE:
        return Check("sample rate", CheckStatus.OK, figure)
    cause = "the chip's clock is off, so the times and rotor speeds in a capture are too"
    return Check("sample rate", CheckStatus.WARNING, figure, cause, _ANOTHER_MODULE)


def _noise(records: Sequence[frames.Record]) -> Check:
    levels = np.array([record.block[:MEAN] for record in records])
    rms = [rms_of(level, axis) for axis, level in enumerate(np.median(levels, axis=0))]
    accel = " ".join(f"{each:.2f}" for each in rms[:3])
    gyro = " ".join(f"{math.degrees(each):.2f}" for each in rms[3:])
    figure = f"{accel} m/s², {gyro} °/s"
    if dead := [axis for axis, column in zip(AXES, levels.T, strict=True) if not column.any()]:
        # A sound gyroscope's noise is only about one count.
        standing = CheckStatus.FAILED if dead[0].startswith("a") else CheckStatus.WARNING
        return Check("noise", standing, figure, f"{', '.join(dead)} never moved", _ANOTHER_MODULE)
    if any(record.state == GROUND for record in records):
        return Check("noise", CheckStatus.OK, figure)
    return Check(
        "noise",
        CheckStatus.WARNING,
        figure,
        "the board did not find itself at rest, which it must to store an alarm or a profile",
        f"repeat this with the board lying still; if that does not help, {_ANOTHER_MODULE}",
    )


def _gravity(records: Sequence[frames.Record]) -> Check:
    mean = np.median([record.block[MEAN : MEAN + 3] for record in records], axis=0)
    up = int(np.abs(mean).argmax())
    side = f"{'+' if mean[up] > 0 else '-'}{'XYZ'[up]}"
    figure = f"{np.linalg.norm(mean) / COUNTS_PER_G:.2f} g, {side} up"
    posture = Posture()
    for _ in range(2):  # steady means like the block before
        posture.step([0] * MEAN + [int(count) for count in mean] + [0])
    if posture.steady:
        return Check("gravity", CheckStatus.OK, figure)
    cause = "that is too far from 1 g for the board ever to see a landing"
    return Check("gravity", CheckStatus.FAILED, figure, cause, _ANOTHER_MODULE)


def _losses(first: frames.Hello, last: frames.Hello) -> Check:
    counts = {name: last.counters[name] for name in _LOSSES if last.counters[name]}
    if not counts:
        return Check("lost samples", CheckStatus.OK, "none")
    figure = ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts.items())
    if all(count == first.counters[name] for name, count in counts.items()):
        cause = "they were lost before this check; storing an alarm or a profile loses some"
        return Check(
            "lost samples", CheckStatus.WARNING, figure, cause, "restart it, and repeat this"
        )
    if counts.keys() & {"bus_errors", "sensor_restarts"}:
        return Check("lost samples", CheckStatus.FAILED, figure, "the sensor drops out", _SOLDER)
    cause = "the board does not keep up with the sensor"
    return Check("lost samples", CheckStatus.FAILED, figure, cause, SLOWER_RATE)
