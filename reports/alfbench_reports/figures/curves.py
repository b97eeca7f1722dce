"""Learning curves. They are laid out once, then drawn by matplotlib, and by pgfplots for LaTeX."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from alfbench_reports.analysis import Analysis
from alfbench_reports.captions import Caption, assisted, caption, covers
from alfbench_reports.figures.canvas import Figure, add_axes, add_legend, drawn, selector_looks
from alfbench_reports.manifest import setting_name

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    marker: str
    style: str  # solid, dashed or dotted
    points: Points
    band: Points  # the outline of the 95% interval


@dataclass(frozen=True)
class Curves:
    caption: Caption
    quantity: str
    lines: list[Line]


def lay_out(analysis: Analysis) -> Iterator[Curves]:
    looks, methods = selector_looks(analysis.manifest), analysis.manifest["selectors"]
    for subject, curves in analysis.by_subject(analysis.curves):
        for _, setting in curves.groupby(["shots", "stratification"], sort=False):
            lines = []
            for name, rows in setting.groupby("selector", sort=False):
                look = looks[name]["color"], looks[name]["marker"]
                style = "solid" if methods[name]["role"] == "selector" else "dashed"
                lines.append(Line(name, *look, style, *_trace(rows, "mean", "ci95")))
                if rows["heldout"].notna().all():
                    trace = _trace(rows, "heldout", "heldout_ci95")
                    lines.append(Line(f"{name}, held out", *look, "dotted", *trace))
            words = caption(
                [subject],
                f"{setting_name(setting.iloc[0])}: learning curves",
                f"Mean {subject.metric.quantity} after each round. Dashed lines use hidden labels;"
                " dotted ones score the same picks on held-out queries.",
                covers(analysis.cells(subject)),
                assisted(setting),
            )
            yield Curves(words, subject.metric.label, lines)


def _trace(rows: pd.DataFrame, mean: str, ci95: str) -> tuple[Points, Points]:
    def points(values: pd.Series) -> Points:
        return list(zip(rows["labels"].tolist(), values.round(2).tolist(), strict=True))

    spread = rows[ci95].fillna(0)
    return points(rows[mean]), points(rows[mean] + spread) + points(rows[mean] - spread)[::-1]


def learning_curves(analysis: Analysis) -> Iterator[Figure]:
    for curves in lay_out(analysis):
        yield drawn(curves.caption, _draw, curves)


def _draw(canvas: Canvas, curves: Curves) -> None:
    axes = add_axes(canvas, 2.8, 3.4, xlabel="labels", ylabel=curves.quantity)
    handles = {}
    for line in curves.lines:
        axes.fill(*np.transpose(line.band), color=line.colour, alpha=0.12, linewidth=0)
        [handles[line.name]] = axes.plot(
            *np.transpose(line.points),
            color=line.colour,
            linestyle=line.style,
            marker=line.marker,
            markersize=3,
            markevery=1 + len(line.points) // 8,
        )
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    add_legend(axes, handles)
