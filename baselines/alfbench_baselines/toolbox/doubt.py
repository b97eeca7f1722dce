"""Uncertainty as a weight on each example."""

import torch
from jaxtyping import Float
from torch import Tensor

from alfbench import Pool

FLOOR = 1e-12  # below this, products of weights turn denormal, and slow


def doubt_weights(
    pool: Pool, doubt: Float[Tensor, "episode pool"]
) -> Float[Tensor, "episode pool"]:
    """Relative to the largest, and 0 at the labelled. With no doubt anywhere, the rest get 1."""
    doubt = doubt.scatter(1, pool.labelled, 0)
    most = doubt.amax(1, keepdim=True)
    weights = torch.where(most > 0, doubt / most, 1).clamp_(min=FLOOR)
    return weights.scatter_(1, pool.labelled, 0).to(pool.features.dtype)
