"""The time of each DataFlash message. Until 2015 many had no stamp."""

from functools import cached_property

import numpy as np

from rotorwatch.flight import Floats
from rotorwatch.logs.dataflash.messages import ARMED_EVENT, GPS_FIX, Messages, MessageTable
from rotorwatch.logs.recording import valid_times

_TICK_S = 0.1  # CTUN, and ATT unless it is set to fast, came from a 10 Hz loop
_FAST_TICK_S = 0.02
_DISARMED_GAP_S = 5.0  # nothing is logged between two armings, so this is a guess


class Clock:
    """A message without a stamp is timed by interpolating between the stamped ones around it."""

    def __init__(self, messages: Messages, fast_attitude: bool) -> None:
        self.note: str | None = None
        self._messages, self._fast_attitude = messages, fast_attitude

    @cached_property
    def _anchors(self) -> tuple[Floats, Floats]:
        """Places in the file and their times. A log with every message stamped never needs them."""
        messages = self._messages
        stamped = [messages[name] for name in ("IMU", "ATT", "CTUN", "RCOU", "XKF1", "BARO")]
        stamped = [table for table in stamped if "TimeUS" in table or "TimeMS" in table]
        if stamped:
            table = max(stamped, key=len)
            order, time_s = table.order, self.of(table)
        else:
            order, time_s = self._counted(messages, self._fast_attitude)
        valid = valid_times(time_s)
        if not valid.any():
            return np.zeros(1), np.full(1, np.nan)
        # So that what comes before or after them all keeps its order too.
        last = max(table.order[-1] for table in messages.tables.values() if table) + 1
        time_s = time_s[valid]
        return np.r_[-1.0, order[valid], last], np.r_[time_s[0] - 1e-3, time_s, time_s[-1] + 1e-3]

    def of(self, table: MessageTable) -> Floats:
        if "TimeUS" in table:
            return table["TimeUS"] * 1e-6
        if "Week" in table:  # an old GPS message, whose TimeMS is of the GPS week
            if "T" in table:
                return table["T"] * 1e-3
        elif "TimeMS" in table:
            return table["TimeMS"] * 1e-3
        return np.interp(table.order, *self._anchors) if table else np.empty(0)

    def _counted(self, messages: Messages, fast_attitude: bool) -> tuple[np.ndarray, Floats]:
        """Counts the rows of a fixed-rate loop, and corrects that by GPS time if there is any."""
        ticks, tick_s = messages["CTUN"], _TICK_S
        if len(messages["ATT"]) > 1.2 * len(ticks):
            ticks, tick_s = messages["ATT"], _FAST_TICK_S if fast_attitude else _TICK_S
        gps = messages["GPS"]
        gps_s = gps.either("T", "TimeMS", "Time") * 1e-3
        if "T" not in gps:
            gps_s = np.where(gps["Status"] >= GPS_FIX, gps_s, np.nan)
        valid = valid_times(gps_s)
        order, gps_s = gps.order[valid], gps_s[valid]
        if not ticks:
            return order, gps_s
        counted_s = np.arange(len(ticks)) * tick_s
        if len(gps_s) < 2:
            self.note = f"The log has no time stamps; its rows were taken as {1 / tick_s:.0f} Hz."
            armings = messages["EV"].order[messages["EV"]["Id"] == ARMED_EVENT]
            return ticks.order, counted_s + np.searchsorted(armings, ticks.order) * _DISARMED_GAP_S
        self.note = "Most rows have no time stamp; they were timed by the GPS rows among them."
        lags_s = gps_s - np.searchsorted(ticks.order, order) * tick_s
        return ticks.order, counted_s + np.interp(ticks.order, order, lags_s)
