"""The errors that reach a user as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user supplied cannot be used. The command exits with status 2."""


class SelectorError(RuntimeError):
    """A selector broke its contract. Its cell fails and the others go on."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """The message for a misspelt name, with the nearest valid one."""
    names = sorted(valid)
    if not names:
        return f"unknown {kind} {name!r}; none is accepted here"
    if nearest := get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(names)}"
