"""The question that an oracle asks a head: what would the score be with each candidate added?"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench.tensors import chunks, take


@dataclass(frozen=True)
class Examples:
    features: Float[Tensor, "episode example dim"]
    labels: Int[Tensor, "episode example"]

    def at(self, positions: Int[Tensor, "episode taken"]) -> "Examples":
        return Examples(take(self.features, positions), self.labels.gather(1, positions))


class Lookahead(ABC):
    """Counts the targets that a head gets right, for many support sets drawn from one pool."""

    @abstractmethod
    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        """The count with each pool example added to `support`, which holds pool positions."""


@dataclass
class Refit(Lookahead):
    """The answer for any head: fit it once per candidate, as many at a time as fit in memory."""

    logits: Callable[[Tensor, Tensor, Tensor, int], Tensor]
    pool: Examples
    targets: Examples
    ways: int

    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        episodes, size, dim = self.pool.features.shape
        cost = episodes * (self.targets.labels.shape[1] + support.shape[1]) * (dim + self.ways)
        counts = []
        for span in chunks(size, cost, support.device):
            added = torch.arange(size, device=support.device)[span].expand(episodes, -1)
            tries = added.shape[1]
            sets = torch.cat([support[:, None].expand(-1, tries, -1), added[..., None]], dim=2)
            logits = self.logits(
                take(self.pool.features, sets).flatten(0, 1),
                take(self.pool.labels, sets).flatten(0, 1),
                self.targets.features.repeat_interleave(tries, dim=0),
                self.ways,
            )
            predicted = logits.argmax(2).view(episodes, tries, -1)
            counts.append((predicted == self.targets.labels[:, None]).sum(2))
        return torch.cat(counts, dim=1)
