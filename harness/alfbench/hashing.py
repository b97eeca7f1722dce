"""Names for things by their content."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def digest(*parts: Any) -> str:
    """SHA-256 of arrays, files and anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        elif isinstance(part, Path):
            state.update(file_digest(part).encode())
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
        state.update(b"\0")
    return state.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_order(rows: NDArray[Any], labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sort by label and then by content, so that the layout of a file cannot change an episode."""
    hashes = np.array([hashlib.sha256(row.tobytes()).digest() for row in rows])
    return np.lexsort((hashes, labels))
