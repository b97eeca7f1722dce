"""One episode's pool in two dimensions, with each selector's picks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Canvas

from alfbench_reports.captions import caption
from alfbench_reports.figures.canvas import COLOURS, Figure, add_axes, drawn, short
from alfbench_reports.manifest import Manifest, Subject, setting_name

_ACROSS, _SIDE, _GAP, _TITLE = 4, 1.15, 0.08, 0.22  # panels, and then inches
_MOST_PANELS = 16
_MOST_POINTS = 250  # behind the picks


def pools(exhibit: dict[str, Any] | None, manifest: Manifest) -> Iterator[Figure]:
    if exhibit and exhibit["picks"]:
        panels = dict(list(exhibit["picks"].items())[:_MOST_PANELS])
        words = caption(
            [Subject(manifest, exhibit["dataset"], exhibit["learner"])],
            f"{setting_name(exhibit)}: the picks of episode 0",
            "The pool on its first two principal components, coloured by true class. Large marks"
            " are the picks. Two dimensions hide most of the distance between examples.",
            f"The first {_MOST_PANELS} selectors are shown." * (panels != exhibit["picks"]),
            f"Small marks are a sample of {_MOST_POINTS}."
            * (len(exhibit["labels"]) > _MOST_POINTS),
        )
        points, labels = np.array(exhibit["points"]), np.array(exhibit["labels"])
        yield drawn(words, _draw, points, labels, panels, zoom=1.3)


def _draw(canvas: Canvas, points: Any, labels: Any, panels: dict[str, list[int]]) -> None:
    """All panels lie in one pair of axes, which is several times quicker to draw."""
    row, column = np.divmod(np.arange(len(panels)), _ACROSS)
    corners = np.stack([column * (_SIDE + _GAP), -row * (_SIDE + _TITLE)], 1)
    points = _SIDE * (0.05 + 0.9 * (points - points.min(0)) / np.maximum(np.ptp(points, 0), 1e-9))
    (left, bottom), (right, top) = corners.min(0), corners.max(0) + _SIDE
    axes = add_axes(canvas, top - bottom, right - left, xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    axes.bar(corners[:, 0], _SIDE, _SIDE, corners[:, 1], align="edge", color="#f6f7f9")
    colours = labels % len(COLOURS)
    for colour in np.unique(colours):
        sample = points[:_MOST_POINTS][colours[:_MOST_POINTS] == colour]  # a pool is shuffled
        x, y = (corners[:, None] + sample).reshape(-1, 2).T
        axes.plot(x, y, ".", color=COLOURS[colour], markersize=3, markeredgewidth=0, alpha=0.45)
    for corner, (name, picks) in zip(corners, panels.items(), strict=True):
        axes.text(corner[0], corner[1] + _SIDE + 0.04, short(name, 17))
        fill = [COLOURS[colour] for colour in colours[picks]]
        x, y = (corner + points[picks]).T
        axes.scatter(x, y, 28, fill, edgecolors="black", lw=0.7, zorder=3)
