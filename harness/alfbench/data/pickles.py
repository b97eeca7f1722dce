"""Reads data sets' pickles, which users get from strangers' mirrors, without running their code."""

import codecs
import pickle
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy._core import multiarray, numeric

from alfbench.errors import InputError

_ALLOWED = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy._core.multiarray", "_reconstruct"): multiarray._reconstruct,
    ("numpy._core.multiarray", "scalar"): multiarray.scalar,
    ("numpy._core.numeric", "_frombuffer"): numeric._frombuffer,  # type: ignore[attr-defined]
    ("_codecs", "encode"): codecs.encode,
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return _ALLOWED[module.replace("numpy.core", "numpy._core"), name]
        except KeyError:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}") from None


def read_pickle(path: Path) -> dict[str, Any]:
    """A pickled dictionary of arrays and plain values, from Python 2 or 3."""
    file: IO[bytes]
    with path.open("rb") as file:
        try:
            content = _ArraysOnly(file, encoding="latin1").load()
            return {k.decode() if isinstance(k, bytes) else k: v for k, v in content.items()}
        except Exception as error:  # damaged pickles raise almost anything
            raise InputError(f"{path}: not a pickle of arrays ({error})") from error
