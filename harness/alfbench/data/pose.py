"""alfbench's own regression set: by how much is a CIFAR-100 image turned?

An object is one image. Its targets are its rotations plus an offset of its own, so that they
cannot be told without labelled views. The arithmetic is in integers, and the random numbers come
from NumPy's frozen generator, so that every machine makes the same set.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from alfbench.data.cifar import FC100, fc100
from alfbench.data.images import REGRESSION_SPLITS, Dataset, Pixels, require_classes
from alfbench.data.parts import Chunk, Found, Split
from alfbench.data.reader import Reader
from alfbench.hashing import content_order

SIDE, VIEWS = 32, 36
# Objects per 600 images of a class. Splits that share a class take theirs in this order.
_SHARES = {"train": {"val": 10, "intra": 10, "train": 100}, "test": {"test": 30}}
_OBJECTS_AT_ONCE = 500
_STEPS = 256  # positions are rounded to this fraction of a pixel


class Pose(Reader):
    """Any copy that FC100 can be read from."""

    def find(self, folder: Path, split: Split) -> Found:
        parent = "test" if split.name == "test" else "train"
        source = FC100.find(folder, Split(parent, fc100.classes(parent), SIDE))
        return replace(source, chunks=lambda: _views(_objects(source, parent, split.name, folder)))


def _objects(source: Found, parent: str, split: str, folder: Path) -> dict[str, Pixels]:
    chunks = list(source.chunks())
    names = np.array([name for chunk in chunks for name in chunk.names.tolist()])
    require_classes(fc100.classes(parent), names.tolist(), folder)
    pixels = np.concatenate([chunk.pixels for chunk in chunks])
    objects: dict[str, Pixels] = {}
    for category in fc100.classes(parent):
        images = pixels[names == category]
        images = images[content_order(images, np.zeros(len(images), np.int64))]
        # CIFAR-100 holds some pictures twice, and they must not end up in two splits.
        distinct = enumerate({image.tobytes(): image for image in images}.values())
        for owner, share in _SHARES[parent].items():
            taken = list(islice(distinct, ceil(len(images) * share / 600)))
            if owner == split:
                objects |= {f"{category}/{number:03}": image for number, image in taken}
    return objects


def _views(objects: dict[str, Pixels]) -> Iterator[Chunk]:
    for start in range(0, len(objects), _OBJECTS_AT_ONCE):
        names = list(objects)[start : start + _OBJECTS_AT_ONCE]
        angles, offsets = map(np.array, zip(*map(_draw, names), strict=True))
        pixels = rotated(np.stack([objects[name] for name in names]), angles)
        targets = ((angles + offsets[:, None]) % 360).astype(np.float32).reshape(-1, 1)
        yield Chunk(pixels.reshape(-1, SIDE, SIDE, 3), np.repeat(names, VIEWS), targets)


def _draw(name: str) -> tuple[NDArray[Any], float]:
    """An object's distinct whole angles, and its offset in steps that float32 holds exactly."""
    random = np.random.RandomState(crc32(name.encode()))
    return random.permutation(360)[:VIEWS], random.randint(360 * 64) / 64


def rotated(images: Pixels, angles: NDArray[np.int64]) -> Pixels:
    """[image, view, side, side, RGB]: turned anticlockwise by whole degrees, black off the disc."""
    views = np.empty((*angles.shape, SIDE * SIDE, 3), np.uint8)
    by_position = np.ascontiguousarray(images.reshape(len(images), -1, 3).swapaxes(0, 1))
    for angle in np.unique(angles).tolist():
        image, view = np.nonzero(angles == angle)
        summed = _rotation(angle) @ by_position[:, image].reshape(SIDE * SIDE, -1)
        turned = ((summed + _STEPS**2 // 2) // _STEPS**2).astype(np.uint8)
        views[image, view] = turned.reshape(SIDE * SIDE, -1, 3).swapaxes(0, 1)
    return views.reshape(*angles.shape, SIDE, SIDE, 3)


@cache
def _rotation(degrees: int) -> Any:
    """Bilinear weights, as a sparse matrix from an image's pixels to a view's."""
    from scipy.sparse import csr_array

    radius, cos, sin = (SIDE - 1) / 2, np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    y, x = np.indices((SIDE, SIDE)).reshape(2, -1) - radius
    disc = np.flatnonzero(x**2 + y**2 <= radius**2)
    source = np.stack([x * sin + y * cos, x * cos - y * sin])[:, disc] + radius
    position = np.rint(source * _STEPS).astype(np.int32)
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.int32)[:, :, None]
    neighbours = (position // _STEPS).clip(max=SIDE - 2)[:, None] + corners  # [axis, corner, pixel]
    down, across = _STEPS - abs(position[:, None] - neighbours * _STEPS)
    places = np.tile(disc, 4), (neighbours[0] * SIDE + neighbours[1]).ravel()
    return csr_array(((down * across).ravel(), places), shape=(SIDE * SIDE, SIDE * SIDE))


alfbench_pose = Dataset(
    "alfbench's own: rotated CIFAR-100 images, in degrees",
    REGRESSION_SPLITS,
    Pose(downloads=FC100.downloads, checksums=FC100.checksums, per_class=(VIEWS, VIEWS)),
    name="alfbench-pose",
    metric="degrees",
)
