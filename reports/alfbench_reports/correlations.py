"""The Spearman analyses. Each gives rows with `rho` and a 95% interval from `low` to `high`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from alfbench_reports.manifest import SETTING
from alfbench_reports.paired import Paired, Row
from alfbench_reports.settings import Means
from alfbench_reports.statistics import estimate, percentile_interval, spearman

FEWEST_SELECTORS = 3


@dataclass(frozen=True)
class Ranked:
    """What is kept of a setting: its selectors' means. Bounds would agree anywhere, so none."""

    key: Row
    selectors: list[str]
    means: dict[str, Means]


def against_oracle(probes: Paired) -> Iterator[Row]:
    """The mean over episodes of a correlation over candidates."""
    for selector in probes.cells:
        rho = probes.column(selector, "rho")
        defined = ~np.isnan(rho).any(0)
        found = estimate(rho[:, defined])
        low, high = np.clip([found.mean - found.ci95, found.mean + found.ci95], -1, 1)
        row = {"analysis": "candidates", **probes.key, "selector": selector}
        row |= {"rho": float(found.mean), "low": low, "high": high}
        yield row | {"count": defined.sum(), "undefined": (~defined).sum()}


def ranking_agreement(settings: list[Ranked]) -> Iterator[Row]:
    """Between every two settings that differ along one axis."""
    for first, second in combinations(settings, 2):
        differences = [axis for axis in SETTING if first.key[axis] != second.key[axis]]
        if len(differences) != 1:
            continue
        theirs = set(second.selectors)
        if len(shared := [name for name in first.selectors if name in theirs]) >= FEWEST_SELECTORS:
            [axis] = differences
            correlation = _across(shared, first.means["merit"], second.means["merit"])
            against = f"{axis} {second.key[axis]}"
            yield {"analysis": "rankings", **first.key, "against": against, **correlation}


def quality_against_score(setting: Ranked) -> Iterator[Row]:
    """Across selectors: do those whose picks represent the pool well also score well?"""
    for measure in ("pick_distance", "pick_agreement"):
        if setting.means[measure].observed.notna().any():
            correlation = _across(setting.selectors, setting.means["merit"], setting.means[measure])
            yield {"analysis": "quality", **setting.key, "against": measure, **correlation}


def _across(selectors: list[str], first: Means, second: Means) -> Row:
    rho = spearman(first.observed[selectors].to_numpy(), second.observed[selectors].to_numpy())
    replicates = spearman(*(means.resampled[selectors].to_numpy() for means in (first, second)))
    low, high = percentile_interval(replicates)
    return {"rho": float(rho), "low": low, "high": high, "count": len(selectors)}
