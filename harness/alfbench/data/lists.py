"""Images listed in `train.csv`, `val.csv` and `test.csv`, and kept in a folder `images`."""

import csv
from io import StringIO
from pathlib import Path

from alfbench.data.folders import image_tree, plain
from alfbench.data.parts import SPELLINGS, subfolders
from alfbench.errors import InputError

_FILE_COLUMNS = ("filename", "image_name")
_CLASS_COLUMNS = ("label", "class", "class_name")


def find_lists(folder: Path) -> dict[str, Path]:
    """Each split's list. Lists count only beside a filled `images`, or in a `split` beside it."""
    for home in (folder, *subfolders(folder)):
        places = (home / "split", home) if (home / "images").is_dir() else ()
        tables = {path.name.lower(): path for place in places for path in place.glob("*.[cC]??")}
        lists = {
            split: tables[f"{spelling}.csv"]
            for split, spellings in SPELLINGS.items()
            for spelling in reversed(spellings)
            if f"{spelling}.csv" in tables
        }
        # A common script moves the images into class folders, and leaves the lists behind.
        if lists and any((home / "images").glob("[!.]*")):
            return lists
    return {}


def listed_images(table: Path) -> dict[str, list[str]]:
    """The files of each class. They lie in `images` itself, or in their class's folder there."""
    beside = table.with_name("images")
    images = beside if beside.exists() else table.parent.with_name("images")
    start = len(str(images)) + 1
    paths = [path for files in image_tree(images).values() for path in files]
    exact = {path[start:].replace("\\", "/"): path for path in paths}
    present = {plain(name): path for name, path in exact.items()} | exact
    by_class: dict[str, list[str]] = {}
    listed: dict[str, int] = {}
    for line, file, label in _rows(table):
        spellings = (file, plain(file), plain(f"{label}/{file}"))
        if not (path := next(filter(None, map(present.get, spellings)), None)):
            raise InputError(f"{table}:{line}: {images} holds no image {file!r}")
        if listed.setdefault(path, line) != line:
            raise InputError(f"{table}:{line}: {file!r} is already listed on line {listed[path]}")
        by_class.setdefault(label, []).append(path)
    return by_class


def _rows(table: Path) -> list[tuple[int, str, str]]:
    try:
        text = table.read_text("utf-8-sig")
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{table}: not a CSV file in UTF-8 ({error})") from error
    header = [plain(name) for name in rows[0][1]] if rows else []
    columns = [
        [position for position, name in enumerate(header) if name in names]
        for names in (_FILE_COLUMNS, _CLASS_COLUMNS)
    ]
    if [len(positions) for positions in columns] != [1, 1]:
        found = ",".join(header)[:80]
        raise InputError(f"{table}: its header must be `filename,label`, not {found!r}")
    [[file_at], [label_at]] = columns
    entries = []
    for line, row in rows[1:]:
        if len(row) <= max(file_at, label_at) or not row[label_at].strip():
            raise InputError(f"{table}:{line}: needs both a file name and a label")
        entries.append((line, row[file_at].strip(), plain(row[label_at])))
    return entries
