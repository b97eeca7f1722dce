"""What a run returns, and how it is written."""

import json
import shutil
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from alfbench.cells import Plan, Stage
from alfbench.records import SCHEMA, episode_rows
from alfbench.scheduler import StageRun
from alfbench_reports import REPORT_FILES, Analysis, analyse, write_report

FILES = ("manifest.json", "episodes.parquet", *REPORT_FILES)


@dataclass
class Results:
    folder: Path
    manifest: dict[str, Any]
    analysis: Analysis

    def __post_init__(self) -> None:
        # A copy on disk: a later run may replace the file, and it can be too large to hold.
        self._episodes = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._episodes.close)
        with (self.folder / "episodes.parquet").open("rb") as file:
            shutil.copyfileobj(file, self._episodes)

    @property
    def summary(self) -> pd.DataFrame:
        """A row per cell."""
        return self.analysis.summary

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row per cell and episode, read on first use."""
        return pd.read_parquet(self._episodes)

    @property
    def curves(self) -> pd.DataFrame:
        """A row per cell and round."""
        return self.analysis.curves

    @property
    def spearman(self) -> pd.DataFrame:
        """A row per rank correlation."""
        return self.analysis.spearman

    @property
    def failures(self) -> list[str]:
        """Why cells failed. It is empty when all is well."""
        return list(dict.fromkeys(failure["error"] for failure in self.manifest["failed"]))


def write_results(
    plan: Plan, runs: dict[Stage, StageRun], manifest: dict[str, Any], folder: Path
) -> Results:
    """Nothing in the folder changes until every file is ready."""
    with TemporaryDirectory(dir=folder, prefix=".") as temporary:
        staging = Path(temporary)
        text = json.dumps(manifest, indent=2, default=repr)
        (staging / "manifest.json").write_text(text + "\n", "utf-8")
        with pq.ParquetWriter(staging / "episodes.parquet", SCHEMA, compression="zstd") as writer:
            analysis = analyse(_settings(plan, runs, writer), _probes(plan, runs), manifest)
        write_report(analysis, manifest, staging)
        for name in FILES:
            if (staging / name).exists():
                (staging / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
    return Results(folder, json.loads(text), analysis)


def _settings(
    plan: Plan, runs: dict[Stage, StageRun], writer: pq.ParquetWriter
) -> Iterator[pd.DataFrame]:
    """Write each setting's episodes and pass them on. Only one setting is in memory at a time."""
    finished = [cell for cell in plan.cells if cell not in runs[cell.stage].failures]
    for _, cells in groupby(finished, lambda cell: cell.setting):
        tables = []
        for cell in cells:
            rows = episode_rows(runs[cell.stage], cell)
            writer.write_table(rows)
            tables.append(rows.drop_columns("picks"))
        yield pa.concat_tables(tables).to_pandas(types_mapper=_keep_lists)


def _keep_lists(kind: pa.DataType) -> pd.ArrowDtype | None:
    return pd.ArrowDtype(kind) if pa.types.is_list(kind) else None


def _probes(plan: Plan, runs: dict[Stage, StageRun]) -> Iterator[pd.DataFrame]:
    for cell in plan.probes:
        if cell not in runs[cell.stage].failures:
            yield pd.DataFrame(cell.key | runs[cell.stage].measures(cell))
