"""The pools that the contract is checked on."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from alfbench.pool import Pool
from alfbench.selection.lone_pool import lone_pool
from alfbench.streams import Streams

WAYS = 5

_normal = np.random.default_rng(0).standard_normal
# Features and a budget. Each has broken a published implementation, or one of ours.
DEGENERATE = {
    "ten rows at two positions": (np.repeat([[0.0, 1], [3, 2]], 5, axis=0), 6),
    "eight equal rows and one other": (np.array([[1.0, 1]] * 8 + [[5, 0]]), 6),
    "all zero": (np.zeros((10, 4)), 5),
    "a constant column": (np.c_[_normal((100, 639)), np.ones(100)], 5),
    "large ReLU features": (10 * _normal((200, 640)).clip(0), 100),
    "a budget above the rank": (_normal((100, 8)), 25),
    "a budget of all that is left": (_normal((12, 3)), 10),
    "one dimension": (_normal((12, 1)), 4),
    "huge values": (1e5 * _normal((30, 16)), 6),
    "tiny values": (1e-8 * _normal((30, 16)), 6),
}


def blobs(episodes: int, size: int = 100, dim: int = 32) -> NDArray[np.float64]:
    """Overlapping classes after a ReLU, as a backbone gives. Row i is of class i mod `WAYS`."""
    normal = np.random.default_rng(0).standard_normal
    centres = normal((episodes, WAYS, dim))[:, np.arange(size) % WAYS]
    return (centres + normal((episodes, size, dim))).clip(0)


def sample_pool(
    features: ArrayLike,
    labelled: int,
    first: int = 0,
    labels: Tensor | None = None,
    dtype: torch.dtype = torch.float32,
) -> Pool:
    """The episodes from number `first`, in which the first `labelled` examples have `labels`."""
    points = torch.tensor(np.asarray(features), dtype=dtype)
    streams = Streams.of(range(first, first + len(points)), "contract")
    positions = torch.arange(labelled).repeat(len(points), 1)
    known = positions % WAYS if labels is None else labels[:, :labelled]
    return lone_pool(points, positions, known, WAYS, streams)
