"""Labelled images, and the data sets that divide them by class."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from alfbench.errors import InputError, describe, unknown_name
from alfbench.hashing import content_order, digest

Pixels = NDArray[np.uint8]  # [image, side, side, channel]: RGB, or grey in some regression sets
Read = Callable[[Path | None], tuple[Pixels, NDArray[np.str_]]]
REGRESSION_SPLITS = dict.fromkeys(("train", "val", "intra", "test"), ())


@dataclass(frozen=True)
class Images:
    """Images grouped by class and ordered by content. For regression, a class is one object."""

    pixels: Pixels
    class_names: tuple[str, ...]
    class_sizes: NDArray[np.int64]
    targets: NDArray[np.float32] | None = None  # [image, 2] pixels, or [image, 1] degrees

    @cached_property
    def digest(self) -> str:
        targets = [] if self.targets is None else [self.targets]
        return digest(self.pixels, self.class_names, self.class_sizes, *targets)

    def first(self, per_class: int) -> "Images":
        """At most `per_class` of each class: the order by content makes it a fair sample."""
        starts = np.repeat(self.class_sizes.cumsum() - self.class_sizes, self.class_sizes)
        kept = np.arange(len(self.pixels)) - starts < per_class
        if kept.all():
            return self
        sizes = self.class_sizes.clip(max=per_class)
        targets = None if self.targets is None else self.targets[kept]
        return Images(self.pixels[kept], self.class_names, sizes, targets)


class Loader(Protocol):
    """What `Reader` is to a data set."""

    def load(self, dataset: "Dataset", path: Path | None, *splits: str) -> list[Images]: ...


@dataclass(frozen=True)
class Dataset:
    """A source of images and its class splits: `train`, `val`, `test`, and for regression `intra`.

    A regression set lists no classes, as only its files say which objects there are.
    """

    summary: str
    splits: Mapping[str, Sequence[str]]
    # A plain function gives all pixels and each image's class name, and is not cached.
    read: Loader | Read
    _: KW_ONLY
    name: str = ""
    side: int = 32
    metric: Literal["pixels", "degrees"] | None = None  # of the error, for regression

    def __post_init__(self) -> None:
        for one, other in combinations(self.splits, 2):
            refuse_shared_classes(self.splits[one], self.splits[other], f"{one} and {other}")

    def classes(self, split: str) -> list[str]:
        """The classes of a split, or of `all` of them."""
        if split == "all":
            return sorted(name for names in self.splits.values() for name in names)
        if split not in self.splits:
            raise InputError(unknown_name("split", split, [*self.splits, "all"]))
        return sorted(self.splits[split])

    @property
    def filled_splits(self) -> list[str]:
        """A user's own set may lack a split."""
        return [split for split, classes in self.splits.items() if classes or self.metric]

    def require(self, path: Path | None, *splits: str) -> None:
        """Refuse a request that is wrong before any file is read."""
        for split in splits:
            if not self.classes(split) and not self.metric:
                filled = ", ".join([*self.filled_splits, "all"])
                raise InputError(f"{self.name} has no {split} classes; its splits are {filled}")
        if path is not None and not path.exists():
            raise InputError(f"{path}: no such file or folder")

    def load(self, path: Path | None, *splits: str) -> list[Images]:
        """From the user's copy or, given None, from the imported copy or else a download."""
        self.require(path, *splits)
        if not callable(self.read):
            return self.read.load(self, path, *splits)
        pixels, names = self._called(self.read, path)
        require_classes((c for split in splits for c in self.classes(split)), names.tolist(), path)
        return [_select(pixels, names, self.classes(split)) for split in splits]

    def _called(self, read: Read, path: Path | None) -> tuple[Pixels, NDArray[np.str_]]:
        try:
            pixels, names = map(np.asarray, read(path))
        except InputError:
            raise
        except Exception as error:
            origin = f"from {path}" if path else "without a `path`"
            raise InputError(f"{self.name} cannot be read {origin}: {describe(error)}") from error
        shapes = [(*names.shape, self.side, self.side, channels) for channels in (3, 1)]
        if pixels.dtype != np.uint8 or pixels.shape not in shapes:
            found = f"{pixels.dtype} of shape {pixels.shape}"
            raise InputError(
                f"{self.name}: its images must be uint8 of shape {shapes[0]}, not {found}"
            )
        return np.asarray(pixels, np.uint8), names.astype(str)


def standard_splits(name: str) -> dict[str, list[str]]:
    return _split_tables()[name]


@cache
def _split_tables() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_name("splits.toml").read_text("utf-8"))


def _select(pixels: Pixels, names: NDArray[np.str_], classes: list[str]) -> Images:
    rows = np.flatnonzero(np.isin(names, classes))
    pixels, labels = pixels[rows], np.searchsorted(classes, names[rows])
    return Images(pixels[content_order(pixels, labels)], tuple(classes), np.bincount(labels))


def require_classes(wanted: Iterable[str], present: Iterable[str], where: Path | None) -> None:
    if missing := sorted(set(wanted) - set(present)):
        raise InputError(f"{where}: holds no image of class {missing[0]!r}")


def refuse_shared_classes(seen: Iterable[str], unseen: Iterable[str], where: str = "") -> None:
    """A class that was trained or tuned on cannot also be tested on."""
    if shared := sorted({name.lower() for name in seen} & {name.lower() for name in unseen}):
        raise InputError(
            f"class {shared[0]!r} is in both {where or 'splits'}; "
            "classes that are tested on must be new to training and tuning"
        )
