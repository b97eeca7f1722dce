"""One setting's episodes: every selector on the same episodes, so that they can be paired."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alfbench_reports.statistics import Array, bootstrap_means, mean_and_ci95, percentile_interval

SETTING = ["dataset", "learner", "shots", "stratification"]
KEY = [*SETTING, "selector"]
BASELINE = "random"
CEILING = "oracle-pool"
RESAMPLED = ("score", "pick_distance", "pick_agreement")

Row = dict[str, Any]


@dataclass(frozen=True)
class Means:
    """Each selector's mean of a measure, and its bootstrap replicates."""

    observed: pd.Series
    resampled: pd.DataFrame


class SettingEpisodes:
    def __init__(self, episodes: pd.DataFrame, roles: Mapping[str, str]) -> None:
        self.key: Row = episodes[SETTING].iloc[0].to_dict()
        self.cells = {
            name: rows.sort_values("episode")
            for name, rows in episodes.groupby("selector", sort=False)
        }
        self.roles = {name: roles[name] for name in self.cells}

    def column(self, selector: str, name: str) -> Array:
        return self.cells[selector][name].to_numpy(float)

    @cached_property
    def means(self) -> dict[str, Means]:
        columns = pd.MultiIndex.from_product([RESAMPLED, self.cells])
        values = np.stack([self.column(selector, name) for name, selector in columns], axis=1)
        observed = pd.Series(values.mean(0), columns)
        resampled = pd.DataFrame(bootstrap_means(values, self.key["dataset"]), columns=columns)
        if len(values) < 2:
            resampled *= np.nan
        return {name: Means(observed[name], resampled[name]) for name in RESAMPLED}

    def summary(self) -> list[Row]:
        return [self._summarise(selector) for selector in self.cells]

    def _summarise(self, selector: str) -> Row:
        scores = self.column(selector, "score")
        row = {**self.key, "selector": selector, "episodes": len(scores)}
        row["mean"], row["ci95"] = map(float, mean_and_ci95(scores))
        if BASELINE in self.cells:
            gains = scores - self.column(BASELINE, "score")
            row["gain"], row["gain_ci95"] = map(float, mean_and_ci95(gains))
        heldout = self.column(selector, "heldout")
        row["heldout"], row["heldout_ci95"] = map(float, mean_and_ci95(heldout))
        for name in ("classes_covered", "pick_distance", "pick_agreement"):
            row[name] = self.column(selector, name).mean()
        row["fallbacks"] = int(self.column(selector, "fell_back").sum())
        return row | self._headroom(selector) | {"role": self.roles[selector]}

    def _headroom(self, selector: str) -> Row:
        """The share, in percent, of the gap from random to `oracle-pool` that a selector closes."""
        ceiling = next((name for name in self.cells if name.partition("(")[0] == CEILING), None)
        if self.roles[selector] != "selector" or BASELINE not in self.cells or ceiling is None:
            return {}

        def above_baseline(means: Any, name: str) -> Any:
            return means[name] - means[BASELINE]

        observed, resampled = self.means["score"].observed, self.means["score"].resampled
        gaps = above_baseline(resampled, ceiling).to_numpy()
        if not percentile_interval(gaps)[0] > 0:  # a share of what may be nothing is unbounded
            return {}
        shares = 100 * above_baseline(resampled, selector).to_numpy() / np.maximum(gaps, 1e-12)
        low, high = percentile_interval(shares)
        share = 100 * above_baseline(observed, selector) / above_baseline(observed, ceiling)
        return {"headroom": share, "headroom_low": low, "headroom_high": high}

    def curves(self) -> list[Row]:
        """Accuracy after each round, where there is more than one."""
        rows = []
        for selector, cell in self.cells.items():
            labels = cell["curve_labels"].iloc[0]
            if len(labels) > 1:
                curve, heldout = (
                    cell[name].explode().to_numpy(float, na_value=np.nan).reshape(len(cell), -1)
                    for name in ("curve", "heldout_curve")
                )
                points = zip(labels, *mean_and_ci95(curve), *mean_and_ci95(heldout), strict=True)
                names = ("labels", "mean", "ci95", "heldout", "heldout_ci95")
                key = {**self.key, "selector": selector}
                rows += [key | dict(zip(names, point, strict=True)) for point in points]
        return rows
