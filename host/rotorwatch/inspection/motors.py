"""The rows on the motor commands: balance, yaw trim and thrust margin."""

from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.detector import LEVEL_TRACES
from rotorwatch.detectors.anomaly.rotor.explanations import TURN, YAW
from rotorwatch.detectors.rules.change import are_uneven
from rotorwatch.detectors.rules.tracking import MOTOR_LIMIT
from rotorwatch.finding import Kind, describe_all
from rotorwatch.flight import MOTORS, NO_SAMPLES, Floats, aligned
from rotorwatch.inspection import missing
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.missing import MissingData
from rotorwatch.inspection.result import Row, Standing, Subject
from rotorwatch.statement import Code

_MIN_STEADY_S = 5
_MIN_WEIGHT_S = 2.0
_HIGH_OUTPUT = 0.8  # of full output, which leaves about a third of the thrust
_OFTEN_AT_THE_LIMIT = 0.1  # of the seconds


@dataclass(frozen=True)
class _MotorCommands:
    names: list[str]
    seconds: Floats  # (motors, seconds)
    usual: Floats  # in steady flight, if there was any
    is_steady: bool
    airframe: Airframe | None

    @property
    def by_spin(self) -> Floats:
        """For each motor, the mean of all that turn its way."""
        spins = self.airframe.mixer()[YAW] if self.airframe else np.ones(len(self.names))
        return np.array([self.usual[spins == spin].mean() for spin in spins])

    @property
    def without_yaw_trim(self) -> Floats:
        return self.usual - self.by_spin + self.usual.mean()

    def is_uneven_by(self, part: Floats) -> bool:
        """The spin and residual parts may be uneven only in sum. The larger is then blamed."""
        is_larger = np.ptp(part) >= max(np.ptp(self.by_spin), np.ptp(self.without_yaw_trim))
        return are_uneven(part) or bool(is_larger and are_uneven(self.usual))

    def standing(self, *, stands_out: bool) -> Standing:
        if not self.is_steady:
            return Standing.MEASURED
        return Standing.WATCH if stands_out else Standing.OK


def _commands(checked: CheckedFlight) -> _MotorCommands | MissingData:
    if not checked.setup.is_multirotor:
        return missing.no_commands(checked.setup)
    names = list(filter(checked.setup.has, MOTORS))
    curves = [checked.traces.get(f"rules.{name}", NO_SAMPLES) for name in ("steady", *names)]
    rows = aligned(curves)[1]
    repeats = np.abs(np.diff(rows[1:], prepend=-1, append=-1)).max(axis=0) < 1e-9
    rows = rows[:, rows[1:].any(axis=0) & ~repeats[1:] & ~repeats[:-1]]
    if not rows.size:
        return missing.no_figure(checked)
    steady, seconds = rows[0] == 1, rows[1:]
    is_steady = bool(steady.sum() >= _MIN_STEADY_S)
    airframe = checked.flight.info.airframe
    airframe = airframe if airframe and list(airframe.motor_names) == names else None
    usual = (seconds[:, steady] if is_steady else seconds).mean(axis=1)
    return _MotorCommands(names, seconds, usual, is_steady, airframe)


def motor_balance(checked: CheckedFlight) -> Row | MissingData:
    if isinstance(commands := _commands(checked), MissingData):
        return commands
    usual, airframe = commands.usual, commands.airframe
    high, low = (
        checked.motor_in_words(commands.names[i]) for i in (usual.argmax(), usual.argmin())
    )
    text = f"from {usual.min():.0%} on {low} to {usual.max():.0%} on {high}"
    numbers = dict(zip(commands.names, usual.tolist(), strict=True))
    weak = checked.suspects_of_kind(None, Kind.EFFICIENCY_LOSS, Kind.FLUCTUATION, Kind.LOCK)
    if weak := [suspect for suspect in weak if suspect.actuators]:
        return Row(Subject.MOTOR_BALANCE, Standing.BAD, f"{describe_all(weak)}; {text}", numbers)
    stands_out = commands.is_uneven_by(commands.without_yaw_trim)
    if are_uneven(usual) and not stands_out:
        text += ", mostly for the yaw trim"
    standing = commands.standing(stands_out=stands_out)
    if airframe and (level := _mean_residual(checked)) is not None:
        effectiveness = airframe.mixer()[TURN]
        extra = max(
            float((level[TURN] @ effectiveness / (effectiveness**2).sum(axis=0)).max()), 0.0
        )
        numbers["most_extra_thrust"] = extra
        text += f"; like the profile to within {max(extra, 0.01):.0%} of one motor's thrust"
        moved = checked.remark(Code.WORKS_HARDER, Code.LOAD_MOVED)
        standing = Standing.WATCH if moved else Standing.OK
    return Row(Subject.MOTOR_BALANCE, standing, text, numbers)


