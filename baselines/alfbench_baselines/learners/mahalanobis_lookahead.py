"""The Mahalanobis head's score with each candidate added, by Sherman-Morrison updates.

With x added, measured from the support's mean, every class's covariance gains a multiple of x xᵀ.
That of x's own class also gains a multiple of u uᵀ, with u = x - μ_c, and its mean moves along u.
What remains does not depend on the candidate, and is factorised once.

Two letters name an inner product under that remainder's inverse; a is a target less μ_c.
"""

from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Examples, Lookahead, chunks, first_max, take
from alfbench_baselines.toolbox.covariance import Scatter


@dataclass
class MahalanobisLookahead(Lookahead):
    pool: Examples
    targets: Examples
    ways: int

    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        labelled, correct = self.pool.at(support), torch.zeros_like(self.pool.labels)
        scatter = Scatter(labelled.features, labelled.labels, self.ways)
        bystander, receiver = _Classes(scatter, joined=False), _Classes(scatter, joined=True)
        inside, outside = scatter.split(self.pool.features)
        lengths = _squared(outside)
        classes, rank = len(support) * self.ways, max(inside.shape[2], 16)

        for some in chunks(self.targets.labels.shape[1], classes * rank, support.device):
            within, beyond = scatter.split(self.targets.features[:, some])
            truth = self.targets.labels[:, None, some]
            seen = bystander.locate(within, beyond), receiver.locate(within, beyond)
            cost = classes * max(rank, truth.shape[2])
            for span in chunks(correct.shape[1], cost, support.device):
                labels = self.pool.labels[:, span]
                x = _Candidates(inside[:, span], lengths[:, span], outside[:, span] @ beyond.mT)
                logits = bystander.logits_beside(x, *seen[0])
                own = receiver.logits_with(x, labels, *seen[1])
                logits.scatter_(1, labels[:, None, :, None].expand_as(own[:, None]), own[:, None])
                correct[:, span] += (first_max(logits, 1) == truth).sum(2)
        return correct


@dataclass(frozen=True)
class _Candidates:
    """Outside the support's span, every class measures alike, so products there are shared."""

    inside: Float[Tensor, "episode candidate rank"]
    xx_outside: Float[Tensor, "episode candidate 1"]
    xa_outside: Float[Tensor, "episode candidate target"]


class _Classes:
    """Every class after one more label, which either `joined` it or went to another."""

    def __init__(self, scatter: Scatter, joined: bool) -> None:
        self.whiten = scatter.whitener(scatter.class_covariances(int(joined), 1))
        self.counts = scatter.counts.to(self.whiten.dtype)
        self.means = scatter.means.to(self.whiten.dtype) @ self.whiten
        self.x_weight = 1 / ((self.counts + joined + 1) * (scatter.size + 1))

    def locate(self, inside: Tensor, outside: Tensor) -> tuple[Tensor, Tensor]:
        """a, whitened, and aa."""
        a = inside[:, None] @ self.whiten - self.means
        return a, (_squared(a) + _squared(outside)[:, None]).mT

    def logits_beside(
        self, candidates: _Candidates, a: Tensor, aa: Tensor
    ) -> Float[Tensor, "episode ways candidate target"]:
        """For the classes that the candidate is not of."""
        x = candidates.inside[:, None] @ self.whiten
        xx = _squared(x) + candidates.xx_outside[:, None]
        xa = (x @ a.mT).add_(candidates.xa_outside[:, None])
        shrink = self.x_weight / (1 + self.x_weight * xx)
        return xa.mul_(xa).mul_(shrink).sub_(aa.masked_fill(self.counts == 0, torch.inf))

    def logits_with(
        self, candidates: _Candidates, labels: Tensor, a: Tensor, aa: Tensor
    ) -> Float[Tensor, "episode candidate target"]:
        """For the candidate's own class."""
        size = labels.shape[1]
        own_rows = labels * size + torch.arange(size, device=labels.device)

        def of_class(values: Tensor) -> Tensor:
            return take(values[:, :, 0], labels)

        every_x = candidates.inside[:, None] @ self.whiten
        x = take(every_x.flatten(1, 2), own_rows)
        u = x - of_class(self.means)
        xx, uu = (_squared(vector) + candidates.xx_outside for vector in (x, u))
        ux = (u * x).sum(2, keepdim=True) + candidates.xx_outside
        xa = take((every_x @ a.mT).flatten(1, 2), own_rows).add_(candidates.xa_outside)
        ua = xa - of_class(self.means @ a.mT)

        count, x_weight = of_class(self.counts), of_class(self.x_weight)
        step = 1 / (count + 1)  # the mean moves by step × u, which turns a into e
        ee = of_class(aa).addcmul_(step, ua, value=-2).add_(step * step * uu)
        eu, ex = ua.sub_(step * uu), xa.sub_(step * ux)
        shrink = x_weight / (1 + x_weight * xx)
        ee, eu = ee.addcmul_(shrink * ex, ex, value=-1), eu.addcmul_(shrink * ux, ex, value=-1)
        u_weight = (count > 0) / (count + 2)
        return eu.mul_(eu).mul_(u_weight / (1 + u_weight * (uu - shrink * ux * ux))).sub_(ee)


def _squared(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).square_()
