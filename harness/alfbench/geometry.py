"""Distances within a batch of pools, computed on first use and shared by all selectors."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench.streams import Streams
from alfbench.tensors import chunks, take

Result = TypeVar("Result")

BAND = 128  # rows of the pairwise matrix that are computed at a time
# A batch keeps its pairwise matrices if the pools are this small, or the matrices together are.
SMALL_POOL, KEPT_DISTANCES = 2048, 1 << 27


class Geometry:
    """Features, and whatever follows from them alone. Every distance here is squared."""

    def __init__(self, features: Float[Tensor, "episode pool dim"], rng: Streams) -> None:
        self.features = features
        self.rng = rng  # fork it by purpose, so that a shared result never depends on who asks
        self._shared: dict[Hashable, Any] = {}

    def shared(self, compute: Callable[..., Result], *arguments: Hashable) -> Result:
        """`compute(self, *arguments)`, evaluated once."""
        key = (compute, *arguments)
        if key not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return self._shared[key]

    def normalised(self, wanted: bool = True) -> "Geometry":
        """The geometry of the features scaled to unit length, if that is wanted."""
        return self._unit if wanted else self

    @cached_property
    def _unit(self) -> "Geometry":
        return Geometry(torch.nn.functional.normalize(self.features, dim=2), self.rng)

    @cached_property
    def points(self) -> Float[Tensor, "episode pool dim"]:
        """The features, centred: far from the origin, distances would drown in rounding."""
        return self.features - self.features.mean(1, keepdim=True)

    @cached_property
    def norms(self) -> Float[Tensor, "episode pool"]:
        return torch.linalg.vector_norm(self.points, dim=2).square_()

    @cached_property
    def pairwise(self) -> Float[Tensor, "episode pool pool"]:
        episodes, size, _ = self.points.shape
        distances = self.points.new_empty(episodes, size, size)
        height = max(BAND, size // 16)
        for top in range(0, size, height):  # the upper triangle, band by band, and its mirror
            rows = slice(top, top + height)
            band = self._distances(self.points[:, rows], self.norms[:, rows], start=top)
            distances[:, rows, top:] = band
            distances[:, rows.stop :, rows] = band[:, :, height:].mT
        distances.diagonal(dim1=1, dim2=2).zero_()
        return distances

    @property
    def keeps_pairwise(self) -> bool:
        """If not, `bands` and `pairwise_rows` compute what they give, and never the whole."""
        episodes, size, _ = self.features.shape
        return size <= SMALL_POOL or episodes * size**2 <= KEPT_DISTANCES

    def bands(self) -> Iterator[tuple[slice, Float[Tensor, "episode band pool"]]]:
        """`rows` and `pairwise[:, rows]`, from top to bottom. Do not write to them."""
        episodes, size, _ = self.features.shape
        least = 1 if self.keeps_pairwise else BAND
        for rows in chunks(size, episodes * size, self.features.device, least):
            if self.keeps_pairwise:
                yield rows, self.pairwise[:, rows]
            else:
                band = self._distances(self.points[:, rows], self.norms[:, rows])
                band.diagonal(rows.start, 1, 2).zero_()
                yield rows, band

    def pairwise_rows(self, rows: Int[Tensor, " row"]) -> Float[Tensor, "row pool"]:
        """`pairwise.flatten(0, 1)[rows]`, computed anew. Each episode's rows come together."""
        size = self.features.shape[1]
        episodes, counts = (rows // size).unique_consecutive(return_counts=True)
        distances = self.norms[rows // size].add_(self.norms.view(-1, 1)[rows])
        parts = (whole.split(counts.tolist()) for whole in (distances, rows % size))
        for episode, part, positions in zip(episodes.tolist(), *parts, strict=True):
            part.addmm_(self.points[episode, positions], self.points[episode].T, alpha=-2)
        return distances.clamp_(min=0).scatter_(1, rows[:, None] % size, 0)

    def distances_from(
        self, positions: Int[Tensor, "episode origin"]
    ) -> Float[Tensor, "episode origin pool"]:
        """From some of the pool's examples to all of them."""
        return self._distances(take(self.points, positions), self.norms.gather(1, positions))

    def distances_from_centres(
        self, centres: Float[Tensor, "episode origin dim"]
    ) -> Float[Tensor, "episode origin pool"]:
        """From centres in the coordinates of `points`."""
        return self._distances(centres, centres.square().sum(2))

    def _distances(self, origins: Tensor, norms: Tensor, start: int = 0) -> Tensor:
        total = norms[:, :, None] + self.norms[:, None, start:]
        return total.baddbmm_(origins, self.points[:, start:].mT, alpha=-2).clamp_(min=0)
