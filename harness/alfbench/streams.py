"""Random numbers that depend on an episode alone, not on its batch, device or library version.

Each stream is SplitMix64 (Steele, Lea and Flood, 2014), whose n-th number is a hash of the
stream's key and n. Many episodes' streams therefore advance in one array operation.
"""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from alfbench.hashing import digest
from alfbench.tensors import CPU, send

# torch has no unsigned arithmetic. Signed sums and products wrap to the same bits.
_GOLDEN, _FIRST_MIX, _SECOND_MIX = (
    number - 2**64 for number in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


Bits = TypeVar("Bits", Tensor, NDArray[np.int64])


def _shifted(bits: Bits, places: int) -> Bits:
    """To the right, with zeros coming in."""
    shifted = bits >> places
    shifted &= 2 ** (64 - places) - 1
    return shifted


def _scramble(state: Bits) -> Bits:
    state ^= _shifted(state, 30)
    state *= _FIRST_MIX
    state ^= _shifted(state, 27)
    state *= _SECOND_MIX
    state ^= _shifted(state, 31)
    return state


def _rekeyed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return _scramble(keys.view(np.int64)).view(np.uint64)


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
        steps = np.asarray(episodes, np.uint64) * np.uint64(_GOLDEN + 2**64)
        return cls(_rekeyed(steps + _key(*name)))

    def fork(self, *name: Any) -> "Streams":
        """Fresh streams that depend on `name`, and not on what has been drawn from these."""
        return Streams(_rekeyed(self.keys ^ _key(*name)))

    def __getitem__(self, episodes: Any) -> "Streams":
        return Streams(self.keys[episodes], self.drawn)

    def bits_on(self, device: torch.device, *shape: int) -> Int[Tensor, "episode ..."]:
        """The next numbers, read as signed. No stream ever repeats one."""
        first = self.drawn + 1
        self.drawn += math.prod(shape)
        steps = torch.arange(first, self.drawn + 1, device=device) * _GOLDEN
        keys = send(self.keys.view(np.int64), device)
        return _scramble(keys[:, None] + steps).view(len(keys), *shape)

    def uniform_on(self, device: torch.device, *shape: int) -> Float[Tensor, "episode ..."]:
        """Numbers strictly between 0 and 1, in float64."""
        return _shifted(self.bits_on(device, *shape), 12).double().add_(0.5).mul_(2.0**-52)

    def bits(self, *shape: int) -> NDArray[np.uint64]:
        return self.bits_on(CPU, *shape).numpy().view(np.uint64)

    def uniform(self, *shape: int) -> NDArray[np.float64]:
        return self.uniform_on(CPU, *shape).numpy()

    def generators(self) -> list[np.random.Generator]:
        """A NumPy generator for each episode."""
        return [np.random.default_rng(seed) for seed in self.bits()]
