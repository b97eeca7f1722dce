"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009), with training and test images pooled."""

import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from alfbench.data.download import download
from alfbench.data.folders import read_class_folders
from alfbench.data.images import Dataset, Pixels, standard_splits
from alfbench.data.pickles import read_pickle
from alfbench.errors import InputError


@dataclass(frozen=True)
class Cifar:
    """Reads the archive, its unpacked folder, a torchvision root, or a folder per class."""

    url: str
    md5: str
    folder: str
    batches: tuple[str, ...]
    meta: str
    prefix: str = ""  # of the keys that hold labels

    def __call__(self, path: Path | None) -> tuple[Pixels, NDArray[np.str_]]:
        path = path or download(self.url, self.md5)
        if path.is_file():
            return self._read_archive(path)
        for folder in (path, path / self.folder):
            if (folder / self.meta).is_file():
                return self._read_batches(folder)
        return read_class_folders(path, side=32)

    def _read_archive(self, path: Path) -> tuple[Pixels, NDArray[np.str_]]:
        with TemporaryDirectory() as unpacked:
            try:
                with tarfile.open(path) as archive:
                    archive.extractall(unpacked, filter="data")
            except (tarfile.TarError, EOFError) as error:
                raise InputError(f"{path}: not a whole tar archive; fetch {self.url}") from error
            if not (Path(unpacked) / self.folder).is_dir():
                raise InputError(f"{path}: holds no folder {self.folder}; fetch {self.url}")
            return self._read_batches(Path(unpacked) / self.folder)

    def _read_batches(self, folder: Path) -> tuple[Pixels, NDArray[np.str_]]:
        batches = [read_pickle(folder / name) for name in self.batches]
        try:
            names = np.array(read_pickle(folder / self.meta)[f"{self.prefix}label_names"], str)
            labels = np.concatenate([batch[f"{self.prefix}labels"] for batch in batches])
            planes = np.concatenate([batch["data"] for batch in batches])
        except KeyError as key:
            raise InputError(f"{folder}: its pickles lack the key {key}") from None
        return planes.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), names[labels]


_cifar10 = Cifar(
    url="https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz",
    md5="c58f30108f718f92721af3b95e74349a",
    folder="cifar-10-batches-py",
    batches=(*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"),
    meta="batches.meta",
)
_cifar100 = Cifar(
    url="https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
    md5="eb9058c3a382ffc7106e4002c42a8d85",
    folder="cifar-100-python",
    batches=("train", "test"),
    meta="meta",
    prefix="fine_",
)

fc100 = Dataset("CIFAR-100 split by superclass, 60/20/20", standard_splits("fc100"), _cifar100)
cifar10 = Dataset("CIFAR-10 split by class, 6/2/2", standard_splits("cifar10"), _cifar10)
cifar100 = Dataset("CIFAR-100 split by class, 80/10/10", standard_splits("cifar100"), _cifar100)
