"""What each selector's score costs in time."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure as Canvas

from alfbench_reports.analysis import Analysis
from alfbench_reports.figures.canvas import (
    Figure,
    add_axes,
    add_legend,
    drawn,
    log_axis,
    selector_looks,
)
from alfbench_reports.manifest import Metric
from alfbench_reports.tables.standings import board_caption, overall


def timings(analysis: Analysis) -> Iterator[Figure]:
    for board in overall(analysis):
        if len(rows := board.ranked[board.ranked["seconds"] > 0]) > 1:
            words = board_caption(
                board,
                analysis.manifest,
                f"{board.metric.quantity} against time",
                "The time to pick and score, with any shared computation that a selector uses. It"
                " is measured once, on a cell's first batch, so it is rough.",
            )
            yield drawn(words, _draw, rows, board.metric, selector_looks(analysis.manifest))


def _draw(canvas: Canvas, rows: pd.DataFrame, metric: Metric, looks: dict[str, Any]) -> None:
    axes = add_axes(canvas, 2.3, 3.4, xlabel="milliseconds per episode", ylabel=metric.label)
    handles = {}
    for row in rows.fillna({"ci95": 0}).itertuples():
        x, look = 1000 * row.seconds, looks[row.Index]
        axes.plot([x, x], [row.mean - row.ci95, row.mean + row.ci95], color=look["color"])
        [handles[row.Index]] = axes.plot(x, row.mean, linestyle="", markersize=5, **look)
    axes.grid()
    log_axis(axes)
    add_legend(axes, handles, columns=3)
