"""From a path, a bundled suite's name or a dictionary, to a suite whose names all exist."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from alfbench.data.finding import dataset_names
from alfbench.errors import InputError, unknown_name
from alfbench.registry import registered
from alfbench.suite.document import Document, read_document
from alfbench.suite.schema import Suite, located

SuiteLike = str | Path | Mapping[str, Any]

_FILE_HINTS = {
    "dataset": "a features file is listed as `{name: mine, features: mine.npz}`",
    "selector": "the name of a selector file ends in .py",
}


def bundled_suites() -> dict[str, Path]:
    # An editable install holds only a copy made at install time, so a checkout's own comes first.
    checkout = Path(__file__).parents[3]
    is_checkout = (checkout / "harness" / "alfbench").is_dir()
    folder = checkout / "suites" if is_checkout else files("alfbench_suites")
    paths = [Path(str(entry)) for entry in folder.iterdir()]
    return {path.stem: path for path in sorted(paths) if path.suffix == ".yaml"}


def load_suite(source: SuiteLike) -> tuple[Suite, Document]:
    if isinstance(source, Mapping):
        document = Document("suite", Path(), dict(source))
    else:
        document = read_document(_locate(Path(source).expanduser()))
    if document.content is None:
        raise document.error((), "the file is empty")
    try:
        suite = Suite.model_validate(document.content)
    except ValidationError as error:
        raise located(error, document) from None
    suite.name = suite.name or Path(document.name).stem
    _check_names(suite, document)
    return suite, document


def is_file_name(selector: str) -> bool:
    return selector.lower().endswith(".py")


def _locate(path: Path) -> Path:
    if path.is_file():
        return path
    bundled = bundled_suites()
    if str(path).lower() in bundled:
        return bundled[str(path).lower()]
    raise InputError(f"{path}: no such suite file (bundled suites: {', '.join(bundled)})")


def _check_names(suite: Suite, document: Document) -> None:
    """Done before anything heavy is imported, so that a misspelling is reported at once."""
    datasets = [None if entry.features or entry.path else entry.source for entry in suite.datasets]
    selectors = [None if is_file_name(c.name) or ":" in c.name else c.name for c in suite.selectors]
    for kind, names, valid in (
        ("dataset", datasets, dataset_names()),
        ("learner", [choice.name for choice in suite.learners], registered("learner")),
        ("selector", selectors, registered("selector") | registered("bound")),
    ):
        for index, name in enumerate(names):
            if name is not None and name.lower() not in valid:
                hint = _FILE_HINTS.get(kind, "") if "." in name or "/" in name else ""
                raise document.error((f"{kind}s", index), hint or unknown_name(kind, name, valid))
