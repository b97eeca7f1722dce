"""The examples nearest to the centres that k-means finds."""

from jaxtyping import Int
from torch import Tensor

from alfbench import Pool, traits
from alfbench_baselines.toolbox.clustering import nearest_to_centres
from alfbench_baselines.toolbox.k_means import Seeding, k_means


@traits(read_only=True)
def kmeans(pool: Pool, budget: int, *, normalise: bool = False) -> Int[Tensor, "episode budget"]:
    """The example nearest each k-means centre, from a uniformly random start."""
    return _select(pool, budget, "uniform", normalise)


@traits(read_only=True)
def kmeans_plus_plus(
    pool: Pool, budget: int, *, normalise: bool = False
) -> Int[Tensor, "episode budget"]:
    """The example nearest each k-means centre, from D² seeding."""
    return _select(pool, budget, "d2", normalise)


def _select(pool: Pool, budget: int, seeding: Seeding, normalise: bool) -> Tensor:
    geometry = pool.geometry.normalised(normalise)
    centres = k_means(geometry, pool.labelled.shape[1] + budget, seeding).centres(geometry)
    return nearest_to_centres(pool, geometry.distances_from_centres(centres), budget)
