"""YAML as plain values, with the line that each came from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from alfbench.errors import InputError

MAX_BYTES = 1 << 18
MAX_VALUES = 20_000  # after aliases are expanded
MAX_DEPTH = 20

Place = tuple[str | int, ...]


@dataclass
class Document:
    name: str
    folder: Path  # relative paths start here
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    values: int = 0

    def error(self, place: Place, message: str) -> InputError:
        known: Place = ()
        for part in _folded(place):  # a single value has no index, though it stands for a list
            known += (part,) if (*known, part) in self.lines else ()
        line = f":{self.lines[known]}" if known else ""
        fields = ".".join(part for part in place if isinstance(part, str))
        return InputError(": ".join(filter(None, [f"{self.name}{line}", fields, message])))

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame any bad input that is found meanwhile on this place in the file."""
        try:
            yield
        except InputError as error:
            raise self.error(place, str(error)) from error

    def path(self, written: str) -> Path:
        return self.folder / Path(written).expanduser()


def _folded(place: Place) -> Place:
    return tuple(part.lower() if isinstance(part, str) else part for part in place)


def read_document(path: Path) -> Document:
    document = Document(str(path), path.parent)
    if path.stat().st_size > MAX_BYTES:
        raise document.error((), f"a suite file is limited to {MAX_BYTES >> 10} KB")
    try:
        tree = YAML().load(path.read_bytes())
    except (YAMLError, RecursionError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        if isinstance(error, DuplicateKeyError):
            problem = str(problem).partition(" with value")[0]
        line = f":{mark.line + 1}" if mark else ""
        raise InputError(
            f"{path}{line}: not valid YAML: {' '.join(str(problem).split())}"
        ) from None
    document.content = _plain(tree, (), document)
    return document


def _plain(node: Any, place: Place, document: Document) -> Any:
    document.values += 1
    if document.values > MAX_VALUES or len(place) > MAX_DEPTH:
        limits = f"{MAX_VALUES:,} values, nested {MAX_DEPTH} deep"
        raise document.error(place[:1], f"a suite is limited to {limits}")
    if not isinstance(node, dict | list):
        return node
    children, positions = {}, node.lc.data or {}  # type: ignore[union-attr]
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        here = (*place, str(key) if isinstance(node, dict) else key)
        # A key that a merge brought in has no position of its own.
        line = positions[key][0] if key in positions else node.lc.line  # type: ignore[union-attr]
        document.lines[_folded(here)] = line + 1
        children[here[-1]] = _plain(child, here, document)
    return children if isinstance(node, dict) else list(children.values())
