"""The settings of a training run."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    updates: int
    # The episodes of training. A learner that trains on plain batches is only validated on them.
    ways: int  # capped at the number of training classes
    shots: int
    queries: int  # per class
    learning_rate: float
    optimiser: Literal["Adam", "Adagrad", "SGD", "Nesterov"] = "Adam"  # momentum is 0.9
    cosine_decay: bool = True
    temperature: float = 1.0  # divides the logits in the loss; predictions do not depend on it
    augment: bool = True  # random flips and crops
    validate_every: int = 100
    episodes: int = 1  # in an update
    batch: int = 0  # images in an update, for a learner that trains on plain batches
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    rate_steps: tuple[tuple[float, float], ...] = ()  # from this share of the updates, this factor
    backbone: str | None = None  # in place of the learner's own
    bfloat16: bool = False  # about twice as fast where the processor has it, and far slower if not

    def rate(self, update: int) -> float:
        passed = [factor for share, factor in self.rate_steps if update >= share * self.updates]
        decay = (1 + math.cos(math.pi * update / self.updates)) / 2 if self.cosine_decay else 1
        return self.learning_rate * decay * (passed[-1] if passed else 1)
