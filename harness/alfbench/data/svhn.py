"""SVHN's cropped digits (Netzer et al., 2011), with training and test images pooled."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alfbench.data.download import download
from alfbench.data.folders import read_class_folders
from alfbench.data.images import Dataset, Pixels, standard_splits
from alfbench.errors import InputError

_SITE = "http://ufldl.stanford.edu/housenumbers/"
_FILES = {
    "train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373",
    "test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3",
}


def _read(path: Path | None) -> tuple[Pixels, NDArray[np.str_]]:
    if path is not None and path.is_file():
        raise InputError(f"{path}: name the folder that holds {' and '.join(_FILES)}")
    if path is not None and not any((path / name).exists() for name in _FILES):
        return read_class_folders(path, side=32)
    files = [path / name if path else download(_SITE + name, md5) for name, md5 in _FILES.items()]
    pixels, digits = zip(*map(_read_mat, files), strict=True)
    return np.concatenate(pixels), np.concatenate(digits).astype(str)


def _read_mat(path: Path) -> tuple[Pixels, NDArray[np.int64]]:
    from scipy.io import loadmat

    with path.open("rb") as file:
        try:
            content = loadmat(file)
            # The image's number is the last axis, and the digit 0 is stored as 10.
            return content["X"].transpose(3, 0, 1, 2), content["y"].ravel().astype(np.int64) % 10
        except Exception as error:  # as for pickles, damage shows in many ways
            raise InputError(f"{path}: not SVHN's cropped digits ({error!r})") from error


svhn = Dataset("SVHN digits split by class, 6/2/2", standard_splits("svhn"), _read)
