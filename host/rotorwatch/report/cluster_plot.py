"""The clusters of a labelled calibration, with their boundary lines."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rotorwatch.detectors.vibration.clusters import axes_of
from rotorwatch.detectors.vibration.labelled import Study
from rotorwatch.files import atomic_path
from rotorwatch.flight import Floats
from rwboard.block import CODES_PER_DOUBLING

_LOOKS = {"normal": ("#0072b2", "o"), "faulty": ("#e69f00", "^"), "failure": ("#c1272d", "x")}


def save_cluster_plot(study: Study, path: Path) -> None:
    axes, lines = axes_of(study.fit.parameter_set), study.fit.lines
    origin = np.median(study.points[0][:, axes], axis=0)
    plane, labels = _plane(study)
    # A doubling on every axis then spans one unit.
    scale = CODES_PER_DOUBLING * np.abs(plane[:, 0]).sum()
    figure = Figure(figsize=(7.5, 5.5), layout="constrained")
    plot = figure.subplots()

    def project(levels: Floats) -> Floats:
        return (levels - origin) @ plane / scale

    for state, points in zip(study.states, study.points, strict=True):
        colour, marker = _LOOKS[state]
        x, *y = project(points[:, axes]).T
        plot.scatter(x, y[0] if y else np.arange(len(x)), 14, colour, marker=marker, alpha=0.5)
        plot.scatter([], [], 30, colour, marker=marker, label=state)
    centres = project(study.fit.centres)
    heights = centres[:, 1] if len(axes) > 1 else np.zeros(len(centres))
    plot.scatter(
        centres[:, 0], heights, 110, "white", marker="P", edgecolors="black", label="k-means centre"
    )
    plot.autoscale_view()
    plot.autoscale(False)
    for state, (normal, offset), style in zip(study.states[1:], lines, ("--", "-"), strict=False):
        across = np.append(normal @ plane, 0.0)[:2]
        foot = across * (offset - normal @ origin) / scale / (across @ across)
        along = (foot[0] - across[1], foot[1] + across[0])
        plot.axline(tuple(foot), along, color=_LOOKS[state][0], ls=style, label=f"{state} boundary")
    plot.set(xlabel=labels[0], ylabel=labels[1])
    plot.set_title(f"Vibration clusters on {study.fit.parameter_set} (z is vertical)")
    plot.grid(alpha=0.2)
    plot.legend()
    with atomic_path(path, replace=True) as scratch:
        figure.savefig(scratch, dpi=110, format="png")


def _plane(study: Study) -> tuple[Floats, tuple[str, str]]:
    """The plane to plot. With over two parameters it is that of the boundaries' normals, in which
    the boundaries are exact lines.
    """
    names = study.fit.parameter_set.split("-")
    unit = "doublings from the healthy level"
    if len(names) <= 2:
        upright = f"{names[1]}, {unit}" if names[1:] else "window of 0.32 s"
        return np.eye(len(names)), (f"{names[0]}, {unit}", upright)
    normals = [normal for normal, _ in study.fit.lines] + [np.eye(len(names))[0]]
    plane, triangle = np.linalg.qr(np.column_stack(normals[:2]))
    signs = np.where(triangle.diagonal() < 0, -1.0, 1.0)
    return plane * signs, (f"across the first boundary, {unit}", "along it")
