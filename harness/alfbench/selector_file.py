"""A user's selector: a Python file with a function `select`, in either of two forms."""

import sys
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

from alfbench.errors import InputError, SelectorError, describe
from alfbench.hashing import digest
from alfbench.picks import fault_in_picks
from alfbench.pool import Pool
from alfbench.selector_traits import traits
from alfbench.tensors import take

# What the one-episode form may ask for by name, beside its three arguments.
_EXTRAS = ("labelled_features", "labels", "probabilities")


def load_selector_file(path: Path) -> tuple[Callable[..., Any], str]:
    """The selector in batched form, and a hash of the file and of the neighbours it imports."""
    module, sources = _execute(path)
    select = getattr(module, "select", None)
    if not callable(select):
        raise InputError(f"{path} defines no function named `select`")
    required = [
        name
        for name, parameter in signature(select).parameters.items()
        if parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        and name not in _EXTRAS
        and (parameter.default is Parameter.empty or name in ("budget", "rng"))
    ]
    if len(required) not in (2, 3):
        raise InputError(f"{path}: write `select(features, budget, rng)` or `select(pool, budget)`")
    return (select if len(required) == 2 else _batched(select, required)), digest(*sources)


def _execute(path: Path) -> tuple[ModuleType, list[Path]]:
    module = ModuleType(f"alfbench_selector_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    before, folder = set(sys.modules), path.resolve().parent
    try:
        with patch.multiple(sys, path=[*sys.path, str(folder)], dont_write_bytecode=True):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {describe(error)}") from error
    finally:
        # Forget its neighbours, or a second load would run their old code under a new hash.
        neighbours = [name for name in set(sys.modules) - before if _is_in(name, folder)]
        sources = sorted(Path(str(sys.modules.pop(name).__file__)) for name in neighbours)
    return module, [path, *sources]


def _is_in(module: str, folder: Path) -> bool:
    file = vars(sys.modules[module]).get("__file__")
    top = folder / module.partition(".")[0]
    return file is not None and (Path(file) == top.with_suffix(".py") or top in Path(file).parents)


def _batched(select: Callable[..., Any], required: list[str]) -> Callable[..., Any]:
    """Call a one-episode function on each episode's unlabelled examples."""
    declared = signature(select).parameters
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
            keywords = {name: values[row] for name, values in given.items()} | parameters
            try:
                chosen = np.asarray(select(features[row], budget, rng, **keywords))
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
    return each_episode
