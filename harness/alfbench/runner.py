"""`alfbench run`."""

import re
import sys
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alfbench.errors import InputError
from alfbench.files import home
from alfbench.manifest import build_manifest, claim_folder
from alfbench.planning import plan as make_plan
from alfbench.progress import progress_bar
from alfbench.results import Results, write_results
from alfbench.scheduler.schedule import Schedule
from alfbench.scheduler.shards import Shard
from alfbench.scheduler.worker import Worker
from alfbench.store import Store, exclusively
from alfbench.suite.loading import SuiteLike
from alfbench.tensors import resolve_device

if TYPE_CHECKING:
    from alfbench.scheduler.cluster import Cluster

MAX_WORKERS = 256  # on one machine


def run(
    suite: SuiteLike,
    *,
    out: str | Path | None = None,
    episodes: int | None = None,
    data: str | Path | None = None,
    device: str = "auto",
    workers: int = 1,
    scheduler: Any = None,
    shard: str | None = None,
    fresh: bool = False,
    progress: bool = False,
    report: bool = True,
) -> Results:
    """Run a suite, given as a path, a bundled name or a dictionary, and write its results.

    Only what the store lacks is computed, unless `fresh`. `out` is `results/<name>` by default.
    `scheduler` is a Dask address, cluster or client. `shard`, such as "1/3", takes that part of
    every cell's episodes. Without `report`, no summary, table or figure is written.
    """
    _check_workers(workers, scheduler)
    # A cluster's workers may have a GPU where the driver, which trains and embeds, has none.
    driver = resolve_device(device if scheduler is None or device.lower() == "cpu" else "auto")
    plan = make_plan(suite, episodes=episodes, data=data)
    settings = plan.suite
    part = None if shard is None else Shard.parse(shard, settings.episodes)
    name = re.sub(r"\W+", "-", str(settings.name))[:100]
    folder = Path(out or Path("results", f"{name}-{part.number}-of-{part.of}" if part else name))
    with exclusively(str(folder.resolve())):
        changes = claim_folder(folder, settings, part)
    if progress and changes:
        print(f"will replace results in {folder} that differ in {changes}", file=sys.stderr)
    for training in plan.trainings if progress else []:
        print(f"will train {training}", file=sys.stderr)

    share, store = part.share(settings.episodes) if part else None, Store(home() / "store")
    with closing(_crew(workers, scheduler, device, settings.time_limit)) as crew:
        schedule = Schedule(plan, store, driver, crew.device, share, fresh, progress)
        with progress_bar(progress and schedule.total > 0) as bar:
            task = bar.add_task("episodes", total=schedule.total)
            crew.complete(schedule, partial(bar.advance, task))
    manifest = build_manifest(plan, schedule.runs, crew.device_name, part)
    with exclusively(str(folder.resolve())):
        claim_folder(folder, settings, part)  # another run may have finished meanwhile
        return write_results(plan, schedule.runs, manifest, folder.absolute(), report)


def _check_workers(workers: int, scheduler: Any) -> None:
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers must be from 1 to {MAX_WORKERS}, not {workers}")
    if workers > 1 and scheduler is not None:
        raise InputError("a scheduler brings its own workers; give one or the other")
    if (workers > 1 or scheduler is not None) and not find_spec("distributed"):
        raise InputError("several workers need Dask: pip install distributed cryptography")
    if workers > 1 and not find_spec("cryptography"):
        raise InputError("local workers need keys: pip install cryptography")


def _crew(workers: int, scheduler: Any, device: str, time_limit: float) -> "Worker | Cluster":
    if workers == 1 and scheduler is None:
        return Worker(resolve_device(device), time_limit)
    from alfbench.scheduler.cluster import Cluster

    return Cluster(workers if scheduler is None else None, scheduler, device, time_limit)
