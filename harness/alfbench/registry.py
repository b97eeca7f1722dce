"""Finds data sets, learners, backbones, selectors and bounds by name, through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from alfbench.errors import InputError, unknown_name

Kind = Literal["dataset", "learner", "backbone", "selector", "bound", "selector_library"]


@cache
def registered(kind: Kind) -> dict[str, EntryPoint]:
    """What is installed. Nothing is imported until it is loaded."""
    group = f"alfbench.{kind}s".replace("librarys", "libraries")
    return {entry.name.lower(): entry for entry in entry_points(group=group)}


def load(kind: Kind, name: str) -> Any:
    entries = registered(kind)
    if name.lower() not in entries:
        raise InputError(unknown_name(kind, name, entries))
    try:
        return entries[name.lower()].load()
    except Exception as error:
        raise InputError(f"the {kind} {name!r} is installed but cannot load: {error!r}") from error
