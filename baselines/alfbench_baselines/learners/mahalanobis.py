"""Simple CNAPS's head (Bateni et al., 2020), on frozen features.

A logit is -(z - μ_c)ᵀ Q_c⁻¹ (z - μ_c), where Q_c = λ Σ_c + (1 - λ) Σ + I. The identity makes the
head depend on the scale of the features.
"""

from functools import partial

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.linalg import vecdot

from alfbench import Examples, Head, Learner, Lookahead, chunks, one_hot
from alfbench_baselines.learners.mahalanobis_lookahead import MahalanobisLookahead
from alfbench_baselines.toolbox.covariance import Scatter

FLOAT32_VARIANCE = 1e3  # in all dimensions together; above it, lookaheads need float64


class Mahalanobis(Head):
    """A class of one has no covariance.

    With `coordinate_variance`, as in the authors' code, every entry of it is the variance across
    that one example's coordinates. By default it is zero.
    """

    def __init__(self, *, coordinate_variance: bool = False) -> None:
        super().__init__()
        self.coordinate_variance = coordinate_variance

    def logits(
        self,
        support: Float[Tensor, "episode support dim"],
        labels: Int[Tensor, "episode support"],
        queries: Float[Tensor, "episode query dim"],
        ways: int,
    ) -> Float[Tensor, "episode query ways"]:
        # Outside the span, every class is equally far, and that distance can swamp float32.
        support, queries = support.double(), queries.double()
        ones = torch.ones_like(queries[:, :1]) if self.coordinate_variance else None
        scatter = Scatter(support, labels, ways, also_span=ones)
        covariances = scatter.class_covariances()
        if ones is not None:
            variance = one_hot(labels, ways, support.dtype) @ support.var(2, keepdim=True)
            direction = (ones @ scatter.basis)[:, None]
            covariances += (
                (scatter.counts == 1) * variance[..., None] / 2 * (direction.mT @ direction)
            )
        whiten, means = scatter.whitener(covariances), scatter.means

        distances = []
        for span in chunks(queries.shape[1], whiten[..., 0].numel(), queries.device):
            inside, outside = scatter.split(queries[:, span])
            whitened = (inside[:, None] - means) @ whiten
            distances.append(vecdot(whitened, whitened) + vecdot(outside, outside)[:, None])
        return -torch.cat(distances, dim=2).masked_fill(scatter.counts[..., 0] == 0, torch.inf).mT

    def lookahead(self, pool: Examples, targets: Examples, ways: int) -> Lookahead:
        if self.coordinate_variance:
            return super().lookahead(pool, targets, ways)
        if pool.features.var(1).sum(1).max() > FLOAT32_VARIANCE:
            pool, targets = (Examples(e.features.double(), e.labels) for e in (pool, targets))
        return MahalanobisLookahead(pool, targets, ways)


mahalanobis = Learner("Simple CNAPS's Mahalanobis head alone", Mahalanobis)
mahalanobis_upstream = Learner(
    "The same, with the authors' code's covariance for a class of one",
    partial(Mahalanobis, coordinate_variance=True),
)
