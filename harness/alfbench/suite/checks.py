"""Mistakes in a suite that show without loading anything, and so are reported at once."""

from collections.abc import Collection, Iterator, Sequence

from alfbench.data.finding import dataset_names
from alfbench.errors import unknown_name
from alfbench.registry import registered
from alfbench.suite.document import Document, Place
from alfbench.suite.schema import Choice, Suite

MAX_CELLS = 20_000

_FILE_HINTS = {
    "dataset": "a features file is listed as `{name: mine, features: mine.npz}`",
    "selector": "the name of a selector file ends in .py",
}


def check_suite(suite: Suite, document: Document) -> None:
    refuse_large_grid(suite, document, len(suite.selectors))
    datasets, methods = dataset_names(), registered("selector") | registered("bound")
    for index, entry in enumerate(suite.datasets):
        if not (entry.features or entry.path):
            _require("dataset", entry.source, datasets, document, ("datasets", index))
    for place, choice in _choices(suite, "learners"):
        _require("learner", choice.name, registered("learner"), document, place)
    for place, choice in _choices(suite, "selectors"):
        if not (is_file_name(choice.name) or ":" in choice.name):
            _require("selector", choice.name, methods, document, place)
    refuse_repeats(document, ("datasets",), [entry.label for entry in suite.datasets])
    refuse_repeats(document, ("shots",), suite.shots)
    refuse_repeats(document, ("stratification",), suite.stratification)


def is_file_name(selector: str) -> bool:
    return selector.lower().endswith(".py")


def refuse_large_grid(suite: Suite, document: Document, methods: int) -> None:
    learners = sum(len(entry.learners or suite.learners) for entry in suite.datasets)
    if (size := learners * len(suite.shots) * len(suite.stratification) * methods) > MAX_CELLS:
        raise document.error((), f"its grid has {size:,} cells; the limit is {MAX_CELLS:,}")


def refuse_repeats(document: Document, place: Place, labels: Sequence[str | int]) -> None:
    first: dict[str | int, int] = {}
    for index, label in enumerate(labels):
        if first.setdefault(label, index) < index:
            hint = "; give each a `name`" if place[-1] in ("datasets", "learners") else ""
            raise document.error((*place, index), f"{label!r} is listed twice{hint}")


def _choices(suite: Suite, axis: str) -> Iterator[tuple[Place, Choice]]:
    """The suite's own, then those of each data set."""
    entries = [(("datasets", index), entry) for index, entry in enumerate(suite.datasets)]
    for within, section in [((), suite), *entries]:
        for index, choice in enumerate(getattr(section, axis) or []):
            yield (*within, axis, index), choice


def _require(
    kind: str, name: str, valid: Collection[str], document: Document, place: Place
) -> None:
    if name.lower() not in valid:
        hint = _FILE_HINTS.get(kind, "") if "." in name or "/" in name else ""
        raise document.error(place, hint or unknown_name(kind, name, valid))
