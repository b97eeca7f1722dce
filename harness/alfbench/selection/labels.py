"""The labels so far: a CSV file as a person or a spreadsheet saves it, or a mapping."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd

from alfbench.data.folders import plain
from alfbench.errors import InputError
from alfbench.selection.collection import Collection
from alfbench_reports.escaping import from_spreadsheet

NAME_COLUMNS = ("filename", "file", "image", "path", "name", "row")
LABEL_COLUMNS = ("label", "class")
MAX_BYTES = 1 << 26

Entry = tuple[str, str, str]  # where it stands, the example's name, and its label


def read_labels(labels: str | Path | Mapping[Any, Any] | None) -> list[Entry]:
    if isinstance(labels, str | Path):
        return _read_table(Path(labels).expanduser())
    given = {} if labels is None else labels
    return [
        ("labels", str(key), "" if pd.isna(value) is True else str(value))
        for key, value in given.items()
    ]


def match_labels(entries: Iterable[Entry], collection: Collection) -> dict[str, str]:
    """Each labelled example's label, under one spelling for each class. Blank ones are left out."""
    spellings = defaultdict(list)
    for name in collection.contents:
        spellings[_folded(name)].append(name)
    classes: dict[str, str] = {}
    known: dict[str, tuple[str, str, str]] = {}
    for place, written, label in entries:
        if not (label := " ".join(label.split())):
            continue
        label = classes.setdefault(plain(label).rstrip("."), label)
        relative = os.path.relpath(written, collection.root) if collection.root and written else ""
        number = written.strip().removesuffix(".0") if collection.numbered else ""
        forms = (spellings.get(_folded(form)) for form in (written, relative, number))
        names = [written] if written in collection.contents else next(filter(None, forms), [])
        if not names:
            raise InputError(f"{place}: {written!r} is not among the readable examples")
        if len(names) > 1:
            raise InputError(f"{place}: {written!r} could be {names[0]!r} or {names[1]!r}")
        content = collection.contents[names[0]]
        before, name, other = known.setdefault(content, (place, names[0], label))
        if other != label:
            twin = "it" if name == names[0] else f"its copy {name!r}"
            raise InputError(
                f"{place}: {written!r} is {label!r}, but {twin} is {other!r} at {before}"
            )
    return {name: label for _, name, label in known.values()}


def _folded(name: str) -> str:
    return plain(name).replace("\\", "/").removeprefix("./")


def _read_table(path: Path) -> list[Entry]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: no such labels file, of at most {MAX_BYTES >> 20} MB")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: save it as CSV in UTF-8 ({error})") from error
    for delimiter in ",;\t":
        reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = ((f"{path}:{reader.line_num}", row) for row in reader if "".join(row).strip())
        columns = None
        try:
            for place, header in rows:  # a title may stand above it
                if columns := _columns(place, header):
                    return [
                        _entry(at, row, columns, len(header)) for at, row in rows if row != header
                    ]
        except csv.Error as error:
            if columns:  # or else this is merely the wrong delimiter
                raise InputError(
                    f"{path}:{reader.line_num}: {error}; is a quote left open?"
                ) from None
    raise InputError(f"{path}: needs the header `filename,label`, or `row,label` for features")


def _columns(place: str, row: list[str]) -> list[int] | None:
    header = [plain(cell) for cell in row]
    found = [
        next(filter(header.__contains__, names), None) for names in (NAME_COLUMNS, LABEL_COLUMNS)
    ]
    if None in found:
        return None
    if twice := [name for name in found if name and header.count(name) > 1]:
        raise InputError(f"{place}: two columns are named {twice[0]!r}")
    return [header.index(name) for name in found if name]


def _entry(place: str, row: list[str], columns: list[int], width: int) -> Entry:
    if "".join(row[width:]).strip():
        raise InputError(
            f"{place}: has more cells than the header; quote a cell that holds a comma"
        )
    name, label = (from_spreadsheet((row + [""] * width)[at]) for at in columns)
    if "\n" in name.strip() + label.strip():
        raise InputError(f"{place}: a cell runs over several lines; is a quote left open?")
    return place, name, label
