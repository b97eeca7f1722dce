"""Distractor and ShapeNet1D (Gao et al., 2022): grey renderings of ShapeNet's objects."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alfbench.data.download import Download, stand_in
from alfbench.data.images import REGRESSION_SPLITS, Dataset, Pixels
from alfbench.data.parts import Chunk, Found, Split, locate
from alfbench.data.pickles import as_pixels, expecting, read_array_header, unpickle
from alfbench.data.reader import Reader
from alfbench.errors import InputError

SIDE = 128
VAL_EVERY = 10  # one training object in so many is held out, to choose checkpoints on
# The order matters: it is shuffled to find the intra-category objects.
SEEN = {
    "02691156": "airplane",
    "02828884": "bench",
    "02933112": "cabinet",
    "02958343": "car",
    "02992529": "phone",
    "03001627": "chair",
    "03211117": "monitor",
    "03636649": "lamp",
    "03691459": "speaker",
    "04379243": "table",
}
UNSEEN = {"04256520": "sofa", "04530566": "ship"}
_CATEGORY_FILE = "a category of Distractor"


class Distractor(Reader):
    """A pickled array per category, indexed by object, view and field."""

    def find(self, folder: Path, split: Split) -> Found:
        categories = UNSEEN if split.name == "test" else SEEN
        files = {name: _file(folder, f"{wnid}_multi.npy") for wnid, name in categories.items()}
        return Found(list(files.values()), partial(_read_distractor, files, split.name))


def _read_distractor(files: dict[str, Path], split: str) -> Iterator[Chunk]:
    counts, offsets = zip(*map(_header, files.values()), strict=True)
    chosen = np.zeros(sum(counts), bool)
    chosen[_distractor_objects(len(chosen), split)] = True
    shares = np.split(chosen, np.cumsum(counts)[:-1])
    for (category, file), offset, share in zip(files.items(), offsets, shares, strict=True):
        if share.any():
            yield from _read_category(file, offset, category, np.flatnonzero(share).tolist())


def _distractor_objects(count: int, split: str) -> NDArray[np.int64]:
    """Gao et al. shuffle with seed 42, train on 80%, and test within categories on 20%."""
    if split == "test":
        return np.arange(count)
    shuffled, trained = np.random.RandomState(42).permutation(count), int(0.8 * count)
    if split == "intra":
        return shuffled[trained:][: int(0.2 * count)]
    return _carve(shuffled[:trained], split)


def _header(file: Path) -> tuple[int, int]:
    """How many objects the file holds, and where its pickle starts."""
    if cause := stand_in(file):
        raise InputError(f"{file}: not {_CATEGORY_FILE} ({cause})")
    with expecting(file, _CATEGORY_FILE), file.open("rb") as opened:
        return read_array_header(opened)[0][0], opened.tell()


def _read_category(file: Path, offset: int, category: str, numbers: list[int]) -> Iterator[Chunk]:
    objects = unpickle(file, offset)
    with expecting(file, _CATEGORY_FILE):
        for number in numbers:
            views = objects[number]
            light = np.array([view[0] for view in views]).reshape(len(views), SIDE, SIDE, 1)
            if not (light.min() >= 0 and light.max() <= 1):
                raise ValueError("its pixels do not run from 0 to 1")
            positions = np.array([view[3] for view in views], float).reshape(len(views), 2)
            yield _object(f"{category}/{number:04}", ~(light * 255).astype(np.uint8), positions)


class ShapeNet1D(Reader):
    """A pickled pair per split: images and angles, each indexed by object and view."""

    def find(self, folder: Path, split: Split) -> Found:
        stem = {"intra": "val_data", "test": "test_data"}.get(split.name, "train_data_large")
        file = _file(folder, f"{stem}.pkl")
        return Found([file], partial(_read_shapenet1d, file, split.name))


def _read_shapenet1d(file: Path, split: str) -> Iterator[Chunk]:
    # The files name no categories: all that is known is whether training has seen them.
    prefix = {"intra": "seen/intra-", "test": "unseen/"}.get(split, "seen/")
    with expecting(file, "a split of ShapeNet1D"):
        images, poses = unpickle(file)
        numbers = np.arange(len(images))
        for number in _carve(numbers, split) if split in ("train", "val") else numbers:
            pixels = as_pixels(np.squeeze(images[number]), SIDE, SIDE)[..., None]
            turns = np.array(poses[number], float).reshape(len(pixels), -1)[:, -1:]
            if abs(turns).max() > 1:
                raise ValueError("its angles are not fractions of a turn")
            yield _object(f"{prefix}{number:04}", pixels, turns * 360 % 360)


def _carve(training: NDArray[np.int64], split: str) -> NDArray[np.int64]:
    held_out = np.arange(len(training)) % VAL_EVERY == 0
    return training[held_out if split == "val" else ~held_out]


def _object(name: str, pixels: Pixels, targets: NDArray[np.float64]) -> Chunk:
    if not np.isfinite(targets).all():
        raise ValueError(f"a target of object {name} is NaN or infinite")
    return Chunk(pixels, np.full(len(pixels), name), targets.astype(np.float32))


def _file(folder: Path, name: str) -> Path:
    if file := locate(folder, name):
        return file
    raise InputError(f"{folder}: holds no file {name}")


_SITE = "https://github.com/boschresearch/what-matters-for-meta-learning/raw/3544164f/data/"
_DISTRACTOR = Download(
    _SITE + "distractor.tar.xz", "0dd59528b5f1bd4d08da96c320e76029567a60d8855e7d2d34fdf1ae328f4673"
)
_SHAPENET1D = Download(
    _SITE + "ShapeNet1D.tar.xz", "ce63406119c366fd2f415b7dddef912c95fe80369230d1de836a2b53a31c3594"
)
distractor = Dataset(
    "Distractor: find an object beside another, in pixels",
    REGRESSION_SPLITS,
    Distractor(downloads=(_DISTRACTOR,), per_class=(36, 36)),
    name="distractor",
    side=SIDE,
    metric="pixels",
)
shapenet1d = Dataset(
    "ShapeNet1D: an object's azimuth, in degrees",
    REGRESSION_SPLITS,
    ShapeNet1D(downloads=(_SHAPENET1D,), per_class=(50, 50)),
    name="shapenet1d",
    side=SIDE,
    metric="degrees",
)
