"""The errors that reach a user as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from traceback import extract_tb


class InputError(ValueError):
    """Something that the user supplied cannot be used. The command exits with status 2."""


class NotApplicable(Exception):
    """A combination that has no meaning. The plan lists it, with this reason."""


class SelectorError(RuntimeError):
    """A selector broke its contract. Its cell fails and the others go on."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(cause)
        self.row = row  # which episode of the batch, where that is known


def describe(error: BaseException) -> str:
    """An error in a user's code, on one line, with the place in that code where it arose."""
    frames = extract_tb(error.__traceback__)
    theirs = [f for f in frames if not Path(f.filename).is_relative_to(Path(__file__).parent)]
    last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1:]
    where = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in last)
    return f"{type(error).__name__}: {' '.join(str(error).split())}{where}"


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """The message for a misspelt name, with the nearest valid one."""
    names = sorted(valid)
    if not names:
        return f"unknown {kind} {name!r}; none is accepted here"
    if nearest := get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(names)}"
