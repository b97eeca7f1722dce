"""Each benchmark times one side of a comparison. The ratios are printed at the end."""

import time
from collections import defaultdict
from statistics import geometric_mean

import pytest

from alfbench.tensors import keep_freed_memory

SECONDS = defaultdict(dict)  # per episode, by (group, case) and then by side


@pytest.fixture
def timed(benchmark):
    def run(group, case, side, episodes, work, rounds=5, warmup_rounds=1):
        keep_freed_memory()
        time.sleep(0.3)  # the other side's threads spin for a while after their last job
        benchmark.group = f"{group}: {case}"
        result = benchmark.pedantic(work, rounds=rounds, warmup_rounds=warmup_rounds)
        SECONDS[group, case][side] = benchmark.stats.stats.median / episodes
        return result

    return run


def pytest_terminal_summary(terminalreporter):
    groups = defaultdict(dict)
    for (group, case), sides in SECONDS.items():
        if len(sides) == 2:
            groups[group][case] = sides["peer"], sides["alfbench"]
    for group, cases in groups.items():
        terminalreporter.section(f"{group}: ms per episode")
        for case, (peer, ours) in cases.items():
            times = f"peer {1e3 * peer:10.2f}   alfbench {1e3 * ours:8.3f}"
            terminalreporter.line(f"{case:28}{times}{peer / ours:9.1f}×")
        mean = geometric_mean(peer / ours for peer, ours in cases.values())
        terminalreporter.line(f"{'geometric mean':63}{mean:9.1f}×")
