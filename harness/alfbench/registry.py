"""Finds data sets, learners, backbones, selectors and bounds by name, through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from alfbench.errors import InputError, unknown_name

Kind = Literal["dataset", "learner", "backbone", "selector", "bound", "selector_library"]
_CLASSES = {"dataset": "Dataset", "learner": "Learner", "backbone": "Backbone"}


@cache
def registered(kind: Kind) -> dict[str, EntryPoint]:
    """What is installed. Nothing is imported until it is loaded."""
    group = f"alfbench.{kind}s".replace("librarys", "libraries")
    entries: dict[str, EntryPoint] = {}
    for entry in entry_points(group=group):
        if (first := entries.setdefault(entry.name.lower(), entry)).value != entry.value:
            rivals = f"{first.value} and {entry.value}"
            raise InputError(
                f"{rivals} are both the {kind} {entry.name!r}; rename or uninstall one"
            )
    return entries


def load(kind: Kind, name: str) -> Any:
    entries = registered(kind)
    if name.lower() not in entries:
        raise InputError(unknown_name(kind, name, entries))
    try:
        item = entries[name.lower()].load()
    except Exception as error:
        raise InputError(f"the {kind} {name!r} is installed but cannot load: {error!r}") from error
    # By name, since those classes are in later layers.
    wanted, classes = _CLASSES.get(kind), [base.__name__ for base in type(item).__mro__]
    if not (wanted in classes if wanted else callable(item)):
        what = f"an instance of alfbench.{wanted}" if wanted else "a function"
        raise InputError(
            f"the {kind} {name!r} must be {what}; {entries[name.lower()].value} is not"
        )
    return item
