"""The settings of an episodic training run."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    updates: int  # of one episode each
    ways: int  # capped at the number of training classes
    shots: int
    queries: int  # per class
    learning_rate: float
    optimiser: Literal["Adam", "Adagrad"] = "Adam"
    cosine_decay: bool = True
    temperature: float = 1.0  # divides the logits in the loss; predictions do not depend on it
    augment: bool = True  # random flips and crops
    validate_every: int = 100
