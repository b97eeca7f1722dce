"""What a reader is asked for and what it gives back: a split's files, then images in chunks."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alfbench.data.images import Pixels, require_classes
from alfbench.errors import InputError

CHUNK = 512  # images that are held in memory at a time, where the format allows
SPELLINGS = {
    "train": ("train", "training", "meta-train", "base"),
    "val": ("val", "validation", "valid", "meta-val"),
    "test": ("test", "testing", "meta-test", "novel"),
}


@dataclass(frozen=True)
class Split:
    name: str
    classes: list[str]  # sorted; none for regression
    side: int

    def require_exactly(self, names: Iterable[str], file: Path) -> None:
        """A file that stands for this split must hold its classes and no others."""
        present = set(names)
        if foreign := sorted(present - set(self.classes)):
            raise InputError(
                f"{file}: holds class {foreign[0]!r}, which is not among the {self.name} classes "
                "of the standard split"
            )
        require_classes(self.classes, present, file)


@dataclass(frozen=True)
class Chunk:
    pixels: Pixels
    names: NDArray[np.str_]  # each image's class
    targets: NDArray[np.float32] | None = None
    files: Sequence[str] = ()  # each image's own file, where it has one


@dataclass(frozen=True)
class Found:
    """A split on disk. Nothing is decoded until `chunks` is called."""

    files: Sequence[str | Path]  # all that its images depend on
    chunks: Callable[[], Iterator[Chunk]]


def batches(count: int) -> list[slice]:
    return [slice(start, start + CHUNK) for start in range(0, count, CHUNK)]


def of_classes(pixels: Pixels, names: NDArray[np.str_], split: Split) -> Iterator[Chunk]:
    """The split's share of images that are already in memory."""
    rows = np.flatnonzero(np.isin(names, split.classes))
    for batch in batches(len(rows)):
        yield Chunk(pixels[rows[batch]], names[rows[batch]])


def locate(folder: Path, *names: str) -> Path | None:
    """The first of `names` that is in `folder`, or else in a folder directly below it."""
    for places in ([folder], subfolders(folder)):
        for name in names:
            found = [place / name for place in places if (place / name).exists()]
            if len(found) > 1:
                raise InputError(f"{folder}: holds both {found[0]} and {found[1]}; name one copy")
            if found:
                return found[0]
    return None


def subfolders(folder: Path) -> list[Path]:
    """Without hidden ones, or such as lost+found that may not be entered."""
    return sorted(path for path in folder.glob("[!.]*/") if os.access(path, os.X_OK))
