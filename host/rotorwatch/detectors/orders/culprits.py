"""Joins one flight's readings, short and long, into its list of bad propellers."""

from dataclasses import dataclass

from rotorwatch.detectors.orders.isolation import Growth, Reading
from rotorwatch.detectors.orders.windows import BLOCK_S
from rotorwatch.finding import Kind, Suspect
from rotorwatch.flight import MOTORS

_SLACK_S = BLOCK_S / 2  # readings of equally many blocks differ by the windows that were lost
_CLEARED_TIMES = 1.5  # of the healthy amplitude
_DROWNING = 1.5  # a line so many times as grown may hide another


@dataclass
class _Culprit:
    rotors: set[int]
    times: float
    named_s: float
    since_s: float  # the start of the reading in which it first showed
    seconds: float  # of the longest reading that showed it
    is_firm: bool = False  # a later block has shown it again

    def suspect(self) -> Suspect:
        first, *others = (MOTORS[rotor] for rotor in sorted(self.rotors))
        if others:
            return Suspect(kind=Kind.IMBALANCE, severity=self.times, candidates=(first, *others))
        return Suspect(first, kind=Kind.IMBALANCE, severity=self.times)

    def confirm(self, growth: Growth, reading: Reading, since_s: float) -> None:
        self.rotors &= set(growth.rotors)
        self.is_firm |= since_s + reading.seconds > self.named_s + _SLACK_S
        if since_s < self.since_s - _SLACK_S:  # the time before it showed dilutes it
            self.times = max(self.times, growth.times)
        elif reading.seconds > self.seconds - _SLACK_S or growth.times > _DROWNING * self.times:
            self.times, self.seconds = growth.times, reading.seconds

    def is_disputed(self, reading: Reading) -> bool:
        """Whether the reading blames another rotor for the same vibration."""
        return bool(reading.times[list(self.rotors)].max() < _CLEARED_TIMES) and all(
            self.rotors.isdisjoint(growth.rotors) and growth.times < _DROWNING * self.times
            for growth in reading.grown
        )


class Culprits:
    """A propeller does not mend in the air, so one is dropped only if it showed just once, and a
    longer reading blames another in its place."""

    def __init__(self) -> None:
        self._listed: list[_Culprit] = []

    def suspects(self) -> tuple[Suspect, ...]:
        return tuple(culprit.suspect() for culprit in self._listed)

    def hear(self, reading: Reading, end_s: float) -> None:
        if not reading.grown:
            return
        disputed = [culprit for culprit in self._listed if culprit.is_disputed(reading)]
        if any(reading.seconds < culprit.seconds + _SLACK_S for culprit in disputed):
            return
        self._listed = [
            culprit for culprit in self._listed if culprit.is_firm or culprit not in disputed
        ]
        since_s = end_s - reading.seconds
        for growth in reading.grown:
            alike = [each for each in self._listed if not each.rotors.isdisjoint(growth.rotors)]
            if not alike:
                self._listed.append(
                    _Culprit(set(growth.rotors), growth.times, end_s, since_s, reading.seconds)
                )
            elif len(alike) == 1:
                alike[0].confirm(growth, reading, since_s)
