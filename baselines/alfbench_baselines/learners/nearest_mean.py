"""The nearest class mean: ProtoNet's head (Snell, Swersky and Zemel, 2017)."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Head, Learner, one_hot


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
        distances = torch.cdist(queries, means).square()
        return -distances.masked_fill(counts.mT == 0, torch.inf)


nearest_mean = Learner("The nearest class mean, on a features file", NearestMean())
