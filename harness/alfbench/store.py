"""Finished blocks on disk, each under a hash of everything that decides its content."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from filelock import FileLock, Timeout
from safetensors.numpy import load, save

from alfbench.files import home, replacing
from alfbench.hashing import digest
from alfbench.measures import Measures

_MAGIC = b"alfbench block 1"


@dataclass(frozen=True)
class Store:
    """A file is the magic, which ends in the format's version, a CRC-32, and safetensors."""

    folder: Path

    def write(self, key: str, block: range, measures: Measures) -> None:
        body, path = save(measures), self._path(key, block)
        try:
            with replacing(path) as temporary:
                temporary.write_bytes(_header(body) + body)
        except OSError as error:
            problem = f"{self.folder}: cannot be written ({error.strerror})"
            raise OSError(f"{problem}; finished work is kept, and a rerun resumes") from error

    def read(self, key: str, block: range) -> Measures | None:
        """None if the block is missing or damaged: either way it is to be computed."""
        path = self._path(key, block)
        content = path.read_bytes() if path.exists() else b""
        body = content[len(_MAGIC) + 4 :]
        return load(body) if content.startswith(_header(body)) else None

    def _path(self, key: str, block: range) -> Path:
        return self.folder / key / f"{block.start}-{block.stop}.block"


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """One at a time, among the runs that share a cache. A run that is killed lets go."""
    lock = FileLock(home() / "locks" / digest(name)[:32])
    try:
        lock.acquire(timeout=2)
    except Timeout:
        print(f"waiting for another run to finish with {name}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _header(body: bytes) -> bytes:
    return _MAGIC + crc32(body).to_bytes(4)
