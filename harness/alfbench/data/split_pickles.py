"""The pickles of learn2learn and MetaOptNet, which hold one split each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alfbench.data.parts import Chunk, Found, Split, of_classes
from alfbench.data.pickles import as_pixels, expecting, read_pickle, text_keys
from alfbench.errors import InputError


def split_pickle(path: Path, split: Split) -> Found:
    def chunks() -> Iterator[Chunk]:
        content = read_pickle(path)
        with expecting(path, "a few-shot data set's pickle"):
            images = content["image_data" if "class_dict" in content else "data"]
            pixels = as_pixels(images, split.side, split.side, 3)
            names = _names(content, len(pixels), split, path)
            if names.shape != pixels.shape[:1]:
                raise ValueError(f"it has {len(pixels)} images and {len(names)} labels")
        split.require_exactly(set(names.tolist()) - {""}, path)
        return of_classes(pixels, names, split)

    return Found([path], chunks)


def _names(content: dict[str, Any], count: int, split: Split, path: Path) -> NDArray[np.str_]:
    if "class_dict" in content:
        names = np.full(count, "", object)
        for name, rows in text_keys(content["class_dict"]).items():
            names[rows] = name.lower()
        return names.astype(str)
    if "catname2label" in content:
        by_number = {number: name for name, number in text_keys(content["catname2label"]).items()}
        return np.array([by_number[number].lower() for number in content["labels"]])
    return names_by_rank(content["labels"], split, path)


def names_by_rank(labels: Any, split: Split, path: Path) -> NDArray[np.str_]:
    """For files that only number their classes: the lowest number takes the split's first name."""
    numbers, ranks = np.unique(np.ravel(labels), return_inverse=True)
    if len(numbers) != len(split.classes):
        expected = f"the {split.name} split has {len(split.classes)}"
        raise InputError(f"{path}: holds {len(numbers)} classes, and {expected}")
    return np.array(split.classes)[ranks]
