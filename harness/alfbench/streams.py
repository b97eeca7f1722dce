"""Random numbers that depend on an episode alone, not on its batch, device or library version.

Each stream is SplitMix64 (Steele, Lea and Flood, 2014), whose n-th number is a hash of the
stream's key and n. Many episodes' streams therefore advance in one array operation.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alfbench.hashing import digest

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _scramble(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state


def _key(*name: Any) -> np.uint64:
    return np.uint64(int(digest(*name)[:16], 16))


@dataclass
class Streams:
    """One independent random stream for each episode of a batch."""

    keys: NDArray[np.uint64]
    drawn: int = 0

    @classmethod
    def of(cls, episodes: ArrayLike, *name: Any) -> Self:
        """The streams called `name` for these episode numbers."""
        return cls(_scramble(np.asarray(episodes, np.uint64) * _GOLDEN + _key(*name)))

    def fork(self, *name: Any) -> "Streams":
        """Fresh streams that depend on `name`, and not on what has been drawn from these."""
        return Streams(_scramble(self.keys ^ _key(*name)))

    def __getitem__(self, episodes: Any) -> "Streams":
        return Streams(self.keys[episodes], self.drawn)

    def bits(self, *shape: int) -> NDArray[np.uint64]:
        """The next numbers, as `[episode, *shape]`. No stream ever repeats one."""
        first = self.drawn + 1
        self.drawn += math.prod(shape)
        steps = np.arange(first, self.drawn + 1, dtype=np.uint64) * _GOLDEN
        return _scramble(self.keys[:, None] + steps).reshape(len(self.keys), *shape)

    def uniform(self, *shape: int) -> NDArray[np.float64]:
        """Numbers strictly between 0 and 1, as `[episode, *shape]`."""
        return ((self.bits(*shape) >> np.uint64(12)) + 0.5) * 2.0**-52

    def generators(self) -> list[np.random.Generator]:
        """A NumPy generator for each episode."""
        return [np.random.default_rng(seed) for seed in self.bits()]
