"""Downloads that are checked before anything opens them."""

import hashlib
import sys
from dataclasses import dataclass
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.request import Request, urlopen

from alfbench.errors import InputError
from alfbench.files import home, replacing
from alfbench.progress import progress_bar

ZENODO = "https://zenodo.org/record/7978538/files/"  # learn2learn's copies


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None = None  # MD5 or SHA-256
    split: str | None = None  # the only one that needs it

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[1]

    @property
    def target(self) -> Path:
        return home() / "data" / self.name

    def fetch(self) -> Path:
        """The file, fetched once into alfbench's folder."""
        if not self.target.exists():
            with replacing(self.target) as partial:
                if cause := self._transfer(partial) or self._fault(partial):
                    raise InputError(
                        f"could not download {self.url}: {cause}. Fetch it by hand, and name it "
                        "with `alfbench data import`, --data, or `path` in the suite's data set"
                    )
        return self.target

    def _transfer(self, partial: Path) -> str | None:
        print(f"downloading {self.url}", file=sys.stderr)
        request = Request(self.url, headers={"User-Agent": "alfbench"})
        try:
            with (
                urlopen(request, timeout=60) as response,
                partial.open("wb") as file,
                progress_bar(sys.stderr.isatty()) as bar,
            ):
                task = bar.add_task(self.name, total=response.length)
                while block := response.read(2**20):
                    bar.advance(task, file.write(block))
                if response.length:
                    raise IncompleteRead(b"")
        except IncompleteRead:
            return "the transfer was cut short"
        except (OSError, HTTPException) as error:
            return str(error)
        return None

    def _fault(self, partial: Path) -> str | None:
        if self.checksum:
            return None if has_checksum(partial, self.checksum) else "its checksum is wrong"
        return stand_in(partial)


def has_checksum(path: Path, checksum: str) -> bool:
    state = hashlib.new("md5" if len(checksum) == 32 else "sha256", usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: state).hexdigest() == checksum


def stand_in(path: Path) -> str | None:
    """Says what the file is, if it is one of the things that failed downloads leave behind."""
    with path.open("rb") as file:
        start = file.read(64).lstrip()
    if start.startswith(b"<"):
        return "it is a web page, left by a failed download"
    if start.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer; run `git lfs pull`"
    return None if start else "it is empty"
