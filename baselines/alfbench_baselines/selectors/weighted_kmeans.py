"""k-means in which an example weighs as much as its entropy: CLUE (Prabhu et al., 2021).

Labelled examples weigh nothing. With no label, it is `kmeans++`.
"""

import torch
from jaxtyping import Int
from torch import Tensor

from alfbench import Geometry, Pool, first_max, one_hot, take, traits
from alfbench_baselines.selectors.kmeans import kmeans_plus_plus
from alfbench_baselines.selectors.uncertainty import entropy_scores
from alfbench_baselines.toolbox.clustering import closest_unused
from alfbench_baselines.toolbox.doubt import doubt_weights
from alfbench_baselines.toolbox.iteration import State, until_converged
from alfbench_baselines.toolbox.k_means import MAX_ITERATIONS
from alfbench_baselines.toolbox.sampling import draw


@traits(predictions=True, cold_start=True, read_only=True)
def weighted_kmeans(
    pool: Pool, budget: int, *, normalise: bool = False
) -> Int[Tensor, "episode budget"]:
    """The example nearest each centre of a k-means that is weighted by entropy."""
    if pool.logits is None:
        return kmeans_plus_plus(pool, budget, normalise=normalise)
    geometry = pool.geometry.normalised(normalise)
    weights = doubt_weights(pool, entropy_scores(pool))
    seeds = weighted_seeds(geometry, weights, pool.uniform(budget))
    start = (take(geometry.points, seeds), torch.full_like(weights, -1, dtype=torch.long))
    centres, _ = until_converged(_lloyd_step, (geometry.points, weights), start, MAX_ITERATIONS)
    return closest_unused(pool, -geometry.distances_from_centres(centres))


def weighted_seeds(
    geometry: Geometry, weights: Tensor, uniform: Tensor
) -> Int[Tensor, "episode cluster"]:
    """Each in proportion to its weight, times its squared distance from those before."""
    first, *others = uniform.split(1, dim=1)
    seeds, nearest = [draw(weights, first)], torch.full_like(weights, torch.inf)
    for number in others:
        nearest = torch.minimum(nearest, geometry.distances_from(seeds[-1])[:, 0])
        seeds.append(draw(weights * nearest.scatter_(1, seeds[-1], 0), number))
    return torch.cat(seeds, dim=1)


def _lloyd_step(
    points: Tensor, weights: Tensor, centres: Tensor, before: Tensor
) -> tuple[State, Tensor]:
    """An empty cluster keeps its centre."""
    closeness = (centres @ points.mT).sub_(centres.square().sum(2, keepdim=True), alpha=0.5)
    after = first_max(closeness, 1)
    members = one_hot(after, centres.shape[1], points.dtype).mul_(weights[:, None])
    totals = members.sum(2, keepdim=True)
    return (torch.where(totals > 0, members @ points / totals, centres), after), (
        after == before
    ).all(1)
