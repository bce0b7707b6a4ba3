"""The rows on the battery and the ESCs."""

import numpy as np

from rotorwatch.detectors import drive
from rotorwatch.detectors.drive.telemetry import RATE_HZ
from rotorwatch.detectors.rules.power import MIN_PACK_V
from rotorwatch.flight import RPM
from rotorwatch.inspection import missing
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.missing import MissingData
from rotorwatch.inspection.result import Row, Standing, Subject
from rotorwatch.statement import FROM_THE_ESCS, Code

_MIN_COMPARED_S = 3
_SETTLING_S = 10  # either side of the take-off: too short to drain a pack
# Relative voltage drops. A full lithium cell that sags by the first is near empty under load, and
# by the second it is at 3.15 V.
_DEEP_SAG, _DEEP_DROP = 0.15, 0.25


def battery(checked: CheckedFlight) -> Row | MissingData:
    seconds = checked.each_second("battery_v")
    if not len(seconds) or seconds.values.max() < MIN_PACK_V or np.ptp(seconds.values) < 1e-9:
        return missing.no_voltage(checked.setup)
    if not len(flown_v := checked.in_flight(seconds)):
        return missing.no_figure(checked)
    loaded_v, lowest_v = float(np.median(flown_v[:_SETTLING_S])), float(flown_v.min())
    numbers = {"loaded_v": loaded_v, "lowest_v": lowest_v}
    take_off_s = checked.airborne_s[0][0]
    rest_v = float(seconds.between(take_off_s - _SETTLING_S, take_off_s).values.max(initial=0.0))
    if rest_v >= max(loaded_v, MIN_PACK_V):
        sag = 1 - loaded_v / rest_v
        numbers |= {"rest_v": rest_v, "sag": sag}
        text = f"sags {sag:.0%} at take-off, from {rest_v:.1f} to {loaded_v:.1f} V"
        standing = Standing.WATCH if sag > _DEEP_SAG else Standing.OK
    else:
        text, standing = f"{loaded_v:.1f} V under load at first", Standing.MEASURED
    if lowest_v < (1 - _DEEP_DROP) * max(rest_v, loaded_v):
        standing = Standing.WATCH
    text += f"; lowest {lowest_v:.1f} V"
    if collapse := checked.alarm((Code.PACK_COLLAPSED,)):
        standing, text = Standing.BAD, f"{text}, until it fell to {collapse.values['after_v']:.1f}"
    return Row(Subject.BATTERY, standing, text, numbers)


def escs(checked: CheckedFlight) -> Row | MissingData:
    if not any(map(checked.setup.has, RPM)):
        return missing.no_esc_speeds(checked.setup)
    parts, numbers = [], {}
    alarm, note = (
        checked.alarm(FROM_THE_ESCS),
        checked.remark(Code.ESC_DRIFTS, Code.TELEMETRY_FAILED),
    )
    if alarm:
        parts.append(str(alarm))
    elif note and note.code is Code.ESC_DRIFTS:
        parts.append(str(note.values["what"]))
    elif note:
        parts.append(f"the ESC of {note.values['motor']} stopped reporting its speed")
    offsets = checked.trace("drive.speed_offset")
    if len(offsets := offsets[offsets > 0]) >= _MIN_COMPARED_S * RATE_HZ:
        numbers["speed_offset"] = offset = float(np.median(offsets))
        parts = parts or [f"each motor turns within {offset:.1%} of what its command should give"]
    if len(hottest_degc := checked.trace("drive.hottest_degc")):
        numbers["hottest_degc"] = float(hottest_degc.max())
        parts.append(f"the hottest reached {hottest_degc.max():.0f} °C")
    if not parts:
        why = checked.stood_aside.get(drive.NAME)
        return MissingData(why) if why else missing.no_figure(checked)
    standing = Standing.OK if "speed_offset" in numbers else Standing.MEASURED
    standing = Standing.BAD if alarm else Standing.WATCH if note else standing
    return Row(Subject.ESCS, standing, "; ".join(parts), numbers)
