"""A selector's score against one of its parameters."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure as Canvas

from alfbench_reports.analysis import Analysis
from alfbench_reports.captions import assisted, caption, covers
from alfbench_reports.figures.canvas import (
    COLOURS,
    Figure,
    add_axes,
    add_legend,
    drawn,
    log_axis,
    short,
)
from alfbench_reports.manifest import BASELINE, Metric, setting_name

_WIDEST_LINEAR = 100  # the ratio of the largest value to the smallest


def sweeps(analysis: Analysis) -> Iterator[Figure]:
    groups: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for label, method in analysis.manifest["selectors"].items():
        if sweep := method.get("sweep"):
            groups[sweep["of"], sweep["parameter"]][label] = sweep["value"]
    for subject, cells in analysis.by_subject(analysis.summary.dropna(subset="mean")):
        for _, setting in cells.groupby(["shots", "stratification"], sort=False):
            for (name, parameter), values in groups.items():
                rows = setting[setting["selector"].isin(values)]
                if len(rows):
                    words = caption(
                        [subject],
                        f"{setting_name(rows.iloc[0])}: {name} against {parameter}",
                        "The best of these values is chosen on these episodes, which flatters it.",
                        covers(rows),
                        assisted(rows),
                    )
                    rows = rows.assign(value=[values[label] for label in rows["selector"]])
                    baseline = setting[setting["selector"] == BASELINE]
                    yield drawn(words, _draw, rows, baseline, name, parameter, subject.metric)


def _draw(
    canvas: Canvas,
    rows: pd.DataFrame,
    baseline: pd.DataFrame,
    name: str,
    parameter: str,
    metric: Metric,
) -> None:
    is_number = rows["value"].dtype.kind in "if" and not rows["value"].hasnans
    rows = rows.sort_values("value") if is_number else rows
    x = rows["value"].tolist() if is_number else [short(str(value)) for value in rows["value"]]
    axes = add_axes(canvas, 1.8, 3.2, ylabel=metric.label)
    handles: dict[str, Any] = {}
    handles[name] = axes.errorbar(x, rows["mean"], rows["ci95"], color=COLOURS[0], marker="o")
    for cell in baseline.fillna({"ci95": 0}).itertuples():
        axes.axhspan(cell.mean - cell.ci95, cell.mean + cell.ci95, color="black", alpha=0.08, lw=0)
        handles[BASELINE] = axes.axhline(cell.mean, color="black", linestyle="dashed")
    add_legend(axes, handles)
    if len(names := rows["diagnostic_name"].dropna()) and rows["diagnostic"].notna().any():
        axes.tick_params(labelbottom=False)
        axes = add_axes(canvas, 1, 3.2, top=1.95, sharex=axes, ylabel=short(names.iloc[0]))
        axes.plot(x, rows["diagnostic"], color=COLOURS[1], marker="s")
    axes.set_xlabel(short(parameter))
    if is_number and 0 < _WIDEST_LINEAR * rows["value"].min() <= rows["value"].max():
        log_axis(axes)
