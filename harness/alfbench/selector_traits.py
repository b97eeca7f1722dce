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
    # It writes to nothing in the pool, so it may share tensors with other selectors.
    read_only: bool = False
    # It builds a pool × pool matrix, which limits the size of the pool.
    pairwise: bool = False
    # `scores(pool, **parameters)` rates each example as the next pick, for Spearman analyses.
    scores: Callable[..., Tensor] | None = None
    # For bounds: it is fitted to the queries, so it is also scored on held-out ones.
    sees_queries: bool = False

    def __call__(self, function: Function) -> Function:
        function.traits = self  # type: ignore[attr-defined]
        return function

    @staticmethod
    def of(function: Callable[..., Any]) -> "traits":
        return getattr(function, "traits", traits())
