"""Tests each cell for a drop beyond the tolerance, episode by episode."""

from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np

from alfbench_reports.gate.reference import Scores
from alfbench_reports.manifest import KEY, Manifest, Subject, differences
from alfbench_reports.statistics import ALPHA, Estimate, estimate, holm

POWER = 0.95
PASSING = ("ok", "improved", "new")


@dataclass(frozen=True)
class Outcome:
    key: tuple[Any, ...]
    status: str
    reason: str = ""
    before: float = nan
    after: float = nan
    change: float = nan  # positive is better
    ci95: float = nan
    detectable: float = nan  # the smallest drop that is caught with probability POWER
    detectable_unpaired: float = nan  # the same, if the two sides' scores were independent
    episodes: int = 0

    @property
    def passed(self) -> bool:
        return self.status in PASSING


def compare(
    run: list[Scores], manifest: Manifest, reference: list[Scores], tolerance: float
) -> list[Outcome]:
    """An outcome for each cell of either side."""
    ours, theirs = ({cell.key: cell for cell in cells} for cells in (run, reference))
    outcomes = {key: Outcome(key, "missing", "the run lacks this cell") for key in theirs}
    pairs = []
    for key, cell in ours.items():
        if key not in theirs:
            outcomes[key] = Outcome(key, "new", after=cell.mean)
        elif obstacle := _obstacle(cell, theirs[key]):
            outcomes[key] = Outcome(key, *obstacle, before=theirs[key].mean, after=cell.mean)
        else:
            pairs.append((cell, theirs[key]))
    outcomes |= {outcome.key: outcome for outcome in _tested(pairs, manifest, tolerance)}
    for failure in manifest["failed"]:
        key = tuple(failure[name] for name in KEY)
        outcomes[key] = Outcome(key, "failed", failure["error"])
    return list(outcomes.values())


def _obstacle(cell: Scores, reference: Scores) -> tuple[str, str] | None:
    if difference := differences(cell.episodes, reference.episodes):
        return "different episodes", f"the run and the reference differ in {difference}"
    if len(cell.scores) < len(reference.scores):
        return "missing", f"it has {len(cell.scores)} of {len(reference.scores)} training seeds"
    if not np.isfinite(cell.scores).all():
        return "failed", "some of its scores are not numbers"
    if len(cell.scores[0]) < 2:
        return "untestable", "a test needs two episodes or more"
    return None


def _tested(
    pairs: list[tuple[Scores, Scores]], manifest: Manifest, tolerance: float
) -> list[Outcome]:
    def smallest_drop(noise: Estimate) -> float:
        return float(tolerance + noise.margin(1 - ALPHA / len(pairs)) + noise.margin(POWER))

    outcomes, p_worse, p_better = [], [], []
    for cell, reference in pairs:
        # The gate judges these weights, not the method. As random effects, two or three seeds
        # would leave so few degrees of freedom that a collapse could pass.
        seeds = len(reference.scores)
        before, after = (np.mean(c.scores[:seeds], 0, keepdims=True) for c in (reference, cell))
        change = estimate(Subject(manifest, *cell.key[:2]).metric.sign * (after - before))
        p_better.append(change.p_above(tolerance))
        p_worse.append(replace(change, mean=-change.mean).p_above(tolerance))
        alone = estimate(before)
        outcomes.append(
            Outcome(
                cell.key,
                "ok",
                before=before.mean(),
                after=after.mean(),
                change=float(change.mean),
                ci95=float(change.ci95),
                detectable=smallest_drop(change),
                detectable_unpaired=smallest_drop(replace(alone, error=alone.error * 2**0.5)),
                episodes=before.shape[1],
            )
        )
    worse, better = holm(np.array(p_worse)), holm(np.array(p_better))
    for index, outcome in enumerate(outcomes):
        if worse[index] < ALPHA:
            reason = f"worse by {-outcome.change:.2f} ±{outcome.ci95:.2f}"
            outcomes[index] = replace(outcome, status="regression", reason=reason)
        elif better[index] < ALPHA:
            outcomes[index] = replace(outcome, status="improved")
    return outcomes
