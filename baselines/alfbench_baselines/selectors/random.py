"""The baseline that every gain is measured from."""

from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Pool, traits


def noise(pool: Pool) -> Float[Tensor, "episode pool"]:
    return pool.uniform(pool.features.shape[1])


@traits(blind=True, read_only=True, scores=noise)
def random(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """Uniform picks, without replacement."""
    return pool.random(budget)
