"""Images kept as files, in a folder per class."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from alfbench.data.images import Pixels
from alfbench.errors import InputError

_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".webp"}


def read_class_folders(root: Path, side: int) -> tuple[Pixels, NDArray[np.str_]]:
    """Every image below `root`, labelled by the name of its folder."""
    files = [
        path
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in _SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
    ]
    if not files:
        raise InputError(f"{root}: holds neither the data set's own files nor folders of images")
    pixels = np.stack([_decode(path, side) for path in files])
    return pixels, np.array([path.parent.name.lower() for path in files])


def _decode(path: Path, side: int) -> Pixels:
    try:
        with Image.open(path) as image:
            if image.size != (side, side):
                raise InputError(f"{path}: is {image.width}×{image.height}, not {side}×{side}")
            return np.asarray(image.convert("RGB"))
    except OSError as error:
        raise InputError(f"{path}: not a readable image ({error})") from error
