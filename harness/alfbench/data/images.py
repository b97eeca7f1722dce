"""Labelled images, and the data sets that divide them by class."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alfbench.errors import InputError, unknown_name
from alfbench.hashing import content_order, digest

Pixels = NDArray[np.uint8]  # [image, height, width, RGB]


@dataclass(frozen=True)
class Images:
    """Images grouped by class and ordered by content."""

    pixels: Pixels
    class_names: tuple[str, ...]
    class_sizes: NDArray[np.int64]

    @cached_property
    def digest(self) -> str:
        return digest(self.pixels, self.class_names, self.class_sizes)

    def first(self, per_class: int) -> "Images":
        """At most `per_class` of each class: the order by content makes it a fair sample."""
        starts = np.repeat(self.class_sizes.cumsum() - self.class_sizes, self.class_sizes)
        kept = np.arange(len(self.pixels)) - starts < per_class
        return Images(self.pixels[kept], self.class_names, self.class_sizes.clip(max=per_class))


@dataclass(frozen=True)
class Dataset:
    """A source of images and its class splits: `train`, `val` and `test`."""

    summary: str
    splits: Mapping[str, Sequence[str]]
    # Gives pixels and each image's class name, from the user's copy or, given None, a download.
    read: Callable[[Path | None], tuple[Pixels, NDArray[np.str_]]]

    def __post_init__(self) -> None:
        refuse_shared_classes(self.splits["train"], [*self.splits["val"], *self.splits["test"]])
        refuse_shared_classes(self.splits["val"], self.splits["test"])

    def classes(self, split: str) -> list[str]:
        """The classes of a split, or of `all` of them."""
        if split == "all":
            return sorted(name for names in self.splits.values() for name in names)
        if split not in self.splits:
            raise InputError(unknown_name("split", split, [*self.splits, "all"]))
        return sorted(self.splits[split])

    def load(self, path: Path | None, *splits: str) -> list[Images]:
        wanted = [self.classes(split) for split in splits]
        if path is not None and not path.exists():
            raise InputError(f"{path}: no such file or folder")
        pixels, names = self.read(path)
        if missing := sorted(set().union(*wanted) - set(names.tolist())):
            raise InputError(f"{path}: holds no image of class {missing[0]!r}")
        return [_select(pixels, names, classes) for classes in wanted]


def standard_splits(name: str) -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_name("splits.toml").read_text("utf-8"))[name]


def _select(pixels: Pixels, names: NDArray[np.str_], classes: list[str]) -> Images:
    rows = np.flatnonzero(np.isin(names, classes))
    pixels, labels = pixels[rows], np.searchsorted(classes, names[rows])
    return Images(pixels[content_order(pixels, labels)], tuple(classes), np.bincount(labels))


def refuse_shared_classes(seen: Iterable[str], unseen: Iterable[str], where: str = "") -> None:
    """A class that was trained or tuned on cannot also be tested on."""
    if shared := sorted({name.lower() for name in seen} & {name.lower() for name in unseen}):
        raise InputError(
            f"class {shared[0]!r} is in both {where or 'splits'}; "
            "classes that are tested on must be new to training and tuning"
        )
