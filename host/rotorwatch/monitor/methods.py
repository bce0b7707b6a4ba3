"""The detectors that a check runs."""

from rotorwatch.detectors import anomaly, cascade, drive, ensemble, orders, rules, vibe, vibration
from rotorwatch.detectors.base import Method

METHODS: tuple[Method, ...] = (vibration, vibe, rules, anomaly, drive, cascade, ensemble, orders)
# Each of these covers only a part of its kind of evidence. `normal` waits for its slowest test, but
# never rests on it alone, and is not withheld if it stands aside.
SUPPLEMENTS = frozenset((orders.NAME,))
# The user's word for what each method learns. The methods not listed reuse these fits.
SUBJECTS = {
    vibration.NAME: "vibration",
    vibe.NAME: "vibration",
    orders.NAME: "each propeller",
    anomaly.NAME: "thrust",
    drive.NAME: "ESCs",
}
