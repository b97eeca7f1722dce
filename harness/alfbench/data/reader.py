"""From a path, an import or a download to decoded images, doing each slow step once."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.text import Text

from alfbench.data import archives
from alfbench.data.decoded import read_decoded, write_decoded
from alfbench.data.download import Download
from alfbench.data.folders import is_picture
from alfbench.data.images import Dataset, Images, require_classes
from alfbench.data.imports import imported
from alfbench.data.parts import Chunk, Found, Split, batches, subfolders
from alfbench.errors import InputError
from alfbench.files import home
from alfbench.hashing import digest


@dataclass(frozen=True, kw_only=True)
class Reader(ABC):
    """Knows the forms that one data set takes on disk."""

    downloads: tuple[Download, ...] = ()
    checksums: Mapping[str, str] = field(default_factory=dict)  # of other files, by their names
    per_class: tuple[int, int] | None = None  # the fewest and most images in an official class

    @abstractmethod
    def find(self, folder: Path, split: Split) -> Found: ...

    def load(self, dataset: Dataset, path: Path | None, *splits: str) -> list[Images]:
        with Copy(dataset, self, path) as copy:
            return [copy.images(split) for split in splits]


class Copy(ExitStack):
    """One copy of a data set. Archives are unpacked only if needed, and cleared up on exit."""

    def __init__(self, dataset: Dataset, reader: Reader, path: Path | None) -> None:
        super().__init__()
        record = None if path else imported(dataset.name)
        self.path = record.path if record else path  # None for a download
        self._dataset, self._reader = dataset, reader
        self._unpacked: Path | None = None

    def __exit__(self, *details: Any) -> None:
        super().__exit__(*details)
        if isinstance(error := details[1], InputError):
            error.args = (self.as_given(str(error)),)

    def as_given(self, text: str) -> str:
        """Names the archive, in place of a folder that is about to vanish."""
        origin = self.path or self._dataset.name
        return text.replace(str(self._unpacked), str(origin)) if self._unpacked else text

    def images(self, split: str) -> Images:
        if split == "all":
            return self._joined()
        if self.path is None or not self.path.exists():
            stamp = None  # a download cannot change, and an import outlives its source
        else:
            files = self.files(split)
            stamp = digest(self._dataset.classes(split), _states(files), *_places(files, self.path))
        file = self._decoded(split)
        return read_decoded(file, stamp) or write_decoded(file, stamp or "", self.chunks(split))

    def files(self, split: str) -> Sequence[str | Path]:
        """What the split is read from."""
        return self._archives() or self._find(split).files

    def chunks(self, split: str) -> Iterator[Chunk]:
        """The split's images, read afresh."""
        found, present, count = self._find(split), set(), 0
        with Console(stderr=True).status("") as status:
            for chunk in found.chunks():
                present.update(chunk.names.tolist())
                count += len(chunk.names)
                status.update(Text(f"reading {self._dataset.name}: {count:,} {split} images"))
                yield chunk
        require_classes(self._dataset.classes(split), present, self.path)
        if not count:
            raise InputError(f"{self.path}: holds too few objects to give the {split} split any")

    def _find(self, split: str) -> Found:
        wanted = Split(split, self._dataset.classes(split), self._dataset.side)
        return self._reader.find(self._folder(split), wanted)

    def _folder(self, split: str) -> Path:
        if self.path is None:
            for download in self._reader.downloads:
                if download.split in (None, split):
                    download.fetch()
        elif not self.path.exists():
            name = self._dataset.name
            raise InputError(f"{self.path}: {name} was imported from here, and it is gone")
        if self._unpacked is None and (packed := self._archives()):
            home().mkdir(parents=True, exist_ok=True)  # /tmp may be too small, or in memory
            scratch = TemporaryDirectory(prefix=".unpacked-", dir=home())
            self._unpacked = Path(self.enter_context(scratch))
            for archive in packed:
                archives.unpack(archive, self._unpacked)
        return self._unpacked or self.path or home() / "data"

    def _archives(self) -> list[Path]:
        official = [d for d in self._reader.downloads if d.target.suffix in archives.SUFFIXES]
        if self.path is None:
            return [download.fetch() for download in official]
        if self.path.is_file():
            return [self.path]
        if subfolders(self.path):
            return []
        return [self.path / d.name for d in official if (self.path / d.name).is_file()]

    def _joined(self) -> Images:
        parts = [self.images(split) for split in self._dataset.filled_splits]
        file, stamp = self._decoded("all"), digest([part.digest for part in parts])
        chunks = (chunk for part in parts for chunk in _as_chunks(part))
        return read_decoded(file, stamp) or write_decoded(file, stamp, chunks)

    def _decoded(self, split: str) -> Path:
        name, origin = self._dataset.name, self.path and str(self.path.resolve())
        key = digest(name, self._dataset.side, origin)[:16]
        return home() / "data" / "decoded" / f"{quote(name, safe='')[:40]}-{split}-{key}.images"


def _states(files: Sequence[str | Path]) -> NDArray[np.int64]:
    """Writing, replacing or renaming a file changes its ctime, which no copying tool can keep."""
    states = ((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files))
    return np.fromiter(states, (np.int64, 3))


def _places(files: Sequence[str | Path], root: Path) -> list[tuple[str, int]]:
    """Where the pictures lie. Moving a folder or a link relabels them, and changes no ctime."""
    folders = groupby(filter(is_picture, map(str, files)), os.path.dirname)
    return [(os.path.relpath(folder, root), len(list(pictures))) for folder, pictures in folders]


def _as_chunks(images: Images) -> Iterator[Chunk]:
    names = np.repeat(images.class_names, images.class_sizes)
    for batch in batches(len(names)):
        targets = None if images.targets is None else images.targets[batch]
        yield Chunk(images.pixels[batch], names[batch], targets)
