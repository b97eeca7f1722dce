"""What is registered as a learner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from alfbench.head import Head
from alfbench.network import Network
from alfbench.training.recipe import Recipe


@dataclass(frozen=True)
class Learner:
    """A head alone runs on features files. With a backbone, it is trained and runs on images."""

    summary: str
    head: Callable[..., Head]
    backbone: str | None = None  # by its registered name
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    network: type[Network] = Network  # how backbone and head work together, and are trained
    bundled: Path | None = None  # a folder of ready checkpoints and banks, with a manifest
