"""Spearman's rho as heat maps. The tables give the intervals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from alfbench_reports.analysis import Analysis
from alfbench_reports.captions import assisted, caption, subjects_in
from alfbench_reports.correlations import FEWEST_SELECTORS
from alfbench_reports.figures.canvas import Figure, add_axes, drawn, name_rows, short
from alfbench_reports.statistics import spearman

_CELL = 0.4  # inches
_MOST_SETTINGS = 16
_COLOURS = "Blue is agreement, and red the reverse."


def heat_maps(analysis: Analysis) -> Iterator[Figure]:
    selectors = analysis.summary[analysis.summary["role"] == "selector"]
    for subject, cells in analysis.by_subject(selectors):
        names = cells["shots"].astype(str) + "-shot, " + cells["stratification"]
        means = cells.assign(setting=names).pivot(
            index="setting", columns="selector", values="mean"
        )
        means = means.loc[names.unique()].dropna(axis=1)
        if 1 < len(means) <= _MOST_SETTINGS and means.shape[1] >= FEWEST_SELECTORS:
            rho = spearman(means.to_numpy()[:, None], means.to_numpy())
            rho[np.triu_indices(len(rho))] = np.nan
            words = caption(
                [subject],
                f"{subject}: agreement between settings",
                f"Spearman's rho between the means of {means.shape[1]} selectors. {_COLOURS}",
                assisted(cells),
            )
            yield drawn(words, _draw, pd.DataFrame(rho, means.index, means.index).iloc[1:, :-1])

    if len(rows := analysis.correlations("candidates")):
        rows = rows.assign(subject=rows["dataset"] + ", " + rows["learner"])
        rho = rows.pivot_table("rho", "selector", "subject", dropna=False, sort=False)
        words = caption(
            subjects_in(rows, analysis.manifest),
            "Selectors' scores against the oracle's",
            f"Spearman's rho over the pool, averaged over episodes. {_COLOURS}",
        )
        yield drawn(words, _draw, rho)


def _draw(canvas: Canvas, rho: pd.DataFrame) -> None:
    axes = add_axes(canvas, 0.7 * _CELL * len(rho), _CELL * rho.shape[1] + 0.4)
    y, x = (np.arange(size + 1) - 0.5 for size in rho.shape)
    axes.pcolor(x, y, rho.to_numpy(float), cmap="RdBu", vmin=-1, vmax=1, edgecolor="white", lw=1)
    for (row, column), value in np.ndenumerate(rho.to_numpy(float)):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:z.2f}", ha="center", va="center", color=colour)
    name_rows(axes, rho.index)
    labels = [short(name) for name in rho.columns]
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)
