"""What a run returns, and how it is written."""

import shutil
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

import alfbench_reports
from alfbench.cells import Cell, Plan, Stage
from alfbench.exhibit import exhibit
from alfbench.files import home
from alfbench.hashing import digest
from alfbench.records import SCHEMA, episode_rows
from alfbench.scheduler import StageRun
from alfbench_reports.analysis import Analysis, analyse_run
from alfbench_reports.files import RESULT_FILES, replacing, report_files, write_report
from alfbench_reports.folder import (
    EPISODES,
    EXHIBIT,
    MANIFEST,
    PROBES,
    STORED_FILES,
    StoredRun,
    write_json,
)
from alfbench_reports.manifest import ACCURACY, Subject


def _reporter() -> str:
    package = Path(alfbench_reports.__file__).parent
    paths = [path for path in sorted(package.rglob("*")) if "__pycache__" not in path.parts]
    return digest(*filter(Path.is_file, paths))


_AS_IMPORTED = _reporter()  # a file that is edited later is not the code that runs


@dataclass
class Results:
    folder: Path
    manifest: dict[str, Any]
    analysis: Analysis

    def __post_init__(self) -> None:
        # A copy on disk: a later run may replace the file, and it can be too large to hold.
        self._episodes = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._episodes.close)
        with (self.folder / EPISODES).open("rb") as file:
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
    plan: Plan, runs: dict[Stage, StageRun], manifest: dict[str, Any], folder: Path, report: bool
) -> Results:
    """The report is made from the stored files alone, just as `alfbench report` makes it."""
    with replacing(folder, RESULT_FILES) as staging:
        write_json(staging / MANIFEST, manifest)
        first_picks = _write_episodes(plan, runs, manifest, staging / EPISODES)
        if first_picks:
            write_json(staging / EXHIBIT, exhibit(plan, runs, first_picks), indent=None)
        if probes := list(_probes(plan, runs)):
            pd.concat(probes).to_parquet(staging / PROBES, compression="zstd", index=False)
        stored = StoredRun(staging)
        if not report:
            analysis = analyse_run(stored)
        elif _receipt(staging, folder).exists():
            for name in report_files(folder):
                shutil.copyfile(folder / name, staging / name)
            analysis = analyse_run(stored)
        else:
            analysis = write_report(stored, staging)
            (receipt := _receipt(staging, staging)).parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
    return Results(folder, stored.manifest, analysis)


def _receipt(stored: Path, report: Path) -> Path:
    """An empty file. It exists if this code has made that report from those stored files."""
    files = [*filter(Path.exists, (stored / name for name in STORED_FILES))]
    files += [report / name for name in report_files(report)]
    names, versions = [path.name for path in files], [*map(version, ("jinja2", "matplotlib"))]
    return home() / "reports" / digest(_AS_IMPORTED, _reporter(), names, versions, *files)


def _write_episodes(
    plan: Plan, runs: dict[Stage, StageRun], manifest: dict[str, Any], path: Path
) -> dict[Cell, list[int]]:
    """One cell is in memory at a time. Returns episode 0's picks, where there are classes."""
    first_picks = {}
    with pq.ParquetWriter(path, SCHEMA, compression="zstd") as writer:
        for cell in plan.cells:
            if cell not in runs[cell.stage].failures:
                writer.write_table(rows := episode_rows(runs[cell.stage], cell))
                picks = rows.filter(pc.field("episode") == 0)["picks"].to_pylist()
                if any(picks) and Subject(manifest, *cell.setting[:2]).metric == ACCURACY:
                    first_picks[cell] = picks[0]
    return first_picks


def _probes(plan: Plan, runs: dict[Stage, StageRun]) -> Iterator[pd.DataFrame]:
    for cell in plan.probes:
        if cell not in runs[cell.stage].failures:
            rho = runs[cell.stage].measures(cell)["rho"]
            seed = pd.array([cell.stage.source.training_seed] * len(rho), "UInt64")
            columns = {"training_seed": seed, "episode": runs[cell.stage].numbers, "rho": rho}
            yield pd.DataFrame(cell.key | columns)
