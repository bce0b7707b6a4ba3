"""Merges one flight's short and long readings into a list of unbalanced propellers."""

from dataclasses import dataclass

from rotorwatch.detectors.orders.isolation import GrownLine, Reading
from rotorwatch.detectors.orders.windows import BLOCK_S
from rotorwatch.finding import Kind, Suspect
from rotorwatch.flight import MOTORS

_SLACK_S = BLOCK_S / 2  # readings of equally many blocks differ by the windows that were lost
_CLEARED_RATIO = 1.5  # times the healthy amplitude; a rotor below it is cleared
_MASKING_RATIO = 1.5  # a line that has grown this many times more may mask another


@dataclass
class _Entry:
    rotors: set[int]
    ratio: float  # amplitude over the healthy one
    named_s: float  # when it was first listed
    since_s: float  # the start of the reading in which it first showed
    seconds: float  # of the longest reading that showed it
    is_confirmed: bool = False  # a later block has shown it again

    def suspect(self) -> Suspect:
        first, *others = (MOTORS[rotor] for rotor in sorted(self.rotors))
        if others:
            return Suspect(kind=Kind.IMBALANCE, severity=self.ratio, candidates=(first, *others))
        return Suspect(first, kind=Kind.IMBALANCE, severity=self.ratio)

    def confirm(self, growth: GrownLine, reading: Reading, since_s: float) -> None:
        self.rotors &= set(growth.rotors)
        self.is_confirmed |= since_s + reading.seconds > self.named_s + _SLACK_S
        if since_s < self.since_s - _SLACK_S:
            # The healthy time before the onset dilutes this reading.
            self.ratio = max(self.ratio, growth.ratio)
        elif (
            reading.seconds > self.seconds - _SLACK_S or growth.ratio > _MASKING_RATIO * self.ratio
        ):
            self.ratio, self.seconds = growth.ratio, reading.seconds

    def is_disputed(self, reading: Reading) -> bool:
        """Whether the reading attributes the same vibration to another rotor."""
        return bool(reading.ratio[list(self.rotors)].max() < _CLEARED_RATIO) and all(
            self.rotors.isdisjoint(growth.rotors) and growth.ratio < _MASKING_RATIO * self.ratio
            for growth in reading.grown
        )


class PropellerSuspects:
    """A propeller does not repair itself, so a suspect is dropped only if it was never confirmed
    and a longer reading names another rotor in its place.
    """

    def __init__(self) -> None:
        self._listed: list[_Entry] = []

    def suspects(self) -> tuple[Suspect, ...]:
        return tuple(entry.suspect() for entry in self._listed)

    def update(self, reading: Reading, end_s: float) -> None:
        if not reading.grown:
            return
        disputed = [entry for entry in self._listed if entry.is_disputed(reading)]
        if any(reading.seconds < entry.seconds + _SLACK_S for entry in disputed):
            return
        self._listed = [
            entry for entry in self._listed if entry.is_confirmed or entry not in disputed
        ]
        since_s = end_s - reading.seconds
        for growth in reading.grown:
            matching = [each for each in self._listed if not each.rotors.isdisjoint(growth.rotors)]
            if not matching:
                self._listed.append(
                    _Entry(set(growth.rotors), growth.ratio, end_s, since_s, reading.seconds)
                )
            elif len(matching) == 1:
                matching[0].confirm(growth, reading, since_s)
