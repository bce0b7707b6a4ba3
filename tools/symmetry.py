"""Moves a real quad's fault onto each of its four corners, so that no corner is favoured."""

from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.flight import Flight, Signal

_ALONG = ("north_m", "vn_ms", "ax_ms2", "pitch_rad", "pitch_cmd_rad", "gy_rads", "gy_cmd_rads")
_ACROSS = ("east_m", "ve_ms", "ay_ms2", "roll_rad", "roll_cmd_rad", "gx_rads", "gx_cmd_rads")
_AROUND = ("yaw_rad", "yaw_cmd_rad", "gz_rads", "gz_cmd_rads")


@dataclass(frozen=True)
class Symmetry:
    """Maps a quad in an X onto itself. A mirror also reverses each spin, as the layout does."""

    name: str
    places: tuple[int, ...]  # where motors 1 to 4 go
    forward: int
    right: int

    def motor(self, name: str) -> str:
        return f"motor{self.places[int(name[-1]) - 1]}"

    def on(self, airframe: Airframe) -> "Symmetry":
        """For that motor order."""
        levers = airframe.mixer()[1:3]
        alike = (levers * [[self.right], [self.forward]]).T @ levers
        return replace(self, places=tuple((np.argmax(alike, axis=1) + 1).tolist()))

    def apply(self, flight: Flight) -> Flight:
        signs = {
            **dict.fromkeys(_ALONG, self.forward),
            **dict.fromkeys(_ACROSS, self.right),
            **dict.fromkeys(_AROUND, self.forward * self.right),
        }
        signals = {
            self.motor(name) if name.startswith("motor") else name: Signal(
                signal.time_s, signal.values * signs.get(name, 1)
            )
            for name, signal in flight.signals.items()
        }
        return replace(flight, signals=signals)


# In a Crazyflie's motor order. Calibrate and check under the same one.
SYMMETRIES = (
    Symmetry("as flown", (1, 2, 3, 4), forward=1, right=1),
    Symmetry("mirrored left to right", (4, 3, 2, 1), forward=1, right=-1),
    Symmetry("mirrored front to rear", (2, 1, 4, 3), forward=-1, right=1),
    Symmetry("rotated half a turn", (3, 4, 1, 2), forward=-1, right=-1),
)
