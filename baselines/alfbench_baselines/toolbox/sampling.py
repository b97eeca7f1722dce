"""Weighted draws from given random numbers."""

import torch
from jaxtyping import Float, Int
from torch import Tensor


def draw(
    weights: Float[Tensor, "episode pool"], uniform: Float[Tensor, "episode 1"]
) -> Int[Tensor, "episode 1"]:
    """One position in proportion to its weight. If all are zero, the first."""
    totals = weights.cumsum(1)
    return torch.searchsorted(totals, uniform.to(totals.dtype) * totals[:, -1:])
