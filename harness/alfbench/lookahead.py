"""The question that an oracle asks a head: what would the score be with each candidate added?"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from jaxtyping import Int, Shaped
from torch import Tensor

from alfbench.metrics import ACCURACY, Metric
from alfbench.tensors import chunks, take


@dataclass(frozen=True)
class Examples:
    features: Shaped[Tensor, "episode example ..."]  # or pixels, for a head that reads images
    labels: Shaped[Tensor, "episode example ..."]  # classes, or the targets of a regression

    def at(self, positions: Int[Tensor, "episode taken"]) -> "Examples":
        return Examples(take(self.features, positions), take(self.labels, positions))


class Lookahead(ABC):
    """A head's points on the targets, such as how many it gets right, for many support sets."""

    @abstractmethod
    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        """The points with each pool example added to `support`, which holds pool positions."""


@dataclass
class Refit(Lookahead):
    """The answer for any head: fit it once per candidate, as many at a time as fit in memory."""

    logits: Callable[[Tensor, Tensor, Tensor, int], Tensor]
    pool: Examples
    targets: Examples
    ways: int
    metric: Metric = ACCURACY

    def __call__(self, support: Int[Tensor, "episode support"]) -> Int[Tensor, "episode pool"]:
        (episodes, size), dim = self.pool.labels.shape[:2], self.pool.features[0, 0].numel()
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
            labels = self.targets.labels.repeat_interleave(tries, dim=0)
            counts.append(self.metric.points(logits, labels).view(episodes, tries))
        return torch.cat(counts, dim=1)
