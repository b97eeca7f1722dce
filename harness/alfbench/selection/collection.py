"""A user's examples, under the names by which they are to be labelled."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alfbench.data.banks import check_values, read_bank
from alfbench.errors import InputError
from alfbench.shapes import MAX_EXAMPLES


@dataclass
class Collection:
    """Copies count as one example, and examples are ordered by content, as a bank's are."""

    contents: dict[str, str]  # a hash for each name
    root: Path | None = None  # where the images are, if the names are those of images
    numbered: bool = False  # the names are row numbers
    skipped: list[str] = field(default_factory=list)  # why each file was left out

    def __post_init__(self) -> None:
        firsts = {content: name for name, content in reversed(self.contents.items())}
        self.order = sorted(firsts)
        self.names = [firsts[content] for content in self.order]
        self._positions = {content: position for position, content in enumerate(self.order)}

    def position(self, name: str) -> int:
        return self._positions[self.contents[name]]


def refuse_too_many(count: int, where: Path) -> None:
    if count > MAX_EXAMPLES:
        raise InputError(f"{where}: holds {count:,} examples; the limit is {MAX_EXAMPLES:,}")


def from_features(source: Path | NDArray[Any]) -> tuple[Collection, NDArray[np.float32]]:
    """With the features in the collection's order."""
    where = source if isinstance(source, Path) else Path("the array")
    features, names = _read(source) if isinstance(source, Path) else (source, None)
    if features.ndim != 2 or features.dtype.kind not in "biuf" or features.size == 0:
        raise InputError(f"{where}: expected numbers of shape (n, d), not {features.shape}")
    refuse_too_many(len(features), where)
    check_values(where, features)
    given = np.arange(len(features)) if names is None else _as_text(names, where)
    if given.shape != features.shape[:1] or len(np.unique(given)) < len(given):
        raise InputError(f"{where}: `names` must hold a different name for each row")
    features = features.astype(np.float32)
    hashes = [hashlib.sha256(row.tobytes()).hexdigest() for row in features]
    contents = dict(zip(given.astype(str).tolist(), hashes, strict=True))
    collection = Collection(contents, numbered=names is None)
    return collection, features[np.unique(hashes, return_index=True)[1]]


def _as_text(names: NDArray[Any], where: Path) -> NDArray[Any]:
    try:
        return np.char.decode(names, "utf-8") if names.dtype.kind == "S" else names
    except UnicodeDecodeError as error:
        raise InputError(f"{where}: `names` must be text, or bytes in UTF-8 ({error})") from error


def _read(path: Path) -> tuple[NDArray[Any], NDArray[Any] | None]:
    if not path.exists():
        raise InputError(f"{path}: no such folder or features file")
    try:
        with path.open("rb") as file:
            loaded = np.load(file)
            if isinstance(loaded, np.ndarray):
                return loaded, None
            present = {name.lower(): name for name in loaded.files}
            if "alfbench" not in present:
                names = loaded[present["names"]] if "names" in present else None
                return loaded[present["features"]], names
    except Exception as error:  # zipfile, zlib and NumPy each have their own
        raise InputError(
            f"{path}: expected a folder of images, a .npy file, or a .npz file with the plain "
            f"arrays `features` and, if you wish, `names` ({type(error).__name__})"
        ) from error
    bank = read_bank(path)  # `alfbench embed` may have packed it
    return bank.features[bank.file_rows.argsort()], None
