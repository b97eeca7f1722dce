"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009), with training and test images pooled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from alfbench.data.download import Download
from alfbench.data.folders import class_folders
from alfbench.data.images import Dataset, standard_splits
from alfbench.data.parts import Chunk, Found, Split, locate, of_classes
from alfbench.data.pickles import as_pixels, expecting, read_pickle
from alfbench.data.pictures import unchanged
from alfbench.data.reader import Reader
from alfbench.data.split_pickles import split_pickle


@dataclass(frozen=True, kw_only=True)
class Cifar(Reader):
    """The official batches, a pickle per split, or a folder per class."""

    folder: str
    batches: tuple[str, ...]
    meta: str
    prefix: str = ""  # of the keys that hold labels
    pickles: str | None = None  # how the names of the splits' pickles begin

    def find(self, folder: Path, split: Split) -> Found:
        for place in (folder, folder / self.folder):
            if (place / self.meta).is_file():
                files = [place / name for name in (self.meta, *self.batches)]
                return Found(files, partial(self._read_batches, place, split))
        if self.pickles and (file := locate(folder, f"{self.pickles}_{split.name}.pickle")):
            return split_pickle(file, split)
        # learn2learn keeps CIFAR-FS twice: as it was unpacked, and sorted into splits.
        unpacked = locate(folder, "cifar100/splits/bertinetto")
        return class_folders(unpacked.parents[1] if unpacked else folder, split, unchanged)

    def _read_batches(self, folder: Path, split: Split) -> Iterator[Chunk]:
        with expecting(folder / self.meta, "CIFAR's list of classes"):
            classes = np.array(read_pickle(folder / self.meta)[f"{self.prefix}label_names"], str)
        for name in self.batches:
            batch = read_pickle(folder / name)
            with expecting(folder / name, "a batch of CIFAR"):
                names = classes[batch[f"{self.prefix}labels"]]
                planes = as_pixels(batch["data"], 3072).reshape(len(names), 3, 32, 32)
            yield from of_classes(planes.transpose(0, 2, 3, 1), names, split)


_SITE = "https://www.cs.toronto.edu/~kriz/"
_cifar10 = Cifar(
    downloads=(Download(_SITE + "cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a"),),
    checksums={
        "data_batch_1": "c99cafc152244af753f735de768cd75f",
        "data_batch_2": "d4bba439e000b95fd0a9bffe97cbabec",
        "data_batch_3": "54ebc095f3ab1f0389bbae665268c751",
        "data_batch_4": "634d18415352ddfa80567beed471001a",
        "data_batch_5": "482c414d41f54cd18b22e5b47cb7c3cb",
        "test_batch": "40351d587109b95175f43aff81a1287e",
        "batches.meta": "5ff9c542aee3614f3951f8cda6e48888",
    },
    per_class=(6000, 6000),
    folder="cifar-10-batches-py",
    batches=(*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"),
    meta="batches.meta",
)
_cifar100 = Cifar(
    downloads=(Download(_SITE + "cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85"),),
    checksums={
        "train": "16019d7e3df5f24257cddd939b257f8d",
        "test": "f0ef6b0ae62326f3e7ffdfab6717acfc",
        "meta": "7973b15100ade9c7d40fb424638fde48",
    },
    per_class=(600, 600),
    folder="cifar-100-python",
    batches=("train", "test"),
    meta="meta",
    prefix="fine_",
)
FC100 = replace(_cifar100, pickles="FC100")


def _dataset(name: str, summary: str, reader: Cifar) -> Dataset:
    return Dataset(summary, standard_splits(name), reader, name=name)


fc100 = _dataset("fc100", "CIFAR-100 split by superclass, 60/20/20", FC100)
cifar_fs = _dataset(
    "cifar-fs", "CIFAR-100 in Bertinetto's split, 64/16/20", replace(_cifar100, pickles="CIFAR_FS")
)
cifar10 = _dataset("cifar10", "CIFAR-10 split by class, 6/2/2", _cifar10)
cifar100 = _dataset("cifar100", "CIFAR-100 split by class, 80/10/10", _cifar100)
