"""Data sets by name."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from alfbench import registry
from alfbench.data.images import Dataset
from alfbench.data.imports import imported, imported_names
from alfbench.data.own import own_dataset
from alfbench.data.reader import Reader
from alfbench.errors import InputError, unknown_name


def dataset_names() -> list[str]:
    """Those that need no path: the registered ones, then the user's imported ones."""
    return list(dict.fromkeys([*registry.registered("dataset"), *imported_names()]))


def find_dataset(name: str, path: Path | None) -> Dataset:
    """The registered data set of that name, or else the user's own, at `path` or as imported."""
    name = name.lower()
    if name in registry.registered("dataset"):
        dataset: Dataset = registry.load("dataset", name)
        return dataset if dataset.name else replace(dataset, name=name)
    if path is not None:
        try:
            return own_dataset(name, path)
        except InputError as error:
            if nearest := get_close_matches(name, registry.registered("dataset"), n=1):
                hint = f"{name!r} was taken for your own set; did you mean {nearest[0]!r}?"
                raise InputError(f"{error}. {hint}") from None
            raise
    if record := imported(name):
        return own_dataset(name, record.path, None if record.path.exists() else record.splits)
    raise InputError(unknown_name("dataset", name, dataset_names()))


def describe_dataset(name: str) -> tuple[str, str]:
    """What it is, and where its images are if they are on this machine."""
    record = imported(name)
    if record and name not in registry.registered("dataset"):
        dataset = own_dataset(name, record.path, record.splits)  # its folder need not be read
    else:
        dataset = find_dataset(name, None)
    downloads = dataset.read.downloads if isinstance(dataset.read, Reader) else ()
    fetched = "downloaded" if any(download.target.exists() for download in downloads) else ""
    source = f"imported from {record.path}" if record else fetched
    return f"{dataset.summary}; {dataset.side} px", source
