"""Classes that have no label."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import one_hot


def without_absent(
    logits: Float[Tensor, "episode query ways"], labels: Int[Tensor, "episode support"]
) -> Float[Tensor, "episode query ways"]:
    present = one_hot(labels, logits.shape[2], torch.bool).any(2)
    return logits.masked_fill(~present[:, None], -torch.inf)
