"""Reads a folder of results, one setting at a time."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from alfbench_reports.escaping import from_spreadsheet
from alfbench_reports.manifest import KEY, SETTING

NEWEST_FORMAT = 1
MANIFEST, EPISODES, PROBES, EXHIBIT = STORED_FILES = (
    "manifest.json",
    "episodes.parquet",
    "probes.parquet",
    "exhibit.json",
)
_PARTS = ("suite", "versions", "banks", "selectors", "not_applicable", "failed")

Setting = tuple[str, str, int, str]


class ResultsError(ValueError):
    """Results cannot be read, merged or compared as asked."""


def read_json(path: Path, parts: tuple[str, ...]) -> dict[str, Any]:
    """A file of ours, which has a format version and these parts."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ResultsError(f"{path}: not valid JSON ({error})") from None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise ResultsError(f"{path}: alfbench did not write this file")
    if content["format"] > NEWEST_FORMAT:
        raise ResultsError(f"{path}: written by a later alfbench; upgrade to read it")
    if lacking := [part for part in parts if part not in content]:
        raise ResultsError(f"{path}: it lacks {lacking[0]!r}, so alfbench did not write it as such")
    return content


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    path.write_text(json.dumps(content, indent=indent, default=repr) + "\n", "utf-8")


class Rows:
    """A Parquet file with the key columns. It can be too large to hold at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.groups: dict[Setting, list[int]] = defaultdict(list)
        self._footer: pq.FileMetaData | None = None  # it grows with the cells, so it is read once
        with self._open() as file:
            self.schema, self._footer = file.schema_arrow, file.metadata
            if lacking := [name for name in (*KEY, "episode") if name not in self.schema.names]:
                raise ResultsError(f"{path}: it has no column {lacking[0]!r}")
            for group in range(file.num_row_groups):
                keys = file.read_row_group(group, SETTING).group_by(SETTING, use_threads=False)
                for key in keys.aggregate([]).to_pylist():
                    self.groups[tuple(key[name] for name in SETTING)].append(group)

    def table(self, setting: Setting, columns: list[str] | None = None) -> pa.Table:
        with self._open() as file:
            rows = file.read_row_groups(self.groups[setting], columns)
        for name, value in zip(SETTING, setting, strict=True):
            rows = rows.filter(pc.field(name) == value)
        return rows

    def frame(self, setting: Setting) -> pd.DataFrame:
        rows = self.table(setting, [name for name in self.schema.names if name != "picks"])
        return rows.to_pandas(ignore_metadata=True, types_mapper=_keep_lists)

    def distinct(self, setting: Setting, column: str) -> set[Any]:
        """Only None, where the results lack that column."""
        if column not in self.schema.names:
            return {None}
        return set(self.table(setting, [*SETTING, column])[column].unique().to_pylist())

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with self.path.open("rb") as file:
                yield pq.ParquetFile(file, metadata=self._footer)
        except (pa.ArrowException, OSError) as error:
            raise ResultsError(f"{self.path}: cannot be read ({error})") from None


def _keep_lists(kind: pa.DataType) -> pd.ArrowDtype | None:
    return pd.ArrowDtype(kind) if pa.types.is_list(kind) else None


class StoredRun:
    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).is_file():
            raise ResultsError(f"{folder}: not a folder of results: it holds no {MANIFEST}")
        self.folder, self.manifest = folder, read_json(folder / MANIFEST, _PARTS)
        self.episodes = Rows(folder / EPISODES)

    @cached_property
    def probes(self) -> Rows | None:
        """Each selector's rank correlation with the oracle, episode by episode."""
        return Rows(self.folder / PROBES) if (self.folder / PROBES).exists() else None

    @property
    def exhibit(self) -> dict[str, Any] | None:
        path = self.folder / EXHIBIT
        return read_json(path, (*SETTING, "points", "labels", "picks")) if path.exists() else None

    @property
    def summarised_probes(self) -> pd.DataFrame:
        """Version 0.1.0 kept only the mean of these correlations, in its `spearman.csv`."""
        path = self.folder / "spearman.csv"
        if not path.exists():
            return pd.DataFrame(columns=["analysis", *KEY])
        names = dict.fromkeys(["dataset", "learner", "selector"], from_spreadsheet)
        try:
            rows = pd.read_csv(path, converters=names)
            return rows[rows["analysis"] == "candidates"]
        except (ValueError, KeyError) as error:
            raise ResultsError(f"{path}: changed since it was written ({error})") from None

    def frames(self, rows: Rows | None) -> Iterator[pd.DataFrame]:
        """Each setting's rows in the suite's order, without those of cells that failed."""
        if rows is None:
            return
        failed = defaultdict(list)
        for cell in self.manifest["failed"]:
            if cell["analysis"] == (rows is not self.episodes):
                failed[tuple(cell[name] for name in SETTING)].append(cell["selector"])
        for setting in sorted(rows.groups, key=self._position):
            frame = rows.frame(setting)
            if len(frame := frame[~frame["selector"].isin(failed[setting])]):
                yield frame

    def _position(self, setting: Setting) -> list[int]:
        suite = self.manifest["suite"]
        pairs = [(bank["dataset"], bank["learner"]) for bank in self.manifest["banks"]]
        axes = (pairs, suite["shots"], suite["stratification"])
        values = (setting[:2], *setting[2:])
        return [[*axis, value].index(value) for axis, value in zip(axes, values, strict=True)]
