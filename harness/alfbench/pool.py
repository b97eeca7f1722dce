"""What a selector sees. Hidden labels, queries and the bank's row numbers are not in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from alfbench.errors import SelectorError
from alfbench.geometry import Geometry
from alfbench.streams import Streams


@dataclass
class Pool:
    """A batch of pools, one for each episode, in shuffled order."""

    geometry: Geometry
    ways: int
    labelled: Int[Tensor, "episode labelled"]  # positions whose labels have been bought
    labels: Int[Tensor, "episode labelled"]  # all 0 in regression, which has one class
    rng: Streams
    validation: Geometry | None = None  # a few pools of validation classes, to calibrate on
    logits: Float[Tensor, "episode pool ways"] | None = None
    # `predict(labelled, labels)`: the logits given only some of the labels. Under `full`, None.
    predict: Callable[[Tensor, Tensor], Tensor] | None = None
    fell_back: Bool[Tensor, " episode"] = field(init=False)

    def __post_init__(self) -> None:
        self.fell_back = self.labelled.new_zeros(len(self.labelled), dtype=torch.bool)

    @property
    def features(self) -> Float[Tensor, "episode pool dim"]:
        return self.geometry.features

    @cached_property
    def probabilities(self) -> Float[Tensor, "episode pool ways"]:
        """The learner's predictions given the labels so far, in float64 so that few saturate."""
        if self.logits is None:
            raise SelectorError("to read predictions, mark it @alfbench.traits(predictions=True)")
        return self.logits.double().softmax(2)

    def is_labelled(self) -> Bool[Tensor, "episode pool"]:
        """A new mask on each call, free to be written to."""
        mask = self.labelled.new_zeros(self.features.shape[:2], dtype=torch.bool)
        return mask.scatter_(1, self.labelled, True)

    def unlabelled(self) -> Int[Tensor, "episode unlabelled"]:
        episodes, count = len(self.labelled), self.features.shape[1] - self.labelled.shape[1]
        found = torch.nonzero_static(~self.is_labelled(), size=episodes * count)
        return found[:, 1].view(episodes, count)

    def uniform(self, *shape: int) -> Float[Tensor, "episode ..."]:
        """The next numbers of each episode's own stream, between 0 and 1."""
        return self.rng.uniform_on(self.features.device, *shape)

    def top(self, scores: Tensor, budget: int) -> Int[Tensor, "episode budget"]:
        """The unlabelled positions with the highest scores. Ties go to the lowest position."""
        unlabelled = self.unlabelled()
        order = scores.gather(1, unlabelled).argsort(dim=1, descending=True, stable=True)
        return unlabelled.gather(1, order[:, :budget])

    def random(self, budget: int) -> Int[Tensor, "episode budget"]:
        """Unlabelled positions, uniformly and without replacement."""
        keys = self.uniform(self.features.shape[1]).scatter_(1, self.labelled, -1)
        return keys.topk(budget).indices

    def note_fallback(self, episodes: Bool[Tensor, " episode"]) -> None:
        """Record that a method could not run as published here. The results count these."""
        self.fell_back |= episodes
