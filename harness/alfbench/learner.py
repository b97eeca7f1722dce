"""What a learner is: a head that classifies features, and perhaps a backbone that makes them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from jaxtyping import Float, Int
from torch import Tensor, nn

from alfbench.lookahead import Examples, Lookahead, Refit
from alfbench.training.recipe import Recipe


class Head(ABC):
    """A few-shot classifier over fixed features, batched over episodes."""

    @abstractmethod
    def logits(
        self,
        support: Float[Tensor, "episode support dim"],
        labels: Int[Tensor, "episode support"],
        queries: Float[Tensor, "episode query dim"],
        ways: int,
    ) -> Float[Tensor, "episode query ways"]:
        """Fit to the support and score the queries. A class with no label scores -inf."""

    def lookahead(self, pool: Examples, targets: Examples, ways: int) -> Lookahead:
        """What oracles ask. Override it where a closed form beats a refit per candidate."""
        return Refit(self.logits, pool, targets, ways)


@dataclass(frozen=True)
class Learner:
    """A head alone runs on features files. With a backbone, it is trained and runs on images."""

    summary: str
    head: Head
    backbone: Callable[[], nn.Module] | None = None
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    bundled: Path | None = None  # a folder of ready checkpoints and banks, with a manifest
