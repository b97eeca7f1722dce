"""Greedy maximisation of coverage: the sum, over the pool, of similarity to the nearest pick."""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor
from torch.nn.functional import embedding_bag

from alfbench import Geometry, chunks, first_max, take

Width = Annotated[float, Field(ge=1e-12, le=1e12)]


def gaussian_kernel(geometry: Geometry, sigma: float) -> Float[Tensor, "episode pool pool"]:
    """exp(-distance² / sigma²)."""
    return geometry.pairwise.mul(-1 / sigma**2).exp_()


class Coverage:
    """Keeps each candidate's gain up to date. The kernel is symmetric and not negative.

    `weights` say how much it is worth to cover each example.
    """

    def __init__(
        self,
        kernel: Float[Tensor, "episode pool pool"],
        labelled: Int[Tensor, "episode labelled"],
        weights: Float[Tensor, "episode pool"] | None = None,
    ) -> None:
        self.kernel, self.weights = kernel, weights
        self.gains = kernel.sum(2) if weights is None else (weights[:, None] @ kernel)[:, 0]
        self.covered = torch.zeros_like(self.gains)
        if labelled.shape[1]:
            self.cover(labelled)

    def extend(
        self, budget: int
    ) -> tuple[Int[Tensor, "episode budget"], Float[Tensor, "episode budget"]]:
        """The greedy picks, and what each gained."""
        picks: list[Tensor] = []
        gains = []
        for _ in range(budget):
            if picks:
                self.cover(picks[-1])
            picks.append(first_max(self.gains, 1)[:, None])
            gains.append(self.gains.gather(1, picks[-1]))
        return torch.cat(picks, dim=1), torch.cat(gains, dim=1)

    def cover(self, picks: Int[Tensor, "episode pick"]) -> None:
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
            worth = None if self.weights is None else self.weights.flatten()[rows]
            self.gains -= embedding_bag(members, lost, bags, mode="sum", per_sample_weights=worth)
        self.gains.scatter_(1, picks, -torch.inf)
