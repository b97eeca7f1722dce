"""What every selector must do, built-in or not. Each check raises `Breach`, or returns nothing.

In a plug-in's own tests:

    @pytest.mark.parametrize("check", CHECKS)
    def test_contract(check):
        check(load_selector("my-selector"))
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from alfbench.errors import SelectorError, describe
from alfbench.method import Method
from alfbench.picks import validated
from alfbench.pool import Pool
from alfbench.selection.lone_selector import load_selector
from alfbench.selector_file import batched_form
from alfbench.submissions.sample_pools import DEGENERATE, blobs, sample_pool

__all__ = ["CHECKS", "Breach", "breaches", "load_selector", "valid_picks"]


class Breach(AssertionError):
    """Says on which pool the selector broke the contract, and how."""


def exact_budget(selector: Method) -> None:
    """Picks the exact budget, of distinct examples that have no label yet."""
    for budget in (1, 5, 25):
        valid_picks(selector, blobs(2), budget)


def degenerate_pools(selector: Method) -> None:
    """Does so on degenerate pools too, such as those of repeated rows."""
    for name, (features, budget) in DEGENERATE.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                valid_picks(selector, [features] * 2, budget)
        except Breach as breach:
            hint = "Where the method runs out of picks, fill the budget with unused examples"
            raise Breach(f"{name}: {breach}. {hint}") from breach


def repeatable(selector: Method) -> None:
    """Picks the same again, given the same pool and random stream."""
    for labelled in _starts(selector):
        first, second = (_picks(selector, sample_pool(blobs(4), labelled), 10) for _ in range(2))
        if not torch.equal(first, second):
            raise Breach(
                "two calls gave different picks. Draw every random number from `rng` (or "
                "`pool.uniform`), and seed other libraries from it, as in "
                "`random_state=rng.integers(2**31)`"
            )


def inputs_untouched(selector: Method) -> None:
    """Writes to nothing that it is given."""
    intact: list[bool] = []
    if selector.function.__module__ == batched_form.__module__:  # the one-episode form, wrapped
        watched = _watching_arrays(vars(selector.function)["__wrapped__"], intact)
        selector = replace(selector, function=batched_form(watched, selector.label))
    for labelled in _starts(selector):
        pool = sample_pool(blobs(2), labelled)
        tensors = [(name, tensor, tensor.clone()) for name, tensor in _tensors(pool)]
        _picks(selector, pool, 10)
        for name, tensor, before in tensors:
            if not torch.equal(tensor, before):
                raise Breach(f"it wrote to `{name}`. Work on a `.clone()`")
    if not all(intact):
        raise Breach("it wrote to an array that it was given. Write `x = x - y`, not `x -= y`")


def episodes_independent(selector: Method) -> None:
    """Picks the same in an episode, whichever others are run with it."""
    features = blobs(6)
    for labelled in _starts(selector):
        together = _picks(selector, sample_pool(features, labelled), 8)
        alone = [
            _picks(selector, sample_pool(features[[episode]], labelled, first=episode), 8)
            for episode in range(len(features))
        ]
        # One may differ: sums round otherwise in a batch of another size, which can break a tie.
        if (together != torch.cat(alone)).any(1).sum() > 1:
            raise Breach(
                "its picks changed when episodes ran one at a time. Keep no state between calls, "
                "reduce over no episode axis, and use the random numbers that it is given"
            )


CHECKS = (exact_budget, degenerate_pools, repeatable, inputs_untouched, episodes_independent)


def breaches(selector: Method) -> Iterator[tuple[str, str | None]]:
    """Each rule, and how it was broken, if it was. Without valid picks, the rest mean nothing."""
    for check in CHECKS:
        try:
            check(selector)
        except Breach as breach:
            yield str(check.__doc__), str(breach)
            if check is exact_budget:
                return
        else:
            yield str(check.__doc__), None


def valid_picks(selector: Method, features: ArrayLike, budget: int, labelled: int = 2) -> None:
    """`exact_budget` on your own `[episode, pool, dim]` features, from no labels and from some."""
    for start in _starts(selector, labelled):
        _picks(selector, sample_pool(features, start), budget)


def _starts(selector: Method, labelled: int = 2) -> tuple[int, ...]:
    traits = selector.traits
    needs_labels = traits.prior or (traits.predictions and not traits.cold_start)
    return (labelled,) if needs_labels else (0, labelled)


def _picks(selector: Method, pool: Pool, budget: int) -> Tensor:
    (_, size, dim), labelled = pool.features.shape, pool.labelled.clone()
    try:
        return validated(selector(pool, budget), labelled, budget, size)
    except (Exception, SystemExit) as error:
        # Without this frame, the line that is named is the selector's.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        cause = error if isinstance(error, SelectorError) else describe(error)
        where = f"{size} × {dim} features, {labelled.shape[1]} labelled, budget {budget}"
        raise Breach(f"{cause} [{where}]") from error


def _tensors(pool: Pool) -> Iterator[tuple[str, Tensor]]:
    for name in ("features", "labelled", "labels", "logits"):
        if (tensor := getattr(pool, name)) is not None:
            yield f"pool.{name}", tensor
    views = {"geometry": pool.geometry, "geometry.normalised()": pool.geometry.normalised()}
    for view, geometry in views.items():
        for name in ("features", "points", "norms", "pairwise"):
            yield f"pool.{view}.{name}", getattr(geometry, name)


def _watching_arrays(select: Callable[..., Any], intact: list[bool]) -> Callable[..., Any]:
    @wraps(select)
    def watched(*arguments: Any, **named: Any) -> Any:
        arrays = [value for value in (*arguments, *named.values()) if isinstance(value, np.ndarray)]
        before = [array.copy() for array in arrays]
        picks = select(*arguments, **named)
        intact.extend(map(np.array_equal, arrays, before))
        return picks

    return watched
