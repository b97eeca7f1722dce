"""miniImageNet (Ravi and Larochelle's split, 2017) and tieredImageNet (Ren et al., 2018)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from alfbench.data.download import ZENODO, Download
from alfbench.data.folders import class_folders
from alfbench.data.images import Dataset, standard_splits
from alfbench.data.lists import find_lists, listed_images
from alfbench.data.parts import SPELLINGS, Chunk, Found, Split, batches, locate
from alfbench.data.pickles import as_pixels, expecting, read_array_header, read_pickle, unpickle
from alfbench.data.pictures import decode, decoded_chunks, image_files, squeezed
from alfbench.data.reader import Reader
from alfbench.data.split_pickles import names_by_rank, split_pickle
from alfbench.errors import InputError


class Mini(Reader):
    """learn2learn's or MetaOptNet's pickles, CSV lists, or a folder per class."""

    def find(self, folder: Path, split: Split) -> Found:
        caches = [f"mini-imagenet-cache-{spelling}.pkl" for spelling in SPELLINGS[split.name]]
        # `train_phase_val` and `train_phase_test` hold more images of the training classes.
        phase = "train_phase_train" if split.name == "train" else split.name
        if file := locate(folder, *caches, f"miniImageNet_category_split_{phase}.pickle"):
            return split_pickle(file, split)
        if table := find_lists(folder).get(split.name):
            by_class = listed_images(table)
            split.require_exactly(by_class, table)
            found = image_files(by_class, squeezed, split.side)
            return replace(found, files=[table, *found.files])
        return class_folders(folder, split, squeezed, self.per_class)


class Tiered(Reader):
    """Ren's and learn2learn's pickles of PNGs, MetaOptNet's arrays, or a folder per class."""

    def find(self, folder: Path, split: Split) -> Found:
        stem = f"{split.name}_labels.pkl"
        if not (labels := locate(folder, stem, f"tiered-imagenet-{stem}")):
            return class_folders(folder, split, squeezed, self.per_class)
        kinds = ("images_png.pkl", "images.npz")
        wanted = [labels.with_name(labels.name.replace("labels.pkl", kind)) for kind in kinds]
        if not (images := next(filter(Path.exists, wanted), None)):
            raise InputError(
                f"{labels}: neither {wanted[0].name} nor {wanted[1].name} is beside it"
            )
        return Found([labels, images], partial(_read_tiered, labels, images, split))


def _read_tiered(labels: Path, images: Path, split: Split) -> Iterator[Chunk]:
    content = read_pickle(labels)
    from_ren = "label_specific" in content
    with expecting(labels, "tieredImageNet's labels"):
        names = names_by_rank(content["label_specific" if from_ren else "labels"], split, labels)
    with expecting(images, "tieredImageNet's images"):
        if images.suffix == ".pkl":
            yield from _read_pngs(images, names, split.side)
            return
        for chunk in _read_array(images, names, split.side):
            # Ren's code unpacks the PNGs with OpenCV, which puts blue first.
            yield replace(chunk, pixels=chunk.pixels[..., ::-1]) if from_ren else chunk


def _read_pngs(path: Path, names: NDArray[np.str_], side: int) -> Iterator[Chunk]:
    pngs = unpickle(path)
    _require_count(len(pngs), names)
    return decoded_chunks(
        lambda row: decode(f"{path}, image {row}", bytes(pngs[row]), squeezed, side), names
    )


def _read_array(path: Path, names: NDArray[np.str_], side: int) -> Iterator[Chunk]:
    """A chunk at a time: `np.load` would take 9.5 GB for the training split."""
    with ZipFile(path) as archive, archive.open("images.npy") as file:
        (count, *shape), dtype = read_array_header(file)
        _require_count(count, names)
        for batch in batches(count):
            block = file.read(len(names[batch]) * int(np.prod(shape)) * dtype.itemsize)
            values = np.frombuffer(block, dtype).reshape(len(names[batch]), *shape)
            yield Chunk(as_pixels(values, side, side, 3), names[batch])


def _require_count(count: int, names: NDArray[np.str_]) -> None:
    if count != len(names):
        raise ValueError(f"it has {count} images for {len(names)} labels")


_mini = Mini(
    downloads=tuple(
        Download(f"{ZENODO}mini-imagenet-cache-{spelling}.pkl", split=split)
        for split, spelling in (("train", "train"), ("val", "validation"), ("test", "test"))
    ),
    checksums={"mini-imagenet.tar.gz": "b38f1eb4251fb9459ecc8e7febf9b2eb"},
    per_class=(600, 600),
)
_tiered = Tiered(
    downloads=tuple(
        Download(f"{ZENODO}tiered-imagenet-{split}_{kind}.pkl", split=split)
        for split in SPELLINGS
        for kind in ("labels", "images_png")
    ),
    checksums={"tiered-imagenet.tar": "e07e811b9f29362d159a9edd0d838c62"},
    per_class=(732, 1300),
)
mini_imagenet = Dataset(
    "miniImageNet in Ravi and Larochelle's split, 64/16/20",
    standard_splits("mini-imagenet"),
    _mini,
    name="mini-imagenet",
    side=84,
)
tiered_imagenet = Dataset(
    "tieredImageNet, split by category, 351/97/160",
    standard_splits("tiered-imagenet"),
    _tiered,
    name="tiered-imagenet",
    side=84,
)
