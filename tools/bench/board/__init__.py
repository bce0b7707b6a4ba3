"""The firmware on an emulated Pico at 125 MHz, and the host's decoder."""

from rwboard.pins import PICO
from tools.bench import Figures, goal
from tools.bench.board import decoding, doctor, measures
from tools.bench.board.flights import cruise_counts, section
from tools.bench.board.polling import polling_rate_hz
from tools.unix_port.harness import board_files

_TAUGHT, _HEALTHY = "tii/healthy_a.csv", "tii/healthy_b.csv"
_ONE, _TWO, _THREE = (f"tii/{count}_broken.csv" for count in ("one", "two", "three"))
_STEADY_S = 6.0  # two rounds of every kind of frame

# Damaged flight, what the profile was calibrated on, the pin, and where in a block damage starts.
_ALARMS = (
    (_ONE, (_TAUGHT,), "yellow", 1),
    (_TWO, (_TAUGHT,), "yellow", 30),
    (_THREE, (_TAUGHT,), "failure", 10),
    (_TWO, (_TAUGHT, _ONE, _TWO), "failure", 20),
)


def _alarm(damaged: str, taught: tuple[str, ...], pin: str, offset: int) -> Figures:
    healthy = cruise_counts(_HEALTHY, 0, 1)[: measures.SETTLED_SAMPLES + 40 + offset]
    delay_s = measures.alarm_delay_s(
        healthy, cruise_counts(damaged, 1, 3), section(*taught), getattr(PICO, pin)
    )
    profile = "healthy only" if len(taught) == 1 else "labelled"
    return {"damaged": damaged, "profile": profile, "pin": pin, "delay_s": round(delay_s, 3)}


def _longest(alarms: list[Figures], profile: str) -> float:
    return float(max(alarm["delay_s"] for alarm in alarms if alarm["profile"] == profile))


def _target(name: str, kind: str, limit: float, figures: Figures) -> Figures:
    met = figures[name] == limit if name == "rate_hz" else figures[name] <= limit
    return goal(f"{kind}: {name}", limit, figures[name], met)


def run() -> Figures:
    healthy = cruise_counts(_HEALTHY, 0, _STEADY_S + 1)
    alarms = [_alarm(*case) for case in _ALARMS]
    with_usb = measures.steady_flight(healthy, section(_TAUGHT), 0.96, usb_cable=True)
    figures = {
        **measures.steady_flight(healthy, section(_TAUGHT), _STEADY_S),
        "busy_share_with_usb_too": with_usb["busy_share"],
        "heap_bytes_per_s": measures.heap_bytes_per_s(healthy, section(_TAUGHT)),
        "alarm_delay_s": _longest(alarms, "healthy only"),
        "labelled_failure_delay_s": _longest(alarms, "labelled"),
        "polling_float_rate_hz": round(polling_rate_hz()),
    }
    targets = (
        ("rate_hz", "must", 1000),
        ("samples_lost", "must", 0),
        ("heap_bytes_per_s", "must", 0),
        ("busy_share", "must", 0.45),
        ("busy_share", "aim", 0.35),
        ("alarm_delay_s", "must", 0.5),
        ("alarm_delay_s", "aim", 0.25),
        ("labelled_failure_delay_s", "must", 0.5),
    )
    examination, doctors_goals = doctor.goals(board_files(section(_TAUGHT)))
    return {
        "hardware": "emulated",
        **figures,
        "alarms": alarms,
        "doctor": examination,
        "goals": [_target(name, kind, limit, figures) for name, kind, limit in targets]
        + doctors_goals,
        "host": decoding.run(),
    }
