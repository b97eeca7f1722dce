"""Feature banks. A user's features file and the output of `alfbench embed` are both `.npz`."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alfbench.errors import InputError
from alfbench.files import replacing
from alfbench.hashing import content_order, digest

FORMAT = 1
MAGNITUDES = (1e-8, 1e12)  # of the largest feature: beyond these, float32 distances fail


@dataclass(frozen=True)
class Bank:
    """Features grouped by class and ordered by content."""

    features: NDArray[np.float32]
    class_names: tuple[str, ...]
    class_sizes: NDArray[np.int64]
    file_rows: NDArray[np.int64]  # where each row stands in the file
    named: bool  # classes have names, which can be compared across files, and not just numbers
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        return digest(self.features, self.class_sizes)

    @cached_property
    def repeats(self) -> int:
        """Rows that equal an earlier one. A copy in the pool can give a query's label away."""
        return len(self.features) - len({hash(row.tobytes()) for row in self.features})


def read_bank(path: Path) -> Bank:
    arrays = _arrays(path)
    features, labels = arrays["features"], arrays["labels"]
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if features.ndim != 2 or features.dtype.kind not in "biuf" or features.size == 0:
        found = f"{features.dtype} of shape {features.shape}"
        raise InputError(f"{path}: `features` must be numbers of shape (n, d), not {found}")
    if labels.shape != features.shape[:1]:
        raise InputError(f"{path}: `labels` must have shape ({len(features)},), not {labels.shape}")
    if labels.dtype.kind == "f" and (unlabelled := np.flatnonzero(np.isnan(labels))).size:
        raise InputError(f"{path}: the label of row {unlabelled[0]} is NaN")

    provenance = json.loads(str(arrays.get("alfbench", "{}")))
    if provenance.get("format", FORMAT) > FORMAT:
        raise InputError(f"{path}: written by a later alfbench; upgrade to read it")
    if provenance and "step" in arrays:
        features = features * arrays["step"] + arrays["minimum"]
    check_values(path, features)

    features = features.astype(np.float32)
    names, classes = np.unique(labels, return_inverse=True)
    # `alfbench embed` keeps the images' order, so that every backbone gets the same episodes.
    order = classes.argsort(kind="stable") if provenance else content_order(features, classes)
    class_names = tuple(os.fsdecode(n) if isinstance(n, bytes) else str(n) for n in names.tolist())
    named = labels.dtype.kind in "US" and not all(map(str.isdigit, class_names))
    return Bank(features[order], class_names, np.bincount(classes), order, named, provenance)


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    if not path.is_file():
        raise InputError(f"{path}: no such features file")
    try:
        with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True) as file:
            present = {name.lower(): name for name in file.files}
            wanted = present.keys() & {"features", "labels", "alfbench", "step", "minimum"}
            arrays = {name: file[present[name]] for name in wanted}
    except Exception as error:  # zipfile, zlib and numpy each have their own
        hint = "; save labels with .astype(str)" if "Object arrays" in str(error) else ""
        raise InputError(f"{path}: not a readable .npz of plain arrays ({error}){hint}") from error
    for name in ("features", "labels"):
        if name not in arrays:
            raise InputError(f"{path}: has no array `{name}`, only {', '.join(present.values())}")
    return arrays


def check_values(path: Path, features: NDArray[Any]) -> None:
    if (broken := np.flatnonzero(~np.isfinite(features).all(1))).size:
        raise InputError(f"{path}: row {broken[0]} of `features` holds NaN or infinity")
    largest = max(float(features.max()), -float(features.min()))
    if largest and not MAGNITUDES[0] <= largest <= MAGNITUDES[1]:
        raise InputError(
            f"{path}: its largest feature is {largest:.3g}; "
            f"rescale it to between {MAGNITUDES[0]:g} and {MAGNITUDES[1]:g}"
        )


def write_bank(
    path: Path,
    features: NDArray[np.float32],
    labels: NDArray[np.str_],
    provenance: Mapping[str, Any],
    compact: bool = False,
) -> None:
    """`compact` rounds each dimension to 256 even steps and deflates: a fifth of the size."""
    arrays: dict[str, Any] = {"features": features, "labels": labels}
    if compact:
        minimum, spread = features.min(0), np.ptp(features, axis=0)
        step = np.where(spread > 0, spread / 255, 1).astype(np.float32)
        codes = np.rint((features - minimum) / step).astype(np.uint8)
        arrays |= {"features": np.asfortranarray(codes), "step": step, "minimum": minimum}
    arrays["alfbench"] = json.dumps({"format": FORMAT, **provenance})
    with replacing(path) as temporary, temporary.open("wb") as file:
        (np.savez_compressed if compact else np.savez)(file, **arrays)
