"""Finished blocks on disk, each under a hash of everything that decides its content."""

from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from safetensors.numpy import load, save

from alfbench.files import replacing
from alfbench.measures import Measures

_MAGIC = b"alfbench block 1"


@dataclass(frozen=True)
class Store:
    """A file is the magic, which ends in the format's version, a CRC-32, and safetensors."""

    folder: Path

    def write(self, key: str, block: range, measures: Measures) -> None:
        body = save(measures)
        with replacing(self._path(key, block)) as temporary:
            temporary.write_bytes(_header(body) + body)

    def read(self, key: str, block: range) -> Measures | None:
        """None if the block is missing or damaged: either way it is to be computed."""
        path = self._path(key, block)
        content = path.read_bytes() if path.exists() else b""
        body = content[len(_MAGIC) + 4 :]
        return load(body) if content.startswith(_header(body)) else None

    def _path(self, key: str, block: range) -> Path:
        return self.folder / key / f"{block.start}-{block.stop}.block"


def _header(body: bytes) -> bytes:
    return _MAGIC + crc32(body).to_bytes(4)
