"""The Gaussian mixture selector of Bae, Wang and Sutherland (2024).

All components share one diagonal covariance. The starting variance and the variance floor are
relative to the pool's own variance, so that rescaling the features changes no pick.
"""

from functools import partial
from typing import Annotated

import torch
from jaxtyping import Int
from pydantic import Field
from torch import Tensor

from alfbench import Pool, traits
from alfbench_baselines.toolbox.clustering import nearest_to_centres
from alfbench_baselines.toolbox.iteration import State, until_converged
from alfbench_baselines.toolbox.k_means import k_means

FLOOR = 1e-6  # of the mean variance
RESOLUTION = 1e-5  # of a dimension's own variance: less than this is lost in float32 rounding


@traits(read_only=True)
def gmm(
    pool: Pool,
    budget: int,
    *,
    normalise: bool = False,
    iterations: Annotated[int, Field(ge=1, le=10_000)] = 100,
    tolerance: Annotated[float, Field(ge=0)] = 1e-3,
    sqrt_variance: bool = False,
) -> Int[Tensor, "episode budget"]:
    """The example nearest each mean of a Gaussian mixture, by Mahalanobis distance.

    `sqrt_variance` divides by the standard deviation where the variance belongs, as gmm-torch,
    the library that the paper names, does.
    """
    geometry = pool.geometry.normalised(normalise)
    points, count = geometry.points, pool.labelled.shape[1] + budget
    squares = points * points
    total = squares.mean(1, keepdim=True)
    scale = total.mean(2, keepdim=True)
    scale = scale.masked_fill(scale == 0, 1)
    start = (
        k_means(geometry, count).centres(geometry),
        scale.expand_as(total).contiguous(),
        points.new_full((len(points), count, 1), 1 / count),
        points.new_full((len(points),), -torch.inf),
    )
    data = (points, total, FLOOR * scale + RESOLUTION * total)
    step = partial(_em_step, tolerance=tolerance, sqrt_variance=sqrt_variance)
    means, variance, _, _ = until_converged(step, data, start, iterations)

    weighted = means / variance
    distances = variance.reciprocal() @ squares.mT + (means * weighted).sum(2, keepdim=True)
    return nearest_to_centres(pool, distances.baddbmm_(weighted, points.mT, alpha=-2), budget)


def _em_step(
    points: Tensor,
    total: Tensor,
    floor: Tensor,
    means: Tensor,
    variance: Tensor,
    weights: Tensor,
    before: Tensor,
    *,
    tolerance: float,
    sqrt_variance: bool,
) -> tuple[State, Tensor]:
    # With a shared covariance, an example's own quadratic term is the same in every component.
    spread = variance.sqrt() if sqrt_variance else variance
    weighted = means / spread
    offsets = weights.log() - (means * weighted).sum(2, keepdim=True) / 2
    joint = torch.baddbmm(offsets, weighted, points.mT)
    peak = joint.amax(1, keepdim=True)
    shares = joint.sub_(peak).clamp_(min=-50).exp_()  # denormal numbers would slow the product
    evidence = shares.sum(1, keepdim=True)
    likelihood = (evidence.log() + peak).mean((1, 2))
    likelihood -= (total / spread + spread.log()).sum((1, 2)) / 2

    sizes = shares.div_(evidence).sum(2, keepdim=True) + 1e-6
    means = shares.div_(sizes) @ points
    weights = sizes / points.shape[1]
    variance = (total - weights.mT @ (means * means)).clamp_(min=0) + floor
    return (means, variance, weights, likelihood), likelihood - before < tolerance
