"""Vibration and clipping against the limits that the autopilots publish for their own sensors."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from statistics import fmean

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.rules.samples import CLIPPED
from rotorwatch.detectors.rules.seconds import Second
from rotorwatch.detectors.rules.trigger import Rule, Trigger
from rotorwatch.detectors.signals.motion import RATE_HZ, Motion
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.finding import Evidence
from rotorwatch.statement import Code, Statement


@dataclass(frozen=True)
class Limit:
    measure: str  # a field of Second
    owner: str
    caution_ms2: float
    limit_ms2: float


_ARDUPILOT = Limit("autopilot_vibe_ms2", "ArduPilot's", 30.0, 60.0)
_PX4 = Limit("autopilot_step_ms2", "PX4 Flight Review's", 4.905, 9.81)
_PX4_FROM_SAMPLES = Limit("step_ms2", _PX4.owner, _PX4.caution_ms2, _PX4.limit_ms2)
# That measure depends on the sample rate, so it is only taken near the rate that PX4 logs.
_PX4_RATES_HZ = (150.0, 300.0)

_LASTING_S = 8  # a sprint or a descent through the wake is shorter
_BRIEF_S = 2
_MAX_CLIPS = 100  # ArduPilot's manual passes fewer
_CLIPS_WITHIN_S = 60.0
_CLIPPING_SECONDS = 3  # one knock can clip many samples


def limit_for(setup: Setup) -> Limit | None:
    if setup.has("vibe_z_ms2"):
        return _ARDUPILOT
    if setup.has("px4_vibration_ms2"):
        return _PX4
    info = setup.info
    like_px4 = info.source == "autopilot" and info.autopilot in (None, "px4")
    slowest_hz, fastest_hz = _PX4_RATES_HZ
    in_range = slowest_hz <= setup.rates_hz.get("az_ms2", 0.0) <= fastest_hz
    return _PX4_FROM_SAMPLES if like_px4 and in_range else None


class VibrationLimit:
    """An alarm unless a profile judges the vibration, and a note in any case."""

    def __init__(self, setup: Setup) -> None:
        self._limit = limit_for(setup)
        self._alarms = Evidence.BALANCE not in setup.covered
        self._tracer = setup.tracer
        self._recent: deque[float] = deque(maxlen=_LASTING_S)
        # The maximum over all IMUs, for the note.
        self._worst: deque[float] = deque(maxlen=_LASTING_S)
        self._has_alarmed = False
        self._highest_ms2 = dict.fromkeys((_BRIEF_S, _LASTING_S), 0.0)  # by duration

    def add(self, second: Second) -> Iterator[Trigger]:
        limit = self._limit
        if limit is None or math.isnan(level_ms2 := getattr(second, limit.measure)):
            return
        for curve, value in (("vibration", level_ms2), ("vibration_limit", limit.limit_ms2)):
            self._tracer.add(f"rules.{curve}", np.array([second.time_s]), np.array([value]))
        self._recent.append(level_ms2)
        self._worst.append(float(np.fmax(level_ms2, second.autopilot_worst_ms2)))
        recent, worst = self._recent, list(self._worst)
        for lasting_s, highest_ms2 in self._highest_ms2.items():
            if len(recent) >= lasting_s:
                self._highest_ms2[lasting_s] = max(highest_ms2, min(worst[-lasting_s:]))
        if self._alarms and len(recent) == _LASTING_S and min(recent) > limit.limit_ms2:
            self._has_alarmed = True
            over = Code.OVER_LIMIT(
                level_ms2=fmean(recent),
                lasting_s=_LASTING_S,
                owner=limit.owner,
                limit_ms2=limit.limit_ms2,
            )
            yield Trigger(second.tick, Rule.VIBRATION_LIMIT, over)

    def notes(self) -> Iterator[Statement]:
        limit = self._limit
        if limit is None or self._has_alarmed:
            return
        for lasting_s, threshold_ms2 in (
            (_BRIEF_S, limit.limit_ms2),
            (_LASTING_S, limit.caution_ms2),
        ):
            if (level_ms2 := self._highest_ms2[lasting_s]) > threshold_ms2:
                yield Code.OVER_CAUTION(level_ms2=level_ms2, lasting_s=lasting_s, **asdict(limit))
                return


class Clipping:
    """An alarm on the sensor that the aircraft flies by, and a note on any other."""

    def __init__(self, setup: Setup) -> None:
        self._is_flight_sensor = setup.info.source == "autopilot" or setup.has("clip_count")
        self._has_counter = setup.has("clip_count")
        self._rate_hz = setup.rates_hz.get("az_ms2", 0.0)
        self._previous: Second | None = None
        self._recent: deque[tuple[float, float]] = deque()
        self._counter, self._in_the_air, self._on_the_ground = math.nan, 0.0, 0.0

    def add(self, second: Second) -> Iterator[Trigger]:
        previous, self._previous = self._previous, second
        if not self._has_counter:
            clips = second.clipped_share * self._rate_hz
        elif previous and second.time_s - previous.time_s < 1.5:
            clips = second.autopilot_clips - previous.autopilot_clips
        else:
            return
        if not clips > 0:
            return
        self._recent.append((second.time_s, clips))
        while self._recent[0][0] < second.time_s - _CLIPS_WITHIN_S:
            self._recent.popleft()
        count = sum(clips for _, clips in self._recent)
        if (
            self._is_flight_sensor
            and count >= _MAX_CLIPS
            and len(self._recent) >= _CLIPPING_SECONDS
        ):
            yield Trigger(second.tick, Rule.CLIPPING, Code.CLIPPING(clips=count))

    def count(self, motion: Motion) -> None:
        """Every clip, for the note, however the aircraft flew."""
        new = slice(motion.first_new, None)
        if self._has_counter:
            counter = np.fmax.accumulate(np.append(self._counter, motion["clip_count"][new]))
            self._counter, clips = counter[-1], np.nan_to_num(np.diff(counter))
        else:
            clips = np.nan_to_num(motion[CLIPPED][new]) * self._rate_hz / RATE_HZ
        airborne = motion[AIRBORNE][new] == 1
        self._in_the_air += clips[airborne].sum()
        self._on_the_ground += clips[~airborne].sum()

    def notes(self) -> Iterator[Statement]:
        if self._in_the_air >= (1 if self._is_flight_sensor else _MAX_CLIPS / 10):
            yield Code.CLIPPED_IN_THE_AIR(clips=round(self._in_the_air))
        elif self._has_counter and self._on_the_ground >= 1:
            yield Code.CLIPPED_ON_THE_GROUND(clips=round(self._on_the_ground))
