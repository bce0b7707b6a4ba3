"""What the method made of one flight."""

from dataclasses import dataclass

from rotorwatch.detectors import orders
from rotorwatch.flight import Flight
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import Profile

ALONE = Options(methods=(orders,))


@dataclass(frozen=True)
class Outcome:
    """`motor` is the one at fault, or None in a healthy flight."""

    result: Result
    motor: str | None

    @property
    def named_s(self) -> float | None:
        """When the motor was first named alone, if it is the only suspect at the end."""
        if [suspect.actuator for suspect in self.result.suspects] != [self.motor or ""]:
            return None
        return min(f.time_s for f in self.result.findings if f.suspect.actuator == self.motor)

    @property
    def word(self) -> str:
        """A wrong motor counts even if it is taken back."""
        findings = self.result.findings
        if self.motor is None:
            return "false alarm" if findings else "quiet"
        if any(f.suspect.actuators and self.motor not in f.suspect.actuators for f in findings):
            return "wrong motor"
        return "named" if self.named_s is not None else "tie" if findings else "missed"


def outcome_of(
    flight: Flight, profile: Profile | None, motor: str | None, options: Options = ALONE
) -> Outcome:
    return Outcome(judge(flight, profile, options), motor)
