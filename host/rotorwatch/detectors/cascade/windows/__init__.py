"""The input `windows`: the last second of a fixed number of motors, at 20 Hz.

The paper's network takes it, and so do the cascades that 0.1.0 made.
"""

import numpy as np

from rotorwatch.detectors.anomaly.intake import SLOWEST_HZ, Samples
from rotorwatch.detectors.anomaly.residuals import KnownFault
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.cascade.prediction import Prediction
from rotorwatch.detectors.cascade.windows.network import NAME, WindowNetwork
from rotorwatch.detectors.cascade.windows.physics import physics_window
from rotorwatch.detectors.cascade.windows.ring import RATE_HZ, Ring
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.errors import StandsAside
from rotorwatch.flight import ACCEL, GYRO, Chunk

__all__ = ["NAME", "WindowClassifier", "WindowNetwork"]

_ALONE = np.zeros((1, 1), np.int64)


class WindowClassifier:
    has_harmless_class = False

    def __init__(self, network: WindowNetwork, setup: Setup) -> None:
        airframe, settings = setup.info.airframe, network.settings
        assert airframe is not None
        if not network.fits(airframe):
            raise StandsAside(
                f"this model is for the shape of a {settings.airframe.name}, not a {airframe.name}"
            )
        self._network, self._ring = network, Ring.of(airframe)
        self._grid = Grid(self._ring.signals, RATE_HZ) if settings.inputs == "paper" else None
        if self._grid:
            setup.require(self._grid.names, "position, velocity, attitude and IMU")
        setup.require((*ACCEL, *GYRO), "accelerometer and gyro", SLOWEST_HZ)
        self._time_s, self._rows = np.empty(0), np.empty((0, len(self._ring.signals)))

    def take(self, chunk: Chunk) -> None:
        if self._grid:
            kept = slice(-self._network.settings.window, None)
            time_s, rows = self._grid.update(chunk.signals, chunk.end_s)
            self._time_s = np.append(self._time_s[kept], time_s)
            self._rows = np.vstack((self._rows[kept], rows))

    def predict(
        self, model: RotorModel, samples: Samples, known: tuple[KnownFault, ...] = ()
    ) -> Prediction | None:
        settings = self._network.settings
        if self._grid:
            window = self._rows[: self._time_s.searchsorted(samples.time_s[-1] + 1e-6)][
                -settings.window :
            ]
        else:
            window = physics_window(
                model, samples, known, self._ring, settings.past + settings.window
            )
        cruised = samples.cruising[-round(settings.window / RATE_HZ * model.rate_hz) :].all()
        if not (cruised and len(window) >= settings.window and np.isfinite(window).all()):
            return None
        outputs = self._network.diagnose(window[None].astype(np.float32), _ALONE)
        kinds = outputs.kind[0, 1:] / max(outputs.kind[0, 1:].sum(), 1e-9)
        motors = outputs.actuator[0, 1:][self._ring.order.argsort()]
        return Prediction(
            *(
                each.astype(float)
                for each in (motors, kinds, outputs.severity[0], outputs.severity_error[0])
            )
        )
