"""`alfbench run`."""

import re
import sys
from collections import defaultdict
from pathlib import Path

from alfbench.cells import Cell, Stage
from alfbench.files import home
from alfbench.manifest import build_manifest, refuse_foreign_folder
from alfbench.planning import plan as make_plan
from alfbench.progress import progress_bar
from alfbench.results import FILES, Results, write_results
from alfbench.scheduler import StageRun
from alfbench.store import Store
from alfbench.suite.loading import SuiteLike
from alfbench.tensors import keep_freed_memory, resolve_device


def run(
    suite: SuiteLike,
    *,
    out: str | Path | None = None,
    episodes: int | None = None,
    data: str | Path | None = None,
    device: str = "auto",
    fresh: bool = False,
    progress: bool = False,
) -> Results:
    """Run a suite, given as a path, a bundled name or a dictionary, and write its results.

    Only what the store lacks is computed, unless `fresh`. `out` is `results/<name>` by default.
    """
    target = resolve_device(device)
    plan = make_plan(suite, episodes=episodes, data=data)
    settings = plan.suite
    folder = Path(out or Path("results", re.sub(r"\W+", "-", str(settings.name))[:100]))
    refuse_foreign_folder(folder, settings.name, FILES)
    folder.mkdir(parents=True, exist_ok=True)
    for training in plan.trainings if progress else []:
        print(f"will train {training}", file=sys.stderr)

    cells: dict[Stage, list[Cell]] = defaultdict(list)
    for cell in plan.cells + plan.probes:
        cells[cell.stage].append(cell)
    store = Store(home() / "store")
    runs = {
        stage: StageRun(stage, store, settings.seed, settings.episodes, target, progress)
        for stage in cells
    }
    work = [
        (runs[stage], block, due)
        for stage in cells
        for block, due in runs[stage].missing(cells[stage], fresh)
    ]

    keep_freed_memory()
    with progress_bar(progress and bool(work)) as bar:
        task = bar.add_task("episodes", total=sum(len(block) * len(due) for _, block, due in work))
        for stage_run, block, due in work:
            stage_run.compute(block, due, lambda done: bar.advance(task, done))
    return write_results(plan, runs, build_manifest(plan, runs, target), folder.absolute())
