"""Each image's features, by its content. Whatever has been stored survives an interruption."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alfbench.errors import InputError
from alfbench.files import home
from alfbench.hashing import digest, file_digest

FILE = "features-1.sqlite"  # the number is the format's version
_TABLES = """
CREATE TABLE IF NOT EXISTS files (stamp TEXT PRIMARY KEY, content TEXT);
CREATE TABLE IF NOT EXISTS features (model TEXT, content TEXT, row BLOB, UNIQUE (model, content));
"""


@dataclass(frozen=True)
class FeatureCache:
    database: sqlite3.Connection
    model: str

    def content(self, path: Path) -> str:
        """A file's hash. It is read again only if its size or one of its times has changed."""
        status = path.stat()
        stamp = digest(
            os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )
        query = "SELECT content FROM files WHERE stamp = ?"
        if found := self.database.execute(query, [stamp]).fetchone():
            return str(found[0])
        content = file_digest(path)
        self.database.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", [stamp, content])
        self.database.commit()
        return content

    def read(self, contents: Iterable[str]) -> dict[str, NDArray[np.float32]]:
        query = "SELECT content, row FROM features WHERE model = ? AND content = ?"
        return {
            content: np.frombuffer(row, "<f4")
            for wanted in contents
            for content, row in self.database.execute(query, [self.model, wanted])
        }

    def write(self, features: Mapping[str, NDArray[np.float32]]) -> None:
        rows = [(self.model, key, row.astype("<f4").tobytes()) for key, row in features.items()]
        self.database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)
        self.database.commit()


@contextmanager
def feature_cache(model: str) -> Iterator[FeatureCache]:
    path = home() / FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            # It is only a cache, so a commit need not wait for the disk.
            database.executescript(f"PRAGMA synchronous = OFF; {_TABLES}")
            yield FeatureCache(database, model)
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}; it is only a cache, and may be deleted") from error
