"""The nearest class mean: ProtoNet's head (Snell, Swersky and Zemel, 2017)."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Examples, Head, Learner, Lookahead, one_hot
from alfbench_baselines.learners.nearest_mean_lookahead import NearestMeanLookahead


class NearestMean(Head):
    """A logit is minus the squared distance to the class mean, with no temperature."""

    def logits(
        self,
        support: Float[Tensor, "episode support dim"],
        labels: Int[Tensor, "episode support"],
        queries: Float[Tensor, "episode query dim"],
        ways: int,
    ) -> Float[Tensor, "episode query ways"]:
        members = one_hot(labels, ways, support.dtype)
        counts = members.sum(2, keepdim=True)
        means = members @ support / counts.clamp(min=1)
        # Far from the origin, the expansion of a squared distance would drown in rounding.
        origin = support[:, :1]
        means, queries = means - origin, queries - origin
        lengths = means.square().sum(2, keepdim=True).masked_fill(counts == 0, torch.inf)
        lengths = lengths + torch.linalg.vector_norm(queries, dim=2).square()[:, None]
        return torch.baddbmm(lengths, means, queries.mT, beta=-1, alpha=2).mT

    def lookahead(self, pool: Examples, targets: Examples, ways: int) -> Lookahead:
        return NearestMeanLookahead(pool, targets, ways)


nearest_mean = Learner("The nearest class mean, as a head alone", NearestMean)
