"""A user's selector: a Python file with a function `select`, in either of two forms."""

from collections.abc import Callable
from inspect import BoundArguments, Parameter, Signature, signature
from pathlib import Path
from typing import Any

import numpy as np

from alfbench.errors import InputError, SelectorError, describe
from alfbench.picks import fault_in_picks
from alfbench.pool import Pool
from alfbench.selector_traits import traits
from alfbench.tensors import take
from alfbench.user_code import execute
from alfbench.watchdog import watchdog

# What the one-episode form may ask for by name, beside features, budget and rng.
_EXTRAS = ("labelled_features", "labels", "probabilities")


def load_selector_file(path: Path) -> tuple[Callable[..., Any], str]:
    """The selector in batched form, and a hash of its code."""
    module, code = execute(path)
    select = getattr(module, "select", None)
    if not callable(select):
        raise InputError(f"{path} defines no function named `select`")
    return batched_form(select, str(path)), code


def batched_form(select: Callable[..., Any], origin: str) -> Callable[..., Any]:
    """A function of either form as `select(pool, budget)`. `origin` names it in messages."""
    required = [
        name
        for name, parameter in signature(select).parameters.items()
        if name in ("budget", "rng") or (_is_required(parameter) and name not in _EXTRAS)
    ]
    if len(required) not in (2, 3):
        forms = "`select(features, budget, rng)` or `select(pool, budget)`"
        raise InputError(f"{origin}: write {forms}")
    if required[0] == "pool" and len(required) == 2:
        return select
    if hasattr(select, "traits"):
        raise InputError(
            f"{origin}: `traits` goes only on the batched form, `select(pool, budget)`"
        )
    return _batched(select, required)


def _is_required(parameter: Parameter) -> bool:
    positional = parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    return positional and parameter.default is Parameter.empty


def _batched(select: Callable[..., Any], required: list[str]) -> Callable[..., Any]:
    """Call a one-episode function on each episode's unlabelled examples."""
    expected = signature(select)
    declared = expected.parameters
    extras = [name for name in _EXTRAS if name in declared]

    @traits(predictions="probabilities" in extras, read_only=True)
    def each_episode(pool: Pool, budget: int, /, **parameters: Any) -> Any:
        unlabelled = pool.unlabelled()
        available = {
            "labelled_features": lambda: take(pool.features, pool.labelled),
            "labels": pool.labels.clone,
            "probabilities": lambda: take(pool.probabilities, unlabelled),
        }
        given = {name: available[name]().cpu().numpy() for name in extras}
        features, positions = take(pool.features, unlabelled).cpu().numpy(), unlabelled.cpu()
        picks = []
        for row, rng in enumerate(pool.rng.generators()):
            named = dict(zip(required, (features[row], budget, rng), strict=False))
            named |= {name: values[row] for name, values in given.items()} | parameters
            call = BoundArguments(expected, named)
            watchdog.reach(row)
            try:
                chosen = np.asarray(select(*call.args, **call.kwargs))
            except (Exception, SystemExit) as error:
                raise SelectorError(describe(error), row) from error
            if fault := fault_in_picks(chosen, budget, len(features[row])):
                raise SelectorError(fault, row)
            picks.append(positions[row].numpy()[chosen])
        return np.stack(picks)

    own = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name, parameter in declared.items()
        if name not in (*required, *extras)
        and parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    ]
    each_episode.__signature__ = Signature(own)  # type: ignore[attr-defined]
    each_episode.__wrapped__ = select  # type: ignore[attr-defined]
    return each_episode
