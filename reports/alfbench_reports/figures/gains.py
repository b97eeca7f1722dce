"""Forest plots of paired gains, and the headroom between random and the oracles."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from alfbench_reports.analysis import Analysis
from alfbench_reports.captions import assisted, caption, covers
from alfbench_reports.figures.canvas import (
    ROW,
    Figure,
    add_axes,
    add_legend,
    drawn,
    looks,
    name_rows,
)
from alfbench_reports.manifest import ASSISTED, BASELINE, Metric
from alfbench_reports.tables.standings import board_caption, overall

_SERIES = 4  # in one forest plot
_PAIRED = "Mean difference from random on the same episodes."


def forests(analysis: Analysis) -> Iterator[Figure]:
    for board in overall(analysis):
        rows = board.ranked.drop(BASELINE, errors="ignore").dropna(subset="gain")
        if len(rows) and board.settings > 1:
            words = board_caption(board, analysis.manifest, "gain over random", _PAIRED)
            yield drawn(words, _forest, {"": rows}, board.metric)

    rows = analysis.summary.dropna(subset="gain")
    rows = rows[(rows["role"] == "selector") & (rows["selector"] != BASELINE)]
    for is_assisted, kind in rows.groupby(rows["stratification"] == ASSISTED):
        for subject, cells in analysis.by_subject(kind):
            settings = [(name, part.set_index("selector")) for name, part in _by_setting(cells)]
            title = f"{subject}: gain over random{f' under {ASSISTED}' * is_assisted}"
            words = caption([subject], title, _PAIRED, covers(cells), assisted(cells))
            for start in range(0, len(settings), _SERIES):
                yield drawn(words, _forest, dict(settings[start:][:_SERIES]), subject.metric)


def _forest(canvas: Canvas, series: dict[str, pd.DataFrame], metric: Metric) -> None:
    gains = pd.concat([rows["gain"] for rows in series.values()], axis=1)
    names = gains.mean(axis=1).sort_values(ascending=False, kind="stable").index
    axes = _gain_axes(canvas, names, ROW + 0.035 * (len(series) - 1), metric)
    shifts = (np.arange(len(series)) - (len(series) - 1) / 2) * 0.18
    handles = {
        label: _points(axes, names.get_indexer(rows.index) + shift, rows, **look)
        for (label, rows), shift, look in zip(series.items(), shifts, looks(), strict=False)
    }
    if any(series):
        add_legend(axes, handles)
        for y in range(0, len(names), 2):
            axes.axhspan(y - 0.5, y + 0.5, color="#f3f5f8", linewidth=0, zorder=0)


def headrooms(analysis: Analysis) -> Iterator[Figure]:
    for subject, cells in analysis.by_subject(analysis.summary.dropna(subset="gain")):
        if (cells["role"] != "selector").any():
            words = caption(
                [subject],
                f"{subject}: headroom",
                "Each bar runs from random to the best that hidden labels achieve. Hollow marks"
                " score an oracle's picks on held-out queries, which are not paired with random's.",
                covers(cells),
                assisted(cells),
            )
            yield drawn(words, _headroom, cells, subject.metric)


def _headroom(canvas: Canvas, cells: pd.DataFrame, metric: Metric) -> None:
    settings = dict(_by_setting(cells))
    cells = pd.concat([rows.assign(y=y) for y, rows in enumerate(settings.values())])
    axes = _gain_axes(canvas, settings, 1.8 * ROW, metric)
    bounds = cells[cells["role"] != "selector"]
    reach = bounds.groupby("y")["gain"].max()
    axes.barh(reach.index, reach, height=0.7, color="#dfe3e9")
    best = cells[cells["role"] == "selector"].sort_values("gain").drop_duplicates("y", keep="last")
    handles = {"best selector": _points(axes, best["y"], best, color="black", marker="*", ms=7)}
    shifts = cycle((-0.2, 0.2))  # or equal scores would hide one another
    for (name, rows), look in zip(bounds.groupby("selector", sort=False), looks(), strict=False):
        y = rows["y"] + next(shifts)
        handles[name] = _points(axes, y, rows, **look, ms=4)
        if rows["heldout"].notna().any():
            fresh = rows["gain"] + metric.sign * (rows["heldout"] - rows["mean"])
            [handles[f"{name}, held out"]] = axes.plot(fresh, y, **look, ms=4, ls="", mfc="white")
    add_legend(axes, handles)


def _by_setting(cells: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for (shots, stratification), rows in cells.groupby(["shots", "stratification"], sort=False):
        yield f"{shots}-shot, {stratification}", rows


def _gain_axes(canvas: Canvas, names: Any, row: float, metric: Metric) -> Axes:
    what = "gain over random" if metric.sign > 0 else "error below random's"
    axes = add_axes(canvas, row * len(names), xlabel=f"{what} ({metric.gain_unit})")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.grid(axis="x")
    axes.locator_params(axis="x", nbins=6)
    name_rows(axes, names)
    return axes


def _points(axes: Axes, y: Any, rows: pd.DataFrame, **look: Any) -> Any:
    gain, spread = rows["gain"].to_numpy(), rows["gain_ci95"].fillna(0).to_numpy()
    axes.hlines(np.asarray(y), gain - spread, gain + spread, color=look["color"])
    return axes.plot(gain, np.asarray(y), linestyle="", **look)[0]
