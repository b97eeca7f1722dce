"""Episodes: a pure function of the seed, the class sizes, the shape and the episode's number."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Int
from numpy.typing import NDArray
from torch import Tensor

from alfbench.streams import Streams
from alfbench.tensors import CPU, send

Rows = NDArray[np.int64]
_INT64 = torch.iinfo(torch.int64)


@dataclass(frozen=True)
class Shape:
    """The size of an episode. Every count but `ways` is per class."""

    ways: int
    pool: int
    queries: int
    heldout: int = 0
    initial: int = 0
    imbalance: float | None = None  # Dirichlet concentration of the pool's class shares


@dataclass(frozen=True)
class Episodes:
    """Rows of a bank, as `[episode, example]`. Labels run from 0 to `ways` - 1."""

    pool: Tensor
    pool_labels: Tensor
    queries: Tensor  # class by class, `Shape.queries` of each
    heldout: Tensor  # likewise
    initial: Tensor  # the positions in the pool that start with a label


def draw_episodes(
    class_sizes: Rows, shape: Shape, seed: int, numbers: range, device: torch.device = CPU
) -> Episodes:
    """Draw from a bank whose rows are grouped by class."""
    streams = Streams.of(numbers, "episodes", seed)
    reserved, size = shape.queries + shape.heldout, shape.ways * shape.pool
    largest, every_size = int(class_sizes.max()), send(class_sizes, device)

    def keys(purpose: str, *counts: int) -> Tensor:
        """With the sign bit flipped, they sort as the unsigned numbers do."""
        return streams.fork(purpose).bits_on(device, *counts).bitwise_xor_(_INT64.min)

    classes = _least(keys("classes", len(class_sizes)), shape.ways)
    sizes, starts = every_size[classes], (every_size.cumsum(0) - every_size)[classes]
    missing = torch.arange(largest, device=device) >= sizes[..., None]
    used = min(largest, reserved + (shape.pool if shape.imbalance is None else size))
    rows = _least(keys("examples", shape.ways, largest).masked_fill_(missing, _INT64.max), used)
    rows += starts[..., None]

    # Before the shuffle, the pool runs class by class.
    counts = _pool_counts(shape, sizes - reserved, largest - reserved, streams.fork("shares"))
    ends, places = counts.cumsum(1), _least(keys("shuffle", size), size)
    labels = torch.searchsorted(ends, places, right=True)
    ranks = places - (ends - counts).gather(1, labels)
    positions = torch.arange(size, device=device)
    return Episodes(
        pool=rows.flatten(1).gather(1, labels * used + reserved + ranks),
        pool_labels=labels,
        queries=rows[..., : shape.queries].flatten(1),
        heldout=rows[..., shape.queries : reserved].flatten(1),
        initial=_least(positions.where(ranks < shape.initial, size), shape.ways * shape.initial),
    )


def _least(keys: Tensor, count: int) -> Tensor:
    """Where the least keys are, in their order. On the CPU, NumPy sorts several times faster."""
    order = keys.argsort() if keys.is_cuda else torch.from_numpy(keys.numpy().argsort())
    return order[..., :count].contiguous()


def _pool_counts(
    shape: Shape, room: Int[Tensor, "episode ways"], most: int, streams: Streams
) -> Int[Tensor, "episode ways"]:
    """How many pool examples each class gives: never none, and never more than it has."""
    if shape.imbalance is None:
        return torch.full_like(room, shape.pool)
    from scipy.special import gammaincinv

    shares = send(gammaincinv(shape.imbalance, streams.uniform(shape.ways)), room.device)
    # Sainte-Laguë apportionment: seats go to the highest claims, which makes bounds easy to keep.
    seat = torch.arange(most, device=room.device)
    claims = shares[..., None] / (seat.double() + 0.5)
    claims[..., : max(shape.initial, 1)] = torch.inf
    claims.masked_fill_(seat >= room[..., None], -1)
    won = claims.flatten(1).argsort(descending=True, stable=True)[:, : shape.ways * shape.pool]
    return torch.zeros_like(room).scatter_add_(1, won // most, torch.ones_like(won))
