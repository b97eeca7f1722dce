"""Reads a copy of a data set afresh, and compares it with what is known of the official one."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from alfbench.data.download import has_checksum
from alfbench.data.images import Dataset
from alfbench.data.reader import Copy, Reader
from alfbench.errors import InputError


@dataclass
class Findings:
    sizes: dict[str, Counter[str]] = field(default_factory=dict)  # by split, then class
    verified: list[str] = field(default_factory=list)  # files with the official checksum
    differences: list[str] = field(default_factory=list)  # from the official data set
    duplicates: list[list[tuple[str, str]]] = field(default_factory=list)  # of splits and places


def check_copy(dataset: Dataset, path: Path | None, *splits: str) -> Findings:
    reader, findings = dataset.read, Findings()
    if not isinstance(reader, Reader):
        raise InputError(f"{dataset.name} is read by a plain function, which cannot be checked")
    dataset.require(path, *splits)
    known = {download.name: download.checksum for download in reader.downloads}
    known |= reader.checksums
    places: dict[bytes, list[tuple[str, str]]] = {}
    with Copy(dataset, reader, path) as copy:
        files = {file for split in splits for file in copy.files(split)}
        for file in sorted(map(Path, files)) if known else ():
            if checksum := known.get(file.name):
                if has_checksum(file, checksum):
                    findings.verified.append(file.name)
                else:
                    findings.differences.append(f"{file}: its checksum is not the official one")
        for split in splits:
            sizes = findings.sizes[split] = Counter()
            for chunk in copy.chunks(split):
                sizes.update(names := chunk.names.tolist())
                where = chunk.files or [f"an image of class {name!r}" for name in names]
                for image, place in zip(chunk.pixels, where, strict=True):
                    content = hashlib.sha256(image.tobytes()).digest()
                    places.setdefault(content, []).append((split, copy.as_given(place)))
            findings.differences += miscounted(dataset, split, list(sizes), sizes.values())
    findings.duplicates = [group for group in places.values() if len(group) > 1]
    return findings


def miscounted(
    dataset: Dataset, split: str, names: Sequence[str], sizes: Iterable[int]
) -> list[str]:
    """One line, if the split has classes with more or fewer images than official ones do."""
    if not isinstance(dataset.read, Reader) or not dataset.read.per_class:
        return []
    fewest, most = dataset.read.per_class
    odd = [(n, size) for n, size in zip(names, sizes, strict=True) if not fewest <= size <= most]
    official = str(most) if fewest == most else f"{fewest} to {most}"
    return [
        f"{len(odd)} of {len(names)} {split} classes lack the official {official} images: "
        f"{name!r} has {size}"
        for name, size in odd[:1]
    ]
