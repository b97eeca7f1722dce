"""`alfbench run`."""

import re
import sys
from functools import partial
from pathlib import Path

from alfbench.files import home
from alfbench.manifest import build_manifest, refuse_foreign_folder
from alfbench.planning import plan as make_plan
from alfbench.progress import progress_bar
from alfbench.results import FILES, Results, write_results
from alfbench.scheduler.schedule import Schedule
from alfbench.scheduler.worker import Worker
from alfbench.store import Store
from alfbench.suite.loading import SuiteLike
from alfbench.tensors import resolve_device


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

    schedule = Schedule(plan, Store(home() / "store"), target, target, None, fresh, progress)
    with progress_bar(progress and schedule.total > 0) as bar:
        advance = partial(bar.advance, bar.add_task("episodes", total=schedule.total))
        worker = Worker(target)
        for job, parcels in schedule.jobs():
            schedule.record(job, worker.compute(job, parcels, advance))
        del worker
    runs = schedule.runs
    return write_results(plan, runs, build_manifest(plan, runs, target), folder.absolute())
