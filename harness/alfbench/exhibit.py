"""Episode 0's pool in two dimensions, with each selector's picks, for the report to draw."""

from typing import Any

import numpy as np

from alfbench.cells import Cell, Plan, Stage
from alfbench.episodes import draw_episodes
from alfbench.scheduler import StageRun

FORMAT = 1
MOST_POINTS = 1000  # besides the picks


def exhibit(
    plan: Plan, runs: dict[Stage, StageRun], picks: dict[Cell, list[int]]
) -> dict[str, Any]:
    """One setting, deployable if any is. `picks` holds episode 0's rows of the features file."""
    first = min(picks, key=lambda cell: cell.setting.stratification == "full")
    run = runs[first.stage]
    episode = draw_episodes(run.bank.class_sizes, run.stage.shape, plan.suite.seed, range(1))
    file_rows = run.bank.file_rows[episode.pool[0]]
    chosen = {
        cell.method.label: np.isin(file_rows, rows)
        for cell, rows in picks.items()
        if (cell.setting, cell.stage.source) == (first.setting, first.stage.source)
    }
    shown = np.any([np.arange(len(file_rows)) < MOST_POINTS, *chosen.values()], axis=0)
    features = np.asarray(run.bank.features[episode.pool[0, shown]], float)
    return {
        "format": FORMAT,
        **first.setting._asdict(),
        "points": _principal_plane(features.reshape(len(features), -1)).round(3).tolist(),
        "labels": episode.pool_labels[0, shown].tolist(),
        "picks": {name: np.flatnonzero(mask[shown]).tolist() for name, mask in chosen.items()},
    }


def _principal_plane(features: Any) -> Any:
    """Through the Gram matrix, whose size does not grow with the number of features."""
    centred = features - features.mean(0)
    variances, directions = np.linalg.eigh(centred @ centred.T)
    points = directions[:, :-3:-1] * np.sqrt(variances[:-3:-1].clip(0))
    return points * np.where(points[0] < 0, -1, 1) / (np.abs(points).max() or 1)
