"""Remembers which copy of a data set `alfbench data import` was given."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from alfbench.data.images import Dataset
from alfbench.errors import InputError, unknown_name
from alfbench.files import home, replacing

FORMAT = 1


@dataclass(frozen=True)
class Imported:
    path: Path
    splits: dict[str, list[str]]  # a user's own set has no other record of them


def imported_names() -> list[str]:
    return sorted(path.stem for path in _folder().glob("[!.]*.json"))


def imported(name: str) -> Imported | None:
    if name not in imported_names():
        return None
    file = _folder() / f"{name}.json"
    try:
        record = json.loads(file.read_bytes())
        if record["format"] == FORMAT:
            return Imported(Path(record["path"]), record["splits"])
        cause = "written by a later alfbench"
    except (ValueError, KeyError, TypeError):
        cause = "damaged"
    raise InputError(f"{file}: {cause}; import {name} again")


def import_copy(dataset: Dataset, path: Path, *splits: str) -> None:
    """Decode the splits and, if that succeeds, make `path` the data set's default."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", dataset.name):
        raise InputError(f"{dataset.name!r}: a name takes up to 100 letters, digits and . _ + -")
    if callable(dataset.read):
        raise InputError(f"{dataset.name} is read by a plain function, which cannot be imported")
    dataset.load(path, *splits)
    classes = {split: dataset.classes(split) for split in dataset.splits}
    with replacing(_folder() / f"{dataset.name}.json") as file:
        file.write_text(
            json.dumps({"format": FORMAT, "path": str(path.resolve()), "splits": classes})
        )


def forget(name: str) -> None:
    if name not in imported_names():
        raise InputError(unknown_name("imported data set", name, imported_names()))
    (_folder() / f"{name}.json").unlink()


def _folder() -> Path:
    return home() / "data" / "imported"
