"""The pool strategies of scikit-activeml (Herde et al.), by name: `skactiveml:CoreSet`.

They run one episode at a time. Where one repeats a pick, or raises on a pool with too few distinct
rows, random picks fill the budget, as a counted fallback.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from inspect import Parameter, Signature, isabstract, signature
from typing import Any

import numpy as np
import torch
from jaxtyping import Int
from numpy.typing import NDArray
from torch import Tensor

from alfbench import InputError, Pool, traits

Array = NDArray[np.floating]

_MODELS = ("clf", "estimator", "ensemble", "discriminator")  # what `query` calls its model
_SUPPLIED = ("random_state", "missing_label", "classes", "n_classes")
# A base class, and two that wrap a strategy object, which YAML cannot write.
_UNUSABLE = ("ExpectedErrorReduction", "SubSamplingWrapper", "ParallelUtilityEstimationWrapper")


def strategies() -> dict[str, type]:
    """Those for classification by one annotator."""
    try:
        from skactiveml import base, pool
    except ImportError as error:
        raise InputError("this selector needs `pip install scikit-activeml`") from error
    return {
        name: kind
        for name, kind in sorted(vars(pool).items())
        if isinstance(kind, type(base.SingleAnnotatorPoolQueryStrategy))
        and issubclass(kind, base.SingleAnnotatorPoolQueryStrategy)
        and not (isabstract(kind) or name in _UNUSABLE or "reg" in signature(kind.query).parameters)
    }


def strategy(name: str) -> Callable[..., Tensor]:
    """A selector whose parameters are those of the strategy's constructor."""
    known = strategies()
    kind: Any = {key.lower(): value for key, value in known.items()}.get(name.lower())
    if kind is None:
        raise InputError(f"{name!r} is none of scikit-activeml's strategies: {', '.join(known)}")
    from alfbench_baselines.toolbox.sklearn_models import model_for

    declared = signature(kind).parameters
    roles = [role for role in _MODELS if role in signature(kind.query).parameters]

    def query(features: Array, labels: Array, budget: int, ways: int, seed: int, **own: Any) -> Any:
        classes = list(range(ways))
        supplied = {"random_state": seed, "classes": classes, "n_classes": ways}
        built = kind(**{key: supplied[key] for key in supplied if key in declared}, **own)
        models = {role: model_for(kind.__name__, role, classes, seed) for role in roles}
        return built.query(features.astype(float), labels.copy(), batch_size=budget, **models)

    @traits(predictions=bool(roles) and roles != ["discriminator"], read_only=True)
    def select(pool: Pool, budget: int, /, **options: Any) -> Int[Tensor, "episode budget"]:
        return _each_episode(pool, budget, partial(query, **options))

    given = [Parameter(key, Parameter.POSITIONAL_ONLY) for key in ("pool", "budget")]
    own = [parameter for key, parameter in declared.items() if key not in _SUPPLIED]
    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own]
    select.__signature__ = Signature(given + keywords)  # type: ignore[attr-defined]
    select.__doc__ = f"scikit-activeml's {kind.__name__}."
    return select


def _each_episode(pool: Pool, budget: int, query: Callable[..., Any]) -> Tensor:
    known = torch.full(pool.features.shape[:2], torch.nan, dtype=torch.float64)
    known.scatter_(1, pool.labelled.cpu(), pool.labels.cpu().double())
    picks, short = [], []
    for features, labels, rng in zip(
        pool.features.cpu().numpy(), known.numpy(), pool.rng.generators(), strict=True
    ):
        free, seed = np.isnan(labels), int(rng.integers(2**31))
        try:
            with _global_seed(seed):
                chosen = query(features, labels, budget, pool.ways, seed)
        except Exception:
            if len(np.unique(features, axis=0)) >= pool.labelled.shape[1] + budget:
                raise
            chosen = []
        valid = dict.fromkeys(int(position) for position in chosen if free[position])
        spare = dict.fromkeys(rng.permutation(np.flatnonzero(free)).tolist())
        picks.append(list(valid | spare)[:budget])
        short.append(len(valid) < budget)
    pool.note_fallback(pool.fell_back.new_tensor(short))
    return pool.labelled.new_tensor(picks)


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Some strategies do not pass their `random_state` on to the k-means that they run."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002
