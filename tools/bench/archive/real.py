"""The real archives: one octo, the Crazyflies, and all of the field logs."""

from collections import Counter
from pathlib import Path

from rotorwatch.finding import State
from rotorwatch.monitor import check
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.checking import judge_file
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import ProfileShelf
from tools.bench import Count, Figures, count_of
from tools.bench.archive.learning import learn
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import stretches_by_file
from tools.crazypad import recordings
from tools.data import real_data

_OCTO_CUTS = ("00000007.BIN", "octo_4_3.BIN")
_DEEP_CUT_MM = 3.0


def _in_one_folder(logs: dict[str, Path], folder: Path) -> list[Path]:
    folder.mkdir()
    for name, path in logs.items():
        (folder / name).symlink_to(path)
    return [folder / name for name in logs]


def octo(scratch: Path) -> Count:
    """The flights that get their right verdict."""
    paths = [*sorted(real_data("field/agh_octo").iterdir()), real_data("ardupilot/octo_4_3.BIN")]
    logs = _in_one_folder({path.name: path for path in paths}, scratch / "octo")
    learn(logs, shelf := scratch / "octo profiles")
    results = [result for log in logs for result in check(log, shelf) if result.left_the_ground]
    verdicts = {Path(result.file).name: result.verdict.value for result in results}
    right = {name: "faulty" if name in _OCTO_CUTS else "normal" for name in verdicts}
    flights = max(len(verdicts), len(paths) - 1)  # one of the logs is a run-up
    return sum(verdicts[name] == right[name] for name in verdicts), flights


def crazyflie(aircraft: str, scratch: Path) -> Figures:
    """The names keep the authors' labels, which nothing reads."""
    flown = recordings(aircraft)
    named = {f"{each.path.parent.name}_{each.path.name}": each.path for each in flown}
    logs = _in_one_folder(named, scratch / aircraft)
    ((sorted_out, choice),) = learn(logs, shelf := scratch / f"{aircraft} profiles")
    used = {sorted_out.sorties[index].path for index in choice.used}
    picked = calibrate([each.read() for each in flown if each.damage == "none"]).profile
    counts: dict[str, Counter[str]] = {}
    for log, each in zip(logs, flown, strict=True):
        depth = f" of {_DEEP_CUT_MM:g} mm or more" if each.cut_mm >= _DEEP_CUT_MM else ", less"
        own = counts.setdefault(each.damage + depth * (each.damage == "cut"), Counter())
        own.update(
            flights=1, used=int(log in used), alarms=int(check(log, shelf)[0].verdict.is_alarm)
        )
        own["alarms if picked by label"] += judge(each.read(), picked).verdict.is_alarm
    return counts


def field(scratch: Path) -> Figures:
    root, labels = real_data("field").parent, stretches_by_file()
    logs = sorted(root.glob("field/*/*"))
    learnt = learn(logs, scratch / "field profiles")
    shelf, used = ProfileShelf(scratch / "field profiles"), set()
    for aircraft, choice in learnt:
        used |= {
            (s.path, s.summary.start_s) for s in map(aircraft.sorties.__getitem__, choice.used)
        }
    verdicts: dict[str, list[tuple[State, bool]]] = {"unsound": [], "unsure": [], "healthy": []}
    for log in logs:
        name = str(log.relative_to(root))
        for flight, result in judge_file(log, flights_of(name), shelf):
            own = {s.label for s in labels[name] if s.overlap_s(flight.start_s, flight.end_s) > 0}
            is_used = (log, flight.start_s) in used
            own |= {"unsound"} if own & {"crash", "damaged"} else set()
            label = next((label for label in verdicts if label in own), None)
            if label and (result.left_the_ground or is_used):
                verdicts[label].append((result.verdict, is_used))
    unsound, healthy = verdicts["unsound"], verdicts["healthy"]
    return {
        "with_a_profile": count_of(choice.calibration for _, choice in learnt),
        "unsound_used": count_of(is_used for _, is_used in unsound),
        "unsound_flagged": count_of(verdict.is_alarm for verdict, _ in unsound),
        "healthy_flagged": count_of(verdict.is_alarm for verdict, _ in healthy),
        "unused_normal": count_of(v is State.NORMAL for v, is_used in healthy if not is_used),
    }
