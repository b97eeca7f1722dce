"""UHerding (Bae, Sutherland and Oliveira, 2025): MaxHerding, where doubtful examples weigh more.

With no label it is MaxHerding. Both of the paper's adaptations are on by default: the kernel's
width follows the labelled examples, and the predictions are calibrated by a temperature.
"""

from dataclasses import replace
from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor

from alfbench import Pool, first_max, take, traits
from alfbench_baselines.selectors.maxherding import maxherding
from alfbench_baselines.selectors.uncertainty import margin_scores
from alfbench_baselines.toolbox.coverage import Coverage, Width
from alfbench_baselines.toolbox.doubt import doubt_weights

FEWEST_TO_CALIBRATE = 10
BINS = 15


@traits(predictions=True, cold_start=True, read_only=True, pairwise=True)
def uherding(
    pool: Pool,
    budget: int,
    *,
    sigma: Width | None = None,
    temperature: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None,
    normalise: bool = True,
) -> Int[Tensor, "episode budget"]:
    """Greedy kernel coverage of the examples with small margins."""
    if pool.logits is None:
        return maxherding(pool, budget, sigma=sigma or 1.0, normalise=normalise)
    geometry = pool.geometry.normalised(normalise)
    width = sigma or _least_gap(take(geometry.features, pool.labelled))[:, None, None]
    kernel = geometry.pairwise.div(-(width**2)).clamp_(min=-50).exp_()  # no denormal numbers
    logits = pool.logits.double() / (temperature or calibrated_temperature(pool)[:, None, None])
    weights = doubt_weights(pool, margin_scores(replace(pool, logits=logits)))
    return Coverage(kernel, pool.labelled, weights).extend(budget)[0]


def calibrated_temperature(pool: Pool) -> Float[Tensor, " episode"]:
    """Of 1.0, 1.1, ... 19.9, the one with the least expected calibration error.

    That is measured on the last 30% of the labels, with the learner fitted to the others.
    """
    grid = torch.arange(10, 200, device=pool.labelled.device).double() / 10
    episodes, count = pool.labelled.shape
    if count < FEWEST_TO_CALIBRATE or pool.predict is None:
        return grid.new_ones(episodes)
    fitted = count * 7 // 10
    logits = pool.predict(pool.labelled[:, :fitted], pool.labels[:, :fitted])
    logits = take(logits, pool.labelled[:, fitted:]).double()
    right = first_max(logits, 2) == pool.labels[:, fitted:]
    confidence = (logits[:, None] / grid[:, None, None]).softmax(3).amax(3)
    bins = (confidence * BINS).ceil().long()
    gaps = grid.new_zeros(episodes, len(grid), BINS + 1)
    errors = gaps.scatter_add_(2, bins, confidence - right[:, None].double()).abs().sum(2)
    return grid[first_max(-errors, 1)]


def _least_gap(points: Float[Tensor, "episode labelled dim"]) -> Float[Tensor, " episode"]:
    """The least distance that is not zero, or else 1."""
    gaps = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
    return gaps.masked_fill_(gaps < 1e-12, torch.inf).amin((1, 2)).nan_to_num_(posinf=1)
