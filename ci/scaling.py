"""Times what docs/scaling.md reports: python ci/scaling.py. It needs two idle cores.

Every run is a new process with an empty store and one thread for each worker.
"""

import json
import os
import resource
import subprocess
import sys
from collections import Counter
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import alfbench
from alfbench.suite.loading import load_suite

MINI_EPISODES = 1600
SMALL = {"datasets": "fc100", "learners": "protonet", "shots": 5, "pool": 20}


def measure_here(suite: dict[str, Any], workers: int) -> dict[str, float]:
    from alfbench import results, runner
    from alfbench.scheduler import bench

    spent: Counter[str] = Counter()

    def timed(module: Any, name: str) -> Any:
        function = getattr(module, name)

        def timing(*arguments: Any, **options: Any) -> Any:
            start, result = perf_counter(), function(*arguments, **options)
            spent[name] += perf_counter() - start
            return result

        return patch.object(module, name, timing)

    with timed(runner, "make_plan"), timed(bench, "_measure"), timed(results, "write_report"):
        start = perf_counter()
        assert not alfbench.run(suite, out="out", device="cpu", workers=workers).failures
        seconds = perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"seconds": seconds, "overhead": seconds - spent.total(), "peak": peak}


def measure(suite: dict[str, Any], workers: int = 1) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        environment = os.environ | threads | {"ALFBENCH_HOME": folder}
        command = [sys.executable, __file__, json.dumps([suite, workers])]
        return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


def sweep(cells: int, episodes: int) -> dict[str, Any]:
    radii = [round(0.5 + number / 1000, 3) for number in range(cells)]
    return SMALL | {"episodes": episodes, "selectors": {"probcover": {"radius": radii}}}


def main() -> None:
    mini = load_suite("mini")[1].content | {"learners": "protonet", "episodes": MINI_EPISODES}
    one, two = measure(mini), measure(mini, workers=2)
    times = f"{one['seconds']:.1f} s and {two['seconds']:.1f} s"
    print(f"one worker and two: {times}, {one['seconds'] / two['seconds']:.2f}×")
    print(
        f"scheduling and storage: {one['overhead'] / one['seconds']:.1%} of the first", flush=True
    )
    base = measure(sweep(5, 3000))
    for name, suite in {"episodes": sweep(5, 30_000), "cells": sweep(50, 3000)}.items():
        more = measure(suite)
        times = f"{base['seconds']:.1f} s to {more['seconds']:.1f} s"
        memory = f"peak memory {base['peak']:.0f} MB to {more['peak']:.0f} MB"
        print(f"10× the {name}: {times}, {more['seconds'] / base['seconds']:.1f}×; {memory}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure_here(*json.loads(sys.argv[1]))))
    else:
        main()
