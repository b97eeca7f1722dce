"""Runs part of the mini suite in every way that there is, and checks that no figure changes.

    python ci/same_results.py [WAY ...]

The ways are workers, shards, kills and scheduler; `slurm` runs only if it is named.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import alfbench
from alfbench.suite.loading import load_suite

KILLS = 20
PART = {"learners": "protonet", "shots": 5, "stratification": ["full", "none"], "episodes": 400}
SELECTOR = "def select(x, n, rng):\n return (x[:, 0] + rng.random(len(x))).argsort()[:n]"
ALFBENCH = [sys.executable, "-c", "from alfbench.cli import main; main()"]
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def started(*command: str) -> Iterator[subprocess.Popen[bytes]]:
    with Path("log").open("a") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.kill()


def running(out: str, *options: str):
    return started(*ALFBENCH, "run", "suite.yaml", "--device", "cpu", "--out", out, *options)


def succeed(process: subprocess.Popen[bytes]) -> None:
    if process.wait():
        sys.exit(Path("log").read_text()[-3000:])


def complete(out: str, *options: str) -> float:
    start = time.perf_counter()
    with running(out, *options) as process:
        succeed(process)
    return time.perf_counter() - start


def stored_blocks() -> int:
    return len(list(Path(os.environ["ALFBENCH_HOME"]).glob("store/*/[0-9]*.block")))


def workers(out: str, _: float) -> None:
    complete(out, "--workers", "2")


def shards(out: str, _: float) -> None:
    """At once, and on one cache."""
    with ExitStack() as stack:
        for process in [stack.enter_context(running(n, "--shard", f"{n}/3")) for n in "123"]:
            succeed(process)
    with started(*ALFBENCH, "report", *"123", "--out", out) as process:
        succeed(process)


def kills(out: str, seconds: float) -> None:
    """The clock starts when the imports are over, which is when a run takes its first lock."""
    rng, found, locks = random.Random(0), [], Path(os.environ["ALFBENCH_HOME"], "locks")
    while len(found) < KILLS:
        shutil.rmtree(locks, ignore_errors=True)
        with running(out) as process, suppress(subprocess.TimeoutExpired):
            while not locks.exists() and process.poll() is None:
                time.sleep(0.05)
            process.wait(rng.uniform(0, seconds / 4))
            succeed(process)
        found += [stored_blocks()] if process.returncode else []
    complete(out)
    print(f"blocks stored at each kill, of {stored_blocks()}: {found}")


def scheduler(out: str, _: float) -> None:
    """The workers have another folder, and one is killed for good."""
    file = ["--scheduler-file", str(Path("scheduler.json").absolute())]
    with ExitStack() as stack:
        stack.enter_context(started(*DASK, "scheduler", "--port", "0", *file, *LOOPBACK))
        Path("elsewhere").mkdir()
        with chdir("elsewhere"):
            worker = [*DASK, "worker", "--nthreads", "1", "--no-nanny", *file, *LOOPBACK]
            victim, _ = (stack.enter_context(started(*worker)) for _ in range(2))
        while not (Path(file[1]).exists() and (written := Path(file[1]).read_text())):
            time.sleep(0.1)
        driver = stack.enter_context(running(out, "--scheduler", json.loads(written)["address"]))
        while not stored_blocks() and driver.poll() is None:
            time.sleep(0.1)
        victim.kill()
        before = stored_blocks()
        succeed(driver)
        print(f"a worker was killed at block {before} of {stored_blocks()}")


def slurm(out: str, _: float) -> None:
    """On a cluster of one node, this one."""
    from dask_jobqueue import SLURMCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = {"scheduler_options": local, "worker_extra_args": LOOPBACK}
    with SLURMCluster(cores=1, memory="4GB", **options) as cluster:
        cluster.scale(jobs=2)
        alfbench.run("suite.yaml", out=out, device="cpu", scheduler=cluster)


def compare(out: str) -> None:
    ours, theirs = (pq.read_table(Path(run, "episodes.parquet")) for run in (out, "alone"))
    for column in (column for column in theirs.schema if column.name != "seconds"):
        values = [table[column.name] for table in (ours, theirs)]
        values = map(pc.list_flatten, values) if pa.types.is_list(column.type) else values
        np.testing.assert_array_equal(*(v.to_numpy() for v in values), err_msg=column.name)
    print(f"{out}: all {len(ours):,} rows equal those of one process", flush=True)


def main(names: list[str]) -> None:
    ways = {way.__name__: way for way in (workers, shards, kills, scheduler, slurm)}
    suite = load_suite("mini")[1].content
    with TemporaryDirectory() as folder, chdir(folder):
        Path("mine.py").write_text(SELECTOR)
        selectors = [*suite["selectors"], "./mine.py"]
        Path("suite.yaml").write_text(json.dumps(suite | PART | {"selectors": selectors}))
        os.environ["ALFBENCH_HOME"] = f"{folder}/home"
        seconds = complete("alone")
        for name in names or list(ways)[:-1]:
            os.environ["ALFBENCH_HOME"] = f"{folder}/home-{name}"
            ways[name](name, seconds)
            compare(name)


if __name__ == "__main__":
    main(sys.argv[1:])
