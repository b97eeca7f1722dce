"""SVHN's cropped digits (Netzer et al., 2011), with training and test images pooled."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alfbench.data.download import Download
from alfbench.data.folders import class_folders
from alfbench.data.images import Dataset, standard_splits
from alfbench.data.parts import Chunk, Found, Split, of_classes
from alfbench.data.pickles import as_pixels
from alfbench.data.pictures import unchanged
from alfbench.data.reader import Reader
from alfbench.errors import InputError


class Svhn(Reader):
    """The two `.mat` files, or a folder per class."""

    def find(self, folder: Path, split: Split) -> Found:
        files = [folder / download.name for download in self.downloads]
        if not any(file.exists() for file in files):
            return class_folders(folder, split, unchanged)
        return Found(files, lambda: (chunk for file in files for chunk in _read_mat(file, split)))


def _read_mat(path: Path, split: Split) -> Iterator[Chunk]:
    from scipy.io import loadmat

    with path.open("rb") as file:
        try:
            content = loadmat(file)
            # The image's number is the last axis, and the digit 0 is stored as 10.
            pixels = as_pixels(content["X"].transpose(3, 0, 1, 2), 32, 32, 3)
            digits = content["y"].reshape(len(pixels)).astype(np.int64) % 10
        except Exception as error:  # as for pickles, damage shows in many ways
            raise InputError(f"{path}: not SVHN's cropped digits ({error!r})") from error
    return of_classes(pixels, digits.astype(str), split)


_SITE = "http://ufldl.stanford.edu/housenumbers/"
_DOWNLOADS = (
    Download(_SITE + "train_32x32.mat", "e26dedcc434d2e4c54c9b2d4a06d8373"),
    Download(_SITE + "test_32x32.mat", "eb5a983be6a315427106f1b164d9cef3"),
)
svhn = Dataset(
    "SVHN digits split by class, 6/2/2",
    standard_splits("svhn"),
    Svhn(downloads=_DOWNLOADS),
    name="svhn",
)
