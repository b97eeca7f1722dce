"""Gradient steps on a linear layer, for every candidate at once.

Steps only ever add multiples of the support's features to the layer, so it is enough to follow
those multiples, through inner products that all the candidates share.
"""

from functools import cached_property

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Examples, Lookahead, chunks, first_max, one_hot, take


class LinearLookahead(Lookahead):
    def __init__(
        self,
        pool: Examples,
        targets: Examples,
        pool_prior: Float[Tensor, "episode ways pool"],
        target_prior: Float[Tensor, "episode ways target"],
        steps: int,
        rate: float,
    ) -> None:
        self.pool, self.targets, self.steps, self.rate = pool, targets, steps, rate
        self.pool_prior, self.target_prior = pool_prior, target_prior
        self.members = one_hot(pool.labels, pool_prior.shape[1], pool_prior.dtype)
        self.with_itself = pool.features.square().sum(2) + 1  # the 1 stands for the bias

    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        episodes, ways, size = self.members.shape
        cost = ways * (self.targets.labels.shape[1] + support.shape[1])
        counts = support.new_empty(episodes, size)
        for some in chunks(episodes, cost * size, support.device):
            for candidates in chunks(size, cost, support.device):
                counts[some, candidates] = self._counts(some, support[some], candidates)
        return counts

    def _counts(self, some: slice, support: Tensor, candidates: slice) -> Tensor:
        """Axes are `[episode, ways, example, candidate]`."""
        pool, targets = self.pool.features[some], self.targets.features[some]
        labelled = take(pool, support)
        among, across = _products(labelled, labelled), _products(labelled, pool[:, candidates])
        with_itself = self.with_itself[some, None, None, candidates]

        def of_support_and_candidates(values: Tensor) -> tuple[Tensor, Tensor]:
            return take(values[some].mT, support).mT[..., None], values[some, :, None, candidates]

        old_prior, new_prior = of_support_and_candidates(self.pool_prior)
        old_members, new_members = of_support_and_candidates(self.members)
        old = (old_members - old_prior.softmax(1)).repeat(1, 1, 1, across.shape[3])
        new = new_members - new_prior.softmax(1)
        step = self.rate / (support.shape[1] + 1)
        for _ in range(self.steps - 1):
            old_logits = (among @ old).addcmul_(across, new).mul_(step).add_(old_prior)
            new_logits = (across * old).sum(2, keepdim=True).addcmul_(with_itself, new)
            old.add_(old_members).sub_(old_logits.softmax(1))
            new.add_(new_members).sub_(new_logits.mul_(step).add_(new_prior).softmax(1))

        logits = _products(targets, labelled) @ old
        logits.addcmul_(self._targets_by_pool[some, ..., candidates], new)
        logits.add_(self.target_prior[some, ..., None], alpha=1 / step)
        return (first_max(logits, 1) == self.targets.labels[some, :, None]).sum(1)

    @cached_property
    def _targets_by_pool(self) -> Float[Tensor, "episode 1 target pool"]:
        return _products(self.targets.features, self.pool.features)


def _products(first: Tensor, second: Tensor) -> Float[Tensor, "episode 1 first second"]:
    return torch.bmm(first, second.mT).add_(1)[:, None]
