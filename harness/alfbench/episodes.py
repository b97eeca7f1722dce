"""Episodes: a pure function of the seed, the class sizes, the shape and the episode's number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alfbench.streams import Streams

Rows = NDArray[np.int64]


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

    pool: Rows
    pool_labels: Rows
    queries: Rows  # class by class, `Shape.queries` of each
    heldout: Rows  # likewise
    initial: Rows  # the positions in the pool that start with a label


def draw_episodes(class_sizes: Rows, shape: Shape, seed: int, numbers: range) -> Episodes:
    """Draw from a bank whose rows are grouped by class."""
    streams = Streams.of(numbers, "episodes", seed)
    count, reserved = len(numbers), shape.queries + shape.heldout

    classes = streams.fork("classes").bits(len(class_sizes)).argsort()[:, : shape.ways]
    sizes = class_sizes[classes]
    keys = streams.fork("examples").bits(shape.ways, int(class_sizes.max()))
    keys[np.arange(keys.shape[-1]) >= sizes[..., None]] = np.iinfo(np.uint64).max
    rows = keys.argsort() + (class_sizes.cumsum() - class_sizes)[classes][..., None]

    counts = _pool_counts(shape, sizes - reserved, streams.fork("shares"))
    in_pool = np.arange(counts.max()) < counts[..., None]
    _, labels, ranks = in_pool.nonzero()
    order = streams.fork("shuffle").bits(shape.ways * shape.pool).argsort()

    def shuffled(values: Rows) -> Rows:
        return np.take_along_axis(values.reshape(count, -1), order, axis=1)

    return Episodes(
        pool=shuffled(rows[..., reserved : reserved + counts.max()][in_pool]),
        pool_labels=shuffled(labels),
        queries=rows[..., : shape.queries].reshape(count, -1),
        heldout=rows[..., shape.queries : reserved].reshape(count, -1),
        initial=(shuffled(ranks) < shape.initial).nonzero()[1].reshape(count, -1),
    )


def _pool_counts(shape: Shape, room: Rows, streams: Streams) -> Rows:
    """How many pool examples each class gives: never none, and never more than it has."""
    if shape.imbalance is None:
        return np.full_like(room, shape.pool)
    from scipy.special import gammaincinv

    shares = gammaincinv(shape.imbalance, streams.uniform(shape.ways))
    # Sainte-Laguë apportionment: seats go to the highest claims, which makes bounds easy to keep.
    seat = np.arange(room.max())
    claims = shares[..., None] / (seat + 0.5)
    claims[..., : max(shape.initial, 1)] = np.inf
    claims[seat >= room[..., None]] = -1
    won = (-claims.reshape(len(room), -1)).argsort(kind="stable")[:, : shape.ways * shape.pool]
    return np.stack([np.bincount(row, minlength=shape.ways) for row in won // len(seat)])