def _mean_residual(checked: CheckedFlight) -> Floats | None:
    """The flight's mean residual on each axis, if a profile knows the aircraft's trim."""
    *rows, weight = aligned([checked.traces.get(name, NO_SAMPLES) for name in LEVEL_TRACES])[1]
    return np.array(rows) @ weight / weight.sum() if weight.sum() >= _MIN_WEIGHT_S else None


def yaw_trim(checked: CheckedFlight) -> Row | MissingData:
    if isinstance(commands := _commands(checked), MissingData):
        return commands
    if commands.airframe is None:
        return missing.NO_AIRFRAME
    means, spins = commands.by_spin, commands.airframe.mixer()[YAW]
    ccw, cw = means[spins.argmax()], means[spins.argmin()]
    text = f"clockwise motors at {cw:.0%}, the others at {ccw:.0%}"
    if checked.suspects_of_kind(Kind.YAW_IMBALANCE):
        standing = Standing.BAD
    elif any(suspect.actuators for suspect in checked.suspects):
        standing = Standing.MEASURED  # a weak motor shifts the yaw trim too
    elif _mean_residual(checked) is not None:
        standing = Standing.OK  # the profile knows this aircraft's own
    else:
        standing = commands.standing(stands_out=commands.is_uneven_by(means))
    return Row(Subject.YAW_TRIM, standing, text, {"clockwise": cw, "anticlockwise": ccw})


def thrust_margin(checked: CheckedFlight) -> Row | MissingData:
    if checked.setup.is_plane:
        return _throttle_margin(checked)
    if isinstance(commands := _commands(checked), MissingData):
        return commands
    usual, busiest = commands.usual, commands.seconds.max(axis=0)
    at_limit = busiest >= MOTOR_LIMIT
    text = f"it flies on {usual.mean():.0%} of full output; the busiest motor " + (
        f"was at its limit for {at_limit.sum()} s"
        if at_limit.any()
        else f"reached {busiest.max():.0%}"
    )
    standing = commands.standing(
        stands_out=usual.max() > _HIGH_OUTPUT or at_limit.mean() > _OFTEN_AT_THE_LIMIT
    )
    if alarm := checked.alarm((Code.PINNED, Code.SINKING)):
        standing = Standing.BAD
        # The figures end at the loss of control, and alone would contradict the standing.
        text += "" if at_limit.any() else f", but then {alarm}"
    numbers = {"usual": usual.mean(), "highest": busiest.max(), "at_limit_s": at_limit.sum()}
    return Row(Subject.THRUST_MARGIN, standing, text, numbers)


def _throttle_margin(checked: CheckedFlight) -> Row | MissingData:
    if not checked.setup.has("throttle"):
        return missing.no_throttle(checked.setup)
    if not len(throttle := checked.in_flight(checked.each_second("throttle"))):
        return missing.no_figure(checked)
    usual, at_limit_s = float(np.median(throttle)), int((throttle >= MOTOR_LIMIT).sum())
    text = f"it flies on {usual:.0%} throttle, and had it full for {at_limit_s} s"
    numbers = {"usual": usual, "highest": throttle.max(), "at_limit_s": at_limit_s}
    return Row(Subject.THRUST_MARGIN, Standing.MEASURED, text, numbers)
