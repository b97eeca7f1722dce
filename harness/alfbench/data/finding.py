"""Data sets by name."""

from dataclasses import replace
from pathlib import Path

from alfbench import registry
from alfbench.data.images import Dataset
from alfbench.data.imports import imported, imported_names
from alfbench.data.own import own_dataset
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
        return own_dataset(name, path)
    if record := imported(name):
        return own_dataset(name, record.path, None if record.path.exists() else record.splits)
    raise InputError(unknown_name("dataset", name, dataset_names()))
