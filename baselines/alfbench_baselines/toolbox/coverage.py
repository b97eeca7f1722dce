"""Greedy maximisation of coverage: the sum, over the pool, of similarity to the nearest pick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor
from torch.nn.functional import embedding_bag

from alfbench import Geometry, chunks, first_max
from alfbench_baselines.toolbox.iteration import is_queued

Width = Annotated[float, Field(ge=1e-12, le=1e12)]

BAND = 128  # rows at least, so that those computed on demand make an efficient product


@dataclass(frozen=True)
class Kernel:
    """`similarity(squared distance, scale)` for each pair of a pool, computed when it is wanted."""

    geometry: Geometry
    similarity: Callable[[Tensor, Tensor], Tensor]
    scale: Tensor  # it broadcasts against [episode, 1, 1]

    def whole(self) -> Float[Tensor, "episode pool pool"]:
        return self.similarity(self.geometry.pairwise, self.scale)

    def rows(self, rows: Int[Tensor, " row"]) -> Float[Tensor, "row pool"]:
        episodes, size = self.geometry.norms.shape
        scale = self.scale.expand(episodes, 1, 1)[rows // size, 0]
        return self.similarity(self.geometry.pairwise_rows(rows), scale)


def gaussian(geometry: Geometry, sigma: float) -> Kernel:
    """exp(-distance² / sigma²)."""
    scale = geometry.features.new_full((), -1 / sigma**2)
    return Kernel(geometry, lambda distances, factor: distances.mul(factor).exp_(), scale)


def gaussian_kernel(geometry: Geometry, sigma: float) -> Float[Tensor, "episode pool pool"]:
    return gaussian(geometry, sigma).whole()


class Coverage:
    """Keeps each candidate's gain up to date. The kernel is symmetric and not negative.

    `weights` say how much it is worth to cover each example.
    """

    def __init__(
        self,
        kernel: Kernel | Float[Tensor, "episode pool pool"],
        labelled: Int[Tensor, "episode labelled"],
        weights: Float[Tensor, "episode pool"] | None = None,
    ) -> None:
        if isinstance(kernel, Kernel) and kernel.geometry.keeps_pairwise:
            kernel = kernel.whole()
        self.kernel, self.weights = kernel, weights
        if isinstance(kernel, Kernel):
            # Over so many examples, float32 would lose the small gains of later picks.
            self.covered = torch.zeros_like(kernel.geometry.norms)
            self.gains = torch.zeros_like(self.covered, dtype=torch.float64)
            self._add_rows(self.covered, self.covered + torch.inf, 1)
        else:
            self.gains = self._totals(kernel, slice(None))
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
        episodes, size = self.covered.shape
        starts = torch.arange(0, episodes * size, size, device=picks.device)
        reached = self._rows((picks + starts[:, None]).flatten()).view(episodes, -1, size).amax(1)
        before, self.covered = self.covered, torch.maximum(self.covered, reached)
        if isinstance(self.kernel, Tensor) and is_queued(self.kernel):
            self._recount(self.kernel)
        else:
            self._add_rows(before, self.covered, -1)
        self.gains.scatter_(1, picks, -torch.inf)

    def _add_rows(self, low: Tensor, high: Tensor, sign: int) -> None:
        """Add to the gains the part of each example's row that lies between its `low` and `high`.

        Only the examples that a pick covers better have such a part: about 1/t of them at pick t.
        """
        (episodes, size), low, high = low.shape, low.view(-1, 1), high.view(-1, 1)
        changed = (high > low).nonzero()[:, 0]
        starts = torch.arange(0, episodes * size, size, device=low.device)
        for span in chunks(len(changed), size, low.device, BAND):
            rows = changed[span]
            part = self._rows(rows).clamp_(max=high[rows]).sub_(low[rows]).relu_()
            bags = torch.searchsorted(rows, starts)
            members = torch.arange(len(rows), device=rows.device)
            worth = None if self.weights is None else self.weights.flatten()[rows]
            totals = embedding_bag(members, part, bags, mode="sum", per_sample_weights=worth)
            self.gains.add_(totals, alpha=sign)

    def _recount(self, kernel: Tensor) -> None:
        """From the whole kernel, without asking which examples changed."""
        used = self.gains.isneginf()
        for span in chunks(len(kernel), kernel[0].numel(), kernel.device):
            covered = self.covered[span, None]
            with_each = self._totals(torch.maximum(kernel[span], covered), span)
            self.gains[span] = with_each - self._totals(covered, span)
        self.gains.masked_fill_(used, -torch.inf)

    def _totals(self, similarities: Tensor, episodes: slice) -> Tensor:
        if self.weights is None:
            return similarities.sum(2)
        return (self.weights[episodes, None] @ similarities.mT)[:, 0]

    def _rows(self, rows: Int[Tensor, " row"]) -> Float[Tensor, "row pool"]:
        if isinstance(self.kernel, Kernel):
            return self.kernel.rows(rows)
        return self.kernel.flatten(0, 1).index_select(0, rows)
