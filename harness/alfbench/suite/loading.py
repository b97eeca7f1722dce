"""From a path, a bundled suite's name or a dictionary, to a suite whose names all exist."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from alfbench.errors import InputError
from alfbench.suite.checks import check_suite
from alfbench.suite.document import Document, read_document
from alfbench.suite.schema import Suite, located

SuiteLike = str | Path | Mapping[str, Any]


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
    check_suite(suite, document)
    return suite, document


def _locate(path: Path) -> Path:
    if path.is_file():
        return path
    bundled = bundled_suites()
    if str(path).lower() in bundled:
        return bundled[str(path).lower()]
    raise InputError(f"{path}: no such suite file (bundled suites: {', '.join(bundled)})")
