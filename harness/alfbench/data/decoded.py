"""Decoded images on disk, which are mapped into memory and not read.

A split is one file, so that replacing it is atomic: raw pixels, followed by an `.npz` that
describes them. A zip is read from its end, so what stands before it does no harm.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from alfbench.data.images import Images, Pixels
from alfbench.data.parts import Chunk, batches
from alfbench.files import replacing
from alfbench.hashing import content_order

FORMAT = 1  # raise it when the layout changes, or when any reader would give other pixels


def read_decoded(path: Path, stamp: str | None) -> Images | None:
    """The images, if they are whole and came from the source that `stamp` describes (None: any)."""
    try:
        images, made_from = _read(path)
    except (FileNotFoundError, BadZipFile, KeyError, ValueError):
        return None
    return images if stamp in (None, made_from) else None


def _read(path: Path) -> tuple[Images, str]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as index:
        pixels = _mapped(file, tuple(index["shape"]))
        start = ZipFile(file).infolist()[0].header_offset
        if index["format"] != FORMAT or start != pixels.size:
            raise ValueError(f"{path}: of another format, or damaged")
        images = Images(
            pixels, tuple(index["names"].tolist()), index["sizes"], index.get("targets")
        )
        vars(images)["digest"] = index["digest"].item()
        return images, index["stamp"].item()


def write_decoded(path: Path, stamp: str, chunks: Iterable[Chunk]) -> Images:
    """Spool the chunks to disk as they come, then copy them out by class and content."""
    with (
        replacing(path) as temporary,
        TemporaryFile(dir=path.parent) as spool,
        temporary.open("w+b") as file,
    ):
        names, targets = [], []
        for chunk in chunks:
            spool.write(chunk.pixels.tobytes())
            names += chunk.names.tolist()
            targets += [] if chunk.targets is None else [chunk.targets]
        shape = (len(names), *chunk.pixels.shape[1:])
        classes, labels, sizes = np.unique(names, return_inverse=True, return_counts=True)
        unsorted = _mapped(spool, shape)
        order = content_order(unsorted, labels)
        for batch in batches(len(order)):
            file.write(unsorted[order[batch]].data)
        del unsorted

        index: dict[str, Any] = {"format": FORMAT, "stamp": stamp, "shape": shape}
        if targets:
            index["targets"] = np.concatenate(targets).astype(np.float32)[order]
        images = Images(_mapped(file, shape), tuple(classes.tolist()), sizes, index.get("targets"))
        np.savez(file, names=classes, sizes=sizes, digest=images.digest, **index)
        del images  # Windows cannot rename a file that is mapped
    return _read(path)[0]


def _mapped(file: IO[bytes], shape: tuple[int, ...]) -> Pixels:
    file.flush()
    try:  # copy-on-write, since torch warns of arrays that it may not write to
        return np.asarray(np.memmap(file, np.uint8, "c", shape=shape))
    except OSError:  # Linux refuses such a map if it is larger than memory
        return np.asarray(np.memmap(file, np.uint8, "r", shape=shape))
