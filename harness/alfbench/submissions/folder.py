"""A submission on disk. It comes from a stranger, so reading it runs nothing and trusts nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from unicodedata import category
from zipfile import ZipFile

import numpy as np
from pydantic import AfterValidator, BaseModel, JsonValue, StringConstraints, ValidationError

from alfbench.errors import InputError
from alfbench.files import replacing
from alfbench.hashing import digest
from alfbench.submissions.benchmark import Picks
from alfbench.suite.checks import is_file_name
from alfbench.suite.document import Document
from alfbench.suite.schema import located

RECORD, PICKS, SOURCE = "submission.json", "picks.npz", "selector.py"
MAX_BYTES = 1 << 20  # of each file
MAX_UNPACKED = 1 << 24


def _one_line(text: str) -> str:
    if any(category(character) in ("Cc", "Zl", "Zp") for character in text):
        raise ValueError("must be one line, without control characters")
    return text


def _no_other_file(selector: str) -> str:
    if is_file_name(selector) and selector != SOURCE:
        raise ValueError(f"must be {SOURCE}, or the name of an installed selector")
    return selector


_Line = AfterValidator(_one_line)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), _Line]


class Credit(BaseModel, extra="forbid"):
    """No hash covers these, so their author may correct them in place."""

    name: Name
    author: Name
    description: Annotated[str, StringConstraints(max_length=300), _Line] = ""


class Record(Credit):
    format: Literal[1]
    selector: Annotated[Name, AfterValidator(_no_other_file)]
    options: dict[str, JsonValue]
    suite: Name
    versions: dict[str, str]
    hashes: dict[str, str]
    scores: dict[str, float]  # each cell's mean accuracy, in percent


@dataclass(frozen=True)
class Submission:
    record: Record
    picks: Picks
    source: bytes | None  # None for an installed selector

    def hashes(self) -> dict[str, str]:
        """Of the content, so that line ends which git has converted change nothing."""
        record, lines = self.record, (self.source or b"").splitlines()
        source = np.frombuffer(b"\n".join(lines), np.uint8)
        return {
            "source": digest(record.selector, record.options, source),
            "picks": digest(*(np.sort(self.picks[cell]) for cell in sorted(self.picks))),
            "scores": digest(record.scores),
        }

    def write(self, folder: Path) -> None:
        with replacing(folder / PICKS) as temporary:
            write_picks(temporary, self.picks)
        if self.source is None:
            (folder / SOURCE).unlink(missing_ok=True)
        else:
            with replacing(folder / SOURCE) as temporary:
                temporary.write_bytes(self.source)
        with replacing(folder / RECORD) as temporary:
            temporary.write_text(self.record.model_dump_json(indent=2) + "\n", "utf-8")


def read_submission(folder: Path) -> Submission:
    record = read_record(folder)
    source = small_file(folder / SOURCE).read_bytes() if record.selector == SOURCE else None
    return Submission(record, read_picks(folder / PICKS), source)


def read_record(folder: Path) -> Record:
    text = small_file(folder / RECORD).read_text("utf-8-sig", errors="replace")
    try:
        return Record.model_validate_json(text)
    except ValidationError as error:
        raise located(error, Document(RECORD, folder)) from None


def write_picks(path: Path, picks: Picks) -> None:
    """As the gaps between sorted positions, which compress to half the size of the positions."""
    gaps = {cell: np.diff(np.sort(rows), prepend=0).astype("<u2") for cell, rows in picks.items()}
    np.savez_compressed(path, **gaps)  # type: ignore[arg-type]


def read_picks(path: Path) -> Picks:
    small_file(path)
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED >> 20} MB")
        with np.load(path) as gaps:
            return {cell: gaps[cell].astype(np.int64, casting="safe").cumsum(1) for cell in gaps}
    except Exception as error:  # zipfile, zlib and NumPy have a dozen ways to refuse a file
        raise InputError(f"{path.name} cannot be read: {error}") from error


def small_file(path: Path) -> Path:
    """A link is refused, or the site would publish whatever it points to."""
    if path.is_symlink() or not path.is_file():
        raise InputError(f"{path.name} is missing, or is not a plain file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_BYTES >> 20} MB")
    return path
