"""Coreset (Sener and Savarese, 2018), in its greedy k-centre form."""

from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Pool, traits
from alfbench_baselines.toolbox.farthest import distance_to_nearest, farthest_first, open_picks


def remoteness(pool: Pool, *, normalise: bool) -> Float[Tensor, "episode pool"]:
    return distance_to_nearest(pool.geometry.normalised(normalise), pool.labelled)


@traits(read_only=True, scores=remoteness)
def coreset(pool: Pool, budget: int, *, normalise: bool = False) -> Int[Tensor, "episode budget"]:
    """Each pick is the example farthest from all the labelled ones; the very first is random."""
    nearest = remoteness(pool, normalise=normalise)
    return farthest_first(pool.geometry.normalised(normalise), nearest, open_picks(pool, budget))
