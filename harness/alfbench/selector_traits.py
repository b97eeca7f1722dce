"""What a selector or a bound tells the engine about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from torch import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class traits:
    """A decorator. A selector without it is given a private pool, with no predictions."""

    # It reads `pool.probabilities`, so random picks come first, until two classes have a label.
    predictions: bool = False
    # With `predictions`: no random picks come first, and `pool.logits` is None until a label does.
    cold_start: bool = False
    # Likewise, but the learner's trained head gives the first predictions, so it must have one.
    prior: bool = False
    # It reads no features, so a learner need not embed the pool anew for it.
    blind: bool = False
    # It writes to nothing in the pool, so it may share tensors with other selectors.
    read_only: bool = False
    # It builds a pool × pool matrix, which limits the size of the pool.
    pairwise: bool = False
    # `scores(pool, **parameters)` rates each example as the next pick, for Spearman analyses.
    # A bound's is called as `scores(batch, support)`.
    scores: Callable[..., Tensor] | None = None
    # `diagnostic(pool, **parameters)` gives a number per episode, which a sweep reports.
    diagnostic: Callable[..., Tensor] | None = None
    # For bounds: it is fitted to the queries, so it is also scored on held-out ones.
    sees_queries: bool = False

    def __call__(self, function: Function) -> Function:
        function.traits = self  # type: ignore[attr-defined]
        return function

    @staticmethod
    def of(function: Callable[..., Any]) -> "traits":
        return getattr(function, "traits", traits())
