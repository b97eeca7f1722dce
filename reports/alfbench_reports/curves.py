"""Learning curves. They are laid out once, then drawn as SVG for HTML and by pgfplots for LaTeX."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alfbench_reports.analysis import Manifest
from alfbench_reports.settings import SETTING

# Paul Tol's colour-blind safe "muted" and "vibrant" schemes.
_COLOURS = (
    *("332288", "CC6677", "117733", "EE7733", "33BBEE", "882255"),
    *("999933", "AA4499", "44AA99", "0077BB", "CC3311", "DDCC77"),
)
_STYLES = {"selector": "solid", "bound": "dashed", "query-fitted": "dashed"}

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    style: str  # solid, dashed or dotted
    points: Points
    band: Points  # the outline of the 95% interval


@dataclass(frozen=True)
class Figure:
    title: str
    lines: list[Line]
    note: str = (
        "Mean accuracy after each round, with 95% CI bands. Dashed lines use hidden labels;"
        " dotted ones score the same picks on held-out queries."
    )


def learning_curves(curves: pd.DataFrame, manifest: Manifest) -> Iterator[Figure]:
    names = [name for name in manifest["selectors"] if name != "random"]
    colours = {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(names)}
    for (dataset, learner, shots, stratification), setting in curves.groupby(SETTING, sort=False):
        lines = []
        for name, rows in setting.groupby("selector", sort=False):
            colour, style = (
                colours.get(name, "000000"),
                _STYLES[manifest["selectors"][name]["role"]],
            )
            lines.append(Line(name, colour, style, *_trace(rows, "mean", "ci95")))
            if rows["heldout"].notna().all():
                trace = _trace(rows, "heldout", "heldout_ci95")
                lines.append(Line(f"{name}, held out", colour, "dotted", *trace))
        yield Figure(
            f"{dataset}, {learner}, {shots}-shot, {stratification}: learning curves", lines
        )


def _trace(rows: pd.DataFrame, mean: str, ci95: str) -> tuple[Points, Points]:
    def points(values: pd.Series) -> Points:
        return list(zip(rows["labels"].tolist(), values.round(2).tolist(), strict=True))

    spread = rows[ci95].fillna(0)
    return points(rows[mean]), points(rows[mean] + spread) + points(rows[mean] - spread)[::-1]


def as_svg(figure: Figure) -> str:
    """The plot alone: names are users' text, so the page sets the legend."""
    from io import StringIO

    import matplotlib.figure
    from matplotlib.ticker import MaxNLocator

    canvas = matplotlib.figure.Figure(figsize=(7, 4.2))
    axes = canvas.add_axes((0.09, 0.12, 0.89, 0.86), xlabel="labels", ylabel="accuracy (%)")
    for line in figure.lines:
        colour = f"#{line.colour}"
        axes.fill(*np.transpose(line.band), color=colour, alpha=0.15, linewidth=0)
        axes.plot(*np.transpose(line.points), color=colour, linestyle=line.style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": figure.title}), StringIO() as text:
        canvas.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
        return text.getvalue()[text.getvalue().index("<svg") :]
