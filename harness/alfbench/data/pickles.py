"""Reads data sets' pickles, which users get from strangers' mirrors, without running their code."""

import codecs
import pickle
import zlib
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
from numpy._core import multiarray, numeric
from numpy.lib import format as npy

from alfbench.data.download import stand_in
from alfbench.data.images import Pixels
from alfbench.errors import InputError

_ALLOWED = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy._core.multiarray", "_reconstruct"): multiarray._reconstruct,
    ("numpy._core.multiarray", "scalar"): multiarray.scalar,
    ("numpy._core.numeric", "_frombuffer"): numeric._frombuffer,  # type: ignore[attr-defined]
    ("_codecs", "encode"): codecs.encode,
    ("collections", "OrderedDict"): OrderedDict,
    ("collections", "defaultdict"): defaultdict,
    ("builtins", "list"): list,
    ("__builtin__", "list"): list,
}
_ZIP_DAMAGE = (BadZipFile, zlib.error)


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return _ALLOWED[module.replace("numpy.core", "numpy._core"), name]
        except KeyError:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}") from None


def unpickle(path: Path, offset: int = 0) -> Any:
    """Arrays and plain values, pickled by Python 2 or 3."""
    with path.open("rb") as file:
        file.seek(offset)
        try:
            return _ArraysOnly(file, encoding="latin1").load()
        except Exception as error:  # damaged pickles raise almost anything
            cause = stand_in(path) or str(error) or type(error).__name__
            raise InputError(f"{path}: not a pickle of arrays ({cause})") from error


def read_pickle(path: Path) -> dict[str, Any]:
    """A pickled dictionary."""
    if not isinstance(content := unpickle(path), dict):
        raise InputError(f"{path}: holds a {type(content).__name__}, and not a dictionary")
    return text_keys(content)


def text_keys(content: dict[Any, Any]) -> dict[str, Any]:
    return {k.decode("latin1") if isinstance(k, bytes) else k: v for k, v in content.items()}


@contextmanager
def expecting(path: Path, layout: str) -> Iterator[None]:
    """Around code that takes a file's contents apart: what does not fit is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except KeyError as key:
        raise InputError(f"{path}: lacks the key {key} of {layout}") from None
    except (ValueError, TypeError, IndexError, AttributeError, EOFError, *_ZIP_DAMAGE) as error:
        raise InputError(f"{path}: not {layout} ({error})") from error


def as_pixels(values: Any, *shape: int) -> Pixels:
    """Numbers from 0 to 255, of any type, in images of `shape`."""
    array = np.asarray(values)
    if array.shape[1:] != shape:
        raise ValueError(f"its images have shape {array.shape[1:]}, not {shape}")
    if array.dtype != np.uint8 and not (array.min() >= 0 and 1 < array.max() <= 255):
        raise ValueError("its pixels do not run from 0 to 255")
    return array.astype(np.uint8, copy=False)


def read_array_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type of an `.npy` file, which is left at the start of its values."""
    old = npy.read_magic(file) == (1, 0)
    shape, by_column, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
        file
    )
    if by_column and not dtype.hasobject:
        raise ValueError("it is stored in Fortran order")
    return shape, dtype
