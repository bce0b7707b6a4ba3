"""The board's profile: loaded at start, or learnt from one flight at the hold of the button."""

import json
from array import array

from micropython import const

from rwboard import frames, lights, storage, watchdog
from rwboard.boundaries import Boundaries, from_section
from rwboard.counters import Counters
from rwboard.learning import NEVER_AIRBORNE, TOO_SHORT, BoundaryLearner, Refusal, is_much_rougher
from rwboard.stream import RepeatedPayload

IDLE = const(-1)

_LEARNT_BLOCKS = const(250)  # ten seconds


class Baseline:
    """`pattern` is what the lights have to say about learning, or IDLE.

    Only `on_ground` touches the flash.
    """

    def __init__(self, rate_hz: int, counters: Counters) -> None:
        self.boundaries: Boundaries | None = None
        self.status = frames.PROFILE_NONE
        self.notice = RepeatedPayload(frames.PROFILE)
        self.pattern = IDLE
        self._rate_hz = rate_hz
        self._counters = counters
        self._learner: BoundaryLearner | None = None
        self._has_flown = self._flying = False
        self._candidate: Boundaries | None = None
        self._learnt_blocks = 0
        self._load()

    def _load(self) -> None:
        try:
            payload = storage.read_payload(storage.PROFILE_FILE, frames.PROFILE)
            if payload is None:
                return
            boundaries = from_section(json.loads(payload))
        except ValueError:
            self.status = frames.PROFILE_DAMAGED
            return
        if boundaries.fits_rate(self._rate_hz):
            self.boundaries, self.status = boundaries, frames.PROFILE_OK
            self.notice.set(payload)
        else:
            self.status = frames.PROFILE_OTHER_RATE

    def start_learning(self) -> None:
        self._enter(lights.LEARNING)
        self._learner = BoundaryLearner(self._rate_hz)

    def press(self) -> bool:
        """Whether the press was meant for this. It confirms, or else it ends what was going on."""
        if self.pattern == IDLE:
            return False
        if self.pattern == lights.CONFIRM:
            self.pattern = lights.LEARNING  # until `on_ground` has stored the candidate
        else:
            self._enter(IDLE)
        return True

    def add(self, block: array, in_flight: bool) -> None:
        """Each block, unless IDLE."""
        if self._learner:
            self._learner.add(block)
            # The old profile may be deaf to a sensor that has since been put on foam.
            was_flying, self._flying = self._flying, self._learner.decision.airborne
            self._has_flown = self._has_flown or in_flight or (was_flying and not self._flying)
        elif in_flight:
            self._enter(IDLE)

    def on_ground(self) -> None:
        """Each block on the ground, unless IDLE."""
        if self.pattern == lights.LEARNT:
            self._learnt_blocks += 1
            if self._learnt_blocks > _LEARNT_BLOCKS:
                self._enter(IDLE)
        elif self.pattern == lights.LEARNING and (self._has_flown or self._candidate):
            watchdog.be_patient()
            if self._learner:
                self._finish(self._learner)
            elif self._candidate:
                self._store(self._candidate)
            watchdog.arm()

    def _finish(self, learner: BoundaryLearner) -> None:
        self._has_flown = False
        try:
            learnt = learner.finish()
        except Refusal as refusal:
            if refusal.args[0] not in (NEVER_AIRBORNE, TOO_SHORT):  # after a hop, it goes on
                self._enter(lights.NOT_LEARNT)
            return
        if self.boundaries and is_much_rougher(self.boundaries, learnt):
            self._enter(lights.CONFIRM)
            self._candidate = learnt
        else:
            self._store(learnt)

    def _store(self, boundaries: Boundaries) -> None:
        try:
            storage.replace(storage.PROFILE_FILE, storage.pack_profile(boundaries.to_section()))
        except OSError:
            self._counters.add(frames.STORAGE_ERRORS, 1)
            self._enter(lights.NOT_LEARNT)
            return
        self._load()
        self._enter(lights.LEARNT)

    def _enter(self, pattern: int) -> None:
        self.pattern = pattern
        self._learner = self._candidate = None
        self._has_flown = self._flying = False
        self._learnt_blocks = 0
