"""Greedy maximisation of coverage: the sum, over the pool, of similarity to the nearest pick."""

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import embedding_bag

from alfbench import chunks, first_max, take


class Coverage:
    """Keeps each candidate's gain up to date. The kernel is symmetric and not negative."""

    def __init__(
        self, kernel: Float[Tensor, "episode pool pool"], labelled: Int[Tensor, "episode labelled"]
    ) -> None:
        self.kernel = kernel
        self.gains = kernel.sum(2)
        self.covered = torch.zeros_like(self.gains)
        if labelled.shape[1]:
            self._cover(labelled)

    def extend(
        self, budget: int
    ) -> tuple[Int[Tensor, "episode budget"], Float[Tensor, "episode budget"]]:
        """The greedy picks, and what each gained."""
        picks: list[Tensor] = []
        gains = []
        for _ in range(budget):
            if picks:
                self._cover(picks[-1])
            picks.append(first_max(self.gains, 1)[:, None])
            gains.append(self.gains.gather(1, picks[-1]))
        return torch.cat(picks, dim=1), torch.cat(gains, dim=1)

    def _cover(self, picks: Tensor) -> None:
        """Visit only the examples that the picks cover better: about 1/t of them at pick t."""
        episodes, size = self.covered.shape
        before = self.covered.view(-1, 1)
        self.covered = torch.maximum(self.covered, take(self.kernel, picks).amax(1))
        after = self.covered.view(-1, 1)
        changed = (after > before).nonzero()[:, 0]
        starts = torch.arange(episodes, device=picks.device) * size
        for span in chunks(len(changed), size, picks.device):
            rows = changed[span]
            low, high = before[rows], after[rows]
            lost = self.kernel.flatten(0, 1).index_select(0, rows)
            torch.minimum(lost, high, out=lost).sub_(low).relu_()
            bags = torch.searchsorted(rows, starts)
            members = torch.arange(len(rows), device=rows.device)
            self.gains -= embedding_bag(members, lost, bags, mode="sum")
        self.gains.scatter_(1, picks, -torch.inf)
