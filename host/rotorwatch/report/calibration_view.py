"""What `calibrate` learnt, in the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from rotorwatch.detectors import vibration
from rotorwatch.detectors.vibration.labelled import Study
from rotorwatch.monitor.calibration import Calibration
from rotorwatch.monitor.methods import SUBJECTS
from rotorwatch.report.wording import printable


def calibration_view(calibration: Calibration) -> Iterator[RenderableType]:
    for method in filter(SUBJECTS.get, dict(calibration.fitted)):
        yield Text(f"{SUBJECTS[method]}: {calibration.learnt.get(method, 'learnt.')}")
    for subject, reason in calibration.not_learnt().items():
        yield Text(printable(f"{subject}: left out, as {reason}."), "dim")
    yield from map(Text, calibration.remarks)
    if study := calibration.studies.get(vibration.NAME):
        yield from _study_view(study)


def _study_view(study: Study) -> Iterator[RenderableType]:
    yield Text(f"\nOn data that the fit did not see (split {study.split}), both ways round:")
    search = Table("parameters", "k-means", "refined lines", "", box=box.SIMPLE_HEAD)
    for name, (by_kmeans, by_lines) in study.search.items():
        chosen = "chosen" if name == study.fit.parameter_set else ""
        search.add_row(name, f"{by_kmeans:.1%}", f"{by_lines:.1%}", chosen)
    yield search
    yield Text("Chosen are the axes whose boundaries lie furthest from the data.\n")
    scores = study.held_out
    yield Text(f"Confusion matrix, in windows of 0.32 s; accuracy {scores.accuracy:.1%}:")
    called = [f"as {state}" for state in study.states]
    matrix = Table("truly", *called, "precision", "recall", "F-score", box=box.SIMPLE_HEAD)
    for row, state in enumerate(study.states):
        figures = (
            f"{values[row]:.3f}" for values in (scores.precision, scores.recall, scores.f_score)
        )
        matrix.add_row(state, *map(str, scores.counts[row]), *figures)
    yield matrix
