"""Class means refined on the unlabelled pool (Boney and Ilin, 2017; Ren et al., 2018)."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from alfbench import Examples, Head, Learner, Lookahead, one_hot
from alfbench_baselines.learners.nearest_mean import NearestMean


class SoftKMeans(NearestMean):
    """`temperature` is a share of the pool's variance; `weight`, what the pool is worth in labels.

    That weight is per class. The defaults were chosen on the bundled validation banks.
    """

    reads_pool = True

    def __init__(
        self,
        *,
        steps: Annotated[int, Field(ge=1, le=1000)] = 3,
        temperature: Annotated[float, Field(ge=1e-6, le=1e6)] = 0.3,
        weight: Annotated[float, Field(gt=0, le=1e6)] = 5,
    ) -> None:
        super().__init__()
        self.steps, self.temperature, self.weight = steps, temperature, weight

    def logits_with_pool(
        self, support: Tensor, labels: Tensor, queries: Tensor, ways: int, pool: Tensor
    ) -> Tensor:
        origin = pool.mean(1, keepdim=True)
        support, queries, pool = support - origin, queries - origin, pool - origin
        variance = torch.linalg.vector_norm(pool, dim=(1, 2), keepdim=True).square() / pool.shape[1]
        scale = (self.temperature * variance).clamp(min=torch.finfo(pool.dtype).eps ** 4)
        members = one_hot(labels, ways, pool.dtype)
        sums, counts = members @ support, members.sum(2, keepdim=True)
        means = sums / counts.clamp(min=1)
        for _ in range(self.steps):
            shares = (_closeness(means, counts, pool) / scale).softmax(1)
            shares = shares * (self.weight * ways / pool.shape[1])
            means = (sums + shares @ pool) / (counts + shares.sum(2, keepdim=True)).clamp(min=1)
        return _closeness(means, counts, queries).mT

    def lookahead(self, pool: Examples, targets: Examples, ways: int) -> Lookahead:
        return Head.lookahead(self, pool, targets, ways)  # the nearest mean's does not hold


def _closeness(means: Tensor, counts: Tensor, points: Tensor) -> Tensor:
    """Minus the squared distance, apart from each point's own length."""
    lengths = means.square().sum(2, keepdim=True).masked_fill(counts == 0, torch.inf)
    return torch.baddbmm(lengths, means, points.mT, beta=-1, alpha=2)


soft_k_means = Learner("Class means refined on the unlabelled pool, as a head alone", SoftKMeans)
