"""Distances within a batch of pools, computed on first use and shared by all selectors."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench.streams import Streams
from alfbench.tensors import take

Result = TypeVar("Result")

BAND = 128  # rows of the pairwise matrix that are computed at a time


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
