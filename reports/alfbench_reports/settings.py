"""The statistics of one setting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alfbench_reports.manifest import ACCURACY, BASELINE, Manifest, Subject
from alfbench_reports.paired import Paired, Row
from alfbench_reports.ranking import rank
from alfbench_reports.statistics import Array, bootstrap_means, estimate, percentile_interval

CEILING = "oracle-pool"
_ABOUT_CLASSES = ("classes_covered", "pick_agreement")


@dataclass(frozen=True)
class Means:
    """Each selector's mean of a measure, and its bootstrap replicates."""

    observed: pd.Series
    resampled: pd.DataFrame


def interval(values: Array, mean: str = "mean", ci95: str = "ci95") -> Row:
    found = estimate(values)
    return {mean: found.mean.tolist(), ci95: found.ci95.tolist()}


class SettingEpisodes(Paired):
    def __init__(self, rows: pd.DataFrame, manifest: Manifest) -> None:
        super().__init__(rows, manifest["selectors"])
        self.subject = Subject(manifest, self.key["dataset"], self.key["learner"])
        self.metric = self.subject.metric
        self.scores = {name: self.column(name, "score") for name in self.cells}
        roles = {name: manifest["selectors"][name]["role"] for name in self.cells}
        self.finite = [name for name, scores in self.scores.items() if np.isfinite(scores).all()]
        self.selectors = [name for name in self.finite if roles[name] == "selector"]

    def column(self, selector: str, name: str) -> Array:
        values = super().column(selector, name)
        return values * np.nan if name in _ABOUT_CLASSES and self.metric != ACCURACY else values

    @cached_property
    def means(self) -> dict[str, Means]:
        """`merit` is the score, with the sign that makes higher better."""
        measures = {"merit": [self.metric.sign * scores for scores in self.scores.values()]}
        for name in ("pick_distance", "pick_agreement"):
            measures[name] = [self.column(selector, name) for selector in self.cells]
        values = np.stack([each for arrays in measures.values() for each in arrays], -1)
        columns = pd.MultiIndex.from_product([measures, self.cells])
        observed = pd.Series(values.mean((0, 1)), columns)
        resampled = pd.DataFrame(bootstrap_means(values, self.key["dataset"]), columns=columns)
        return {name: Means(observed[name], resampled[name]) for name in measures}

    def summary(self) -> list[Row]:
        scores = {name: self.scores[name] for name in self.selectors}
        ranks = rank(scores, self.metric.sign < 0)["rank"]
        return [self._summarise(name) | {"rank": ranks.get(name)} for name in self.cells]

    def _summarise(self, selector: str) -> Row:
        scores = self.scores[selector]
        row = {**self.key, "selector": selector, **interval(scores)}
        row |= {"episodes": len(self.numbers), "training_seeds": self.seeds}
        if BASELINE in self.cells:
            gains = self.metric.sign * scores - self.metric.sign * self.scores[BASELINE]
            row |= interval(gains, "gain", "gain_ci95")
        row |= interval(self.column(selector, "heldout"), "heldout", "heldout_ci95")
        for name in (*_ABOUT_CLASSES, "pick_distance", "diagnostic"):
            row[name] = self.mean(selector, name)
        row["fallbacks"] = int(self.column(selector, "fell_back").any(0).sum())
        return row | self._headroom(selector)

    def _headroom(self, selector: str) -> Row:
        """The share, in percent, of the gap from random to `oracle-pool` that a selector closes."""
        ceiling = next((name for name in self.cells if name.partition("(")[0] == CEILING), None)
        if selector not in self.selectors or BASELINE not in self.cells or ceiling is None:
            return {}

        def above_baseline(means: Any, name: str) -> Any:
            return means[name] - means[BASELINE]

        observed, resampled = self.means["merit"].observed, self.means["merit"].resampled
        gaps = above_baseline(resampled, ceiling).to_numpy()
        if not percentile_interval(gaps)[0] > 0:  # a share of what may be nothing is unbounded
            return {}
        shares = 100 * above_baseline(resampled, selector).to_numpy() / np.maximum(gaps, 1e-12)
        low, high = percentile_interval(shares)
        share = 100 * above_baseline(observed, selector) / above_baseline(observed, ceiling)
        return {"headroom": share, "headroom_low": low, "headroom_high": high}

    def curves(self) -> list[Row]:
        """The score after each round, where there is more than one."""
        rows = []
        for selector, cell in self.cells.items():
            labels = cell["curve_labels"].iloc[0]
            if len(labels) > 1:
                points = {**self.key, "selector": selector, "labels": labels}
                points |= interval(self.rounds(selector, "curve"))
                points |= interval(
                    self.rounds(selector, "heldout_curve"), "heldout", "heldout_ci95"
                )
                rows += pd.DataFrame(points).to_dict("records")
        return rows
