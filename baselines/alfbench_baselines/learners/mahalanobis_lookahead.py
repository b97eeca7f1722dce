"""The Mahalanobis head's score with each candidate added, by Sherman-Morrison updates.

With x added, measured from the support's mean, every class's covariance gains a multiple of x xᵀ.
That of x's own class also gains a multiple of u uᵀ, with u = x - μ_c, and its mean moves along u.
What remains does not depend on the candidate, and is factorised once.

Two letters name an inner product under that remainder's inverse; a is a target less μ_c.
"""

from dataclasses import dataclass

import torch
from jaxtyping import Int
from torch import Tensor

from alfbench import Examples, Lookahead, chunks, first_max
from alfbench_baselines.toolbox.covariance import Scatter

Split = tuple[Tensor, Tensor]  # inside the support's span, and outside it


@dataclass
class MahalanobisLookahead(Lookahead):
    pool: Examples
    targets: Examples
    ways: int

    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        labelled = self.pool.at(support)
        scatter = Scatter(labelled.features, labelled.labels, self.ways)
        bystander, receiver = _Classes(scatter, joined=False), _Classes(scatter, joined=True)
        candidates, correct = scatter.split(self.pool.features), torch.zeros_like(self.pool.labels)
        classes, rank = len(support) * self.ways, scatter.basis.shape[2]

        for some in chunks(self.targets.labels.shape[1], classes * max(rank, 64)):
            targets = scatter.split(self.targets.features[:, some])
            truth = self.targets.labels[:, None, some]
            seen = bystander.locate(targets), receiver.locate(targets)
            for span in chunks(correct.shape[1], classes * max(rank, truth.shape[2])):
                x, labels = (
                    (candidates[0][:, span], candidates[1][:, span]),
                    self.pool.labels[:, span],
                )
                outside = x[1] @ targets[1].mT
                logits = bystander.logits_beside(x, *seen[0], outside)
                own = receiver.logits_with(x, labels, *seen[1], outside)
                logits.scatter_(1, _along_classes(labels, own), own[:, None])
                correct[:, span] += (first_max(logits, 1) == truth).sum(2)
        return correct


class _Classes:
    """Every class after one more label, which either `joined` it or went to another."""

    def __init__(self, scatter: Scatter, joined: bool) -> None:
        self.whiten = scatter.whitener(scatter.class_covariances(int(joined), 1))
        self.counts = scatter.counts.to(self.whiten.dtype)
        self.means = scatter.means.to(self.whiten.dtype) @ self.whiten
        self.x_weight = 1 / ((self.counts + joined + 1) * (scatter.size + 1))

    def locate(self, targets: Split) -> tuple[Tensor, Tensor]:
        """a, whitened, and aa."""
        a = targets[0][:, None] @ self.whiten - self.means
        return a, (a.square().sum(3) + targets[1].square().sum(2)[:, None])[:, :, None]

    def _products(self, candidates: Split, a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """x, whitened; xx; and xa within the span."""
        x = candidates[0][:, None] @ self.whiten
        xx = x.square().sum(3) + candidates[1].square().sum(2)[:, None]
        return x, xx[..., None], x @ a.mT

    def logits_beside(self, candidates: Split, a: Tensor, aa: Tensor, outside: Tensor) -> Tensor:
        """`[episode, ways, candidate, target]`, for classes that the candidate is not of."""
        _, xx, xa = self._products(candidates, a)
        shrink = self.x_weight / (1 + self.x_weight * xx)
        aa = aa.masked_fill(self.counts == 0, torch.inf)
        return xa.add_(outside[:, None]).square_().mul_(shrink).sub_(aa)

    def logits_with(
        self, candidates: Split, labels: Tensor, a: Tensor, aa: Tensor, outside: Tensor
    ) -> Tensor:
        """`[episode, candidate, target]`, for the candidate's own class."""

        def own(values: Tensor) -> Tensor:
            values = values.expand(-1, -1, labels.shape[1], -1)
            return values.gather(1, _along_classes(labels, values))[:, 0]

        x, xx, xa = self._products(candidates, a)
        xx, xa, xm = own(xx), own(xa) + outside, own(x @ self.means.mT)
        ua, ux = xa - own(self.means @ a.mT), xx - xm
        uu = ux - xm + own(self.means @ self.means.mT)

        count, x_weight = own(self.counts), own(self.x_weight)
        step = 1 / (count + 1)  # the mean moves by step × u, which turns a into e
        ee, eu, ex = own(aa) - step * (2 * ua - step * uu), ua - step * uu, xa - step * ux
        shrink = x_weight / (1 + x_weight * xx)
        ee, eu, uu = ee - shrink * ex * ex, eu - shrink * ux * ex, uu - shrink * ux * ux
        u_weight = (count > 0) / (count + 2)
        return u_weight / (1 + u_weight * uu) * eu * eu - ee


def _along_classes(labels: Tensor, like: Tensor) -> Tensor:
    return labels[:, None, :, None].expand(-1, -1, -1, like.shape[-1])
