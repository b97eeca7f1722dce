"""10,000 episodes of the mini suite: drawn, selected from and scored. Loading is not timed."""

from time import perf_counter

import pytest
import torch

import alfbench
from alfbench.files import home
from alfbench.scheduler import StageRun
from alfbench.store import Store
from alfbench.tensors import keep_freed_memory
from reference_suite import MINI

EPISODES, CPU_EPISODES = 10_000, 100


def computation(cells, episodes, device):
    store, device = Store(home() / "store"), torch.device(device)
    stages = {cell.stage for cell in cells}
    runs = [StageRun(stage, store, 0, episodes, device, False) for stage in stages]

    def compute():
        return sum(
            len(cell.measure(batch, cell.method)["curve"])
            for run in runs
            for block in run.blocks
            for batch in run.batches(block)
            for cell in cells
            if cell.stage is run.stage
        )

    return compute


@pytest.mark.parametrize("name", MINI["selectors"])
def test_one_selector(benchmark, report, name):
    [cell] = alfbench.plan(MINI | {"shots": 5, "stratification": "train", "selectors": name}).cells
    assert benchmark.pedantic(computation([cell], EPISODES, "cuda"), rounds=2) == EPISODES
    seconds, target = benchmark.stats.stats.min, 5 if name == "dpp" else 0.5
    report(name, f"{seconds:.3f} s", f"{target} s", seconds <= target)


def test_the_whole_suite(report, threads):
    def timed(work):
        start = perf_counter()
        return work(), perf_counter() - start

    cells = alfbench.plan(MINI).cells
    threads(2)
    keep_freed_memory()
    _, cpu = timed(computation(cells, CPU_EPISODES, "cpu"))
    done, computing = timed(computation(cells, EPISODES, "cuda"))
    results, whole = timed(lambda: alfbench.run(MINI, episodes=EPISODES, device="cuda"))
    assert done == results.summary["episodes"].sum() == EPISODES * len(cells)
    for what, seconds in {"mini": computing, "mini, with its store and report": whole}.items():
        ratio = cpu * EPISODES / CPU_EPISODES / seconds
        report(f"{what}: {seconds:.1f} s", f"{ratio:.0f}× 2 cores", "100×", ratio >= 100)
