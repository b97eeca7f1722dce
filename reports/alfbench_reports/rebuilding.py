"""`alfbench report`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from alfbench_reports import manifest as manifests
from alfbench_reports.analysis import Analysis
from alfbench_reports.files import REPORT_FILES, RESULT_FILES, replacing, write_report
from alfbench_reports.folder import MANIFEST, ResultsError, StoredRun, read_json
from alfbench_reports.merging import merge, refuse_conflicts


@dataclass
class Report:
    folder: Path
    analysis: Analysis


def report(folders: Sequence[str | Path], out: str | Path | None = None) -> Report:
    """Rebuild one run's report in its folder, or merge runs into `out` (`results/merged`)."""
    distinct = {Path(folder).resolve(): Path(folder) for folder in folders}
    runs = [StoredRun(folder) for folder in distinct.values()]
    target = Path(out or (runs[0].folder if len(runs) == 1 else "results/merged"))
    if list(distinct) == [target.resolve()]:
        with replacing(target, REPORT_FILES) as staging:
            return Report(target, write_report(runs[0], staging))

    refuse_conflicts(runs)
    _refuse_to_overwrite(target, runs)
    with replacing(target, RESULT_FILES) as staging:
        merge(runs, staging)
        return Report(target, write_report(StoredRun(staging), staging))


def _refuse_to_overwrite(folder: Path, runs: Sequence[StoredRun]) -> None:
    """Only an earlier merge of these suites can be made again from its parts."""
    if folder.is_file():
        raise ResultsError(f"{folder}: is a file, where a folder for the report was expected")
    if (folder / MANIFEST).exists() and "runs" in (earlier := read_json(folder / MANIFEST, ())):
        suites = {part["name"] for run in runs for part in manifests.runs(run.manifest)}
        if lost := [part["name"] for part in earlier["runs"] if part["name"] not in suites]:
            message = f"holds the merged results of {lost[0]!r}; choose another --out"
            raise ResultsError(f"{folder}: {message}")
        return
    if present := [name for name in RESULT_FILES if (folder / name).exists()]:
        message = f"holds a {present[0]} that no merge wrote; choose another --out"
        raise ResultsError(f"{folder}: {message}")
