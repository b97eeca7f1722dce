"""MaxHerding (Bae, Noh and Sutherland, 2024): ProbCover with a Gaussian in place of the ball."""

from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Pool, traits
from alfbench_baselines.toolbox.coverage import Coverage, Width, gaussian


def _coverage(pool: Pool, sigma: float, normalise: bool) -> Coverage:
    return Coverage(gaussian(pool.geometry.normalised(normalise), sigma), pool.labelled)


def coverage_gains(pool: Pool, *, sigma: float, normalise: bool) -> Float[Tensor, "episode pool"]:
    return _coverage(pool, sigma, normalise).gains


@traits(read_only=True, scores=coverage_gains)
def maxherding(
    pool: Pool, budget: int, *, sigma: Width = 1.0, normalise: bool = True
) -> Int[Tensor, "episode budget"]:
    """Greedy coverage of the pool under the kernel exp(-distance² / sigma²)."""
    picks, _ = _coverage(pool, sigma, normalise).extend(budget)
    return picks
