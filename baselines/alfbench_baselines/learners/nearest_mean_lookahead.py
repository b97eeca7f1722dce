"""The nearest mean's score with each candidate added, in closed form.

A candidate x moves only its own class's mean. That class then wins a target q exactly when q·x
exceeds the sum of one number that belongs to x and one that belongs to the class and q. The
products q·x never change, so a step costs one comparison for each of them.
"""

import torch
from jaxtyping import Int
from torch import Tensor

from alfbench import Examples, Lookahead, chunks, first_max, one_hot, take
from alfbench_baselines.toolbox.iteration import is_queued

# To bound memory, products are recomputed at each step if they outnumber this and the features.
KEPT_PRODUCTS = 1 << 27


def _unequal_rows(first: Tensor, second: Tensor) -> Tensor:
    return (first - second).abs_().amax(1).nonzero()[:, 0]


class NearestMeanLookahead(Lookahead):
    def __init__(self, pool: Examples, targets: Examples, ways: int) -> None:
        self.labels, self.ways = pool.labels, ways
        members = one_hot(pool.labels, ways, torch.int64)
        # Candidates are laid out class by class, and small classes are padded.
        self.width = int(members.sum(2).max())
        ranks = members.cumsum(2).gather(1, pool.labels[:, None])[:, 0] - 1
        self.slots = pool.labels * self.width + ranks
        positions = torch.arange(ranks.shape[1], device=ranks.device).expand_as(ranks)
        layout = ranks.new_zeros(len(ranks), ways * self.width).scatter_(1, self.slots, positions)

        origin = targets.features.mean(1, keepdim=True)  # centring keeps the products small
        self.targets = targets.features - origin
        self.candidates = take(pool.features, layout).sub_(origin)
        self.by_class = self.candidates.unflatten(1, (ways, self.width))
        self.norms = torch.linalg.vector_norm(self.by_class, dim=3).square_()
        self.truth = one_hot(targets.labels, ways, self.targets.dtype)
        self.spans = chunks(self.targets.shape[1], layout.numel(), layout.device)
        small = layout.numel() * self.targets.shape[1] <= max(
            KEPT_PRODUCTS, self.candidates.numel()
        )
        self.products = [self._products(span) for span in self.spans] if small else None
        self.last_sums = self.norms.new_zeros(len(ranks) * ways, self.targets.shape[2])
        self.last_pull = torch.zeros_like(self.norms)

    def _pull(self, sums: Tensor) -> Tensor:
        """Each candidate's product with its class's sum. Most sums are as at the last call."""
        sums, candidates = sums.flatten(0, 1), self.by_class.flatten(0, 1)
        changed = None if is_queued(sums) else _unequal_rows(sums, self.last_sums)
        if changed is None or 2 * len(changed) > len(sums):
            self.last_pull = (sums[:, None] @ candidates.mT).view_as(self.norms)
        else:
            pull = sums[changed, None] @ candidates.index_select(0, changed).mT
            self.last_pull.flatten(0, 1).index_copy_(0, changed, pull[:, 0])
        self.last_sums = sums
        return self.last_pull

    def _products(self, span: slice) -> Tensor:
        return (self.candidates @ self.targets[:, span].mT).unflatten(1, (self.ways, self.width))

    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        members = one_hot(self.labels.gather(1, support), self.ways, self.targets.dtype)
        counts = members.sum(2, keepdim=True)
        sums = members @ take(self.candidates, self.slots.gather(1, support))
        alignment, lengths = sums @ self.targets.mT, sums.square().sum(2, keepdim=True)
        logits = alignment / counts - lengths / (2 * counts.square())  # halved, less |q|²/2
        rival, rival_is_right = self._best_rival(logits.masked_fill_(counts == 0, -torch.inf))

        thresholds = rival * (counts + 1) - alignment
        offsets = (lengths + 2 * self._pull(sums) + self.norms) / (2 * counts + 2)
        stakes = self.truth - rival_is_right  # what winning a target changes: 1, 0 or -1
        correct = rival_is_right.sum(2, keepdim=True)
        for number, span in enumerate(self.spans):
            products = self.products[number] if self.products else self._products(span)
            wins = (products - thresholds[:, :, None, span]).gt_(offsets[..., None])
            correct = correct + (stakes[:, :, None, span] @ wins.mT)[:, :, 0]
        return correct.flatten(1).gather(1, self.slots).long()

    def _best_rival(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """For each class and target: the best logit of any other class, and if it is right."""
        leader = first_max(logits, 1)[:, None]
        others = logits.scatter(1, leader, -torch.inf)
        best, second = logits.amax(1, keepdim=True), others.amax(1, keepdim=True)
        leader_is_right = self.truth.gather(1, leader) * (best > -torch.inf)
        second_is_right = self.truth.gather(1, first_max(others, 1)[:, None]) * (
            second > -torch.inf
        )
        return (
            best.expand_as(logits).scatter(1, leader, second),
            leader_is_right.expand_as(logits).scatter(1, leader, second_is_right),
        )
