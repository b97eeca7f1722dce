"""Each benchmark times one side of a comparison. The ratios are printed at the end."""

import time
from collections import defaultdict
from statistics import geometric_mean

import pytest
from threadpoolctl import threadpool_limits

from alfbench.tensors import keep_freed_memory

# On small inputs a peer's threads can get in each other's way, so it is also timed with one.
SIDES = ("alfbench", "peer", "one-thread peer")
SECONDS = defaultdict(dict)  # per episode, by (group, case) and then by side


@pytest.fixture(params=SIDES)
def side(request):
    return request.param


@pytest.fixture
def timed(benchmark, side):
    def run(group, case, episodes, work, rounds=5, warmup_rounds=1):
        keep_freed_memory()
        time.sleep(0.3)  # the other side's threads spin for a while after their last job
        benchmark.group = f"{group}: {case}"
        with threadpool_limits(1 if side == "one-thread peer" else None):
            result = benchmark.pedantic(work, rounds=rounds, warmup_rounds=warmup_rounds)
        SECONDS[group, case][side] = benchmark.stats.stats.median / episodes
        return result

    return run


def pytest_terminal_summary(terminalreporter):
    groups = defaultdict(dict)
    for (group, case), seconds in SECONDS.items():
        if len(seconds) == len(SIDES):
            groups[group][case] = [1e3 * seconds[side] for side in SIDES]
    for group, cases in groups.items():
        terminalreporter.section(f"{group}: ms per episode, and speed-up")
        terminalreporter.line(
            f"{'':28}" + "".join(f"{name:>17}" for name in (*SIDES, "over peer", "over the faster"))
        )
        ratios = [(peer / ours, min(peer, alone) / ours) for ours, peer, alone in cases.values()]
        for (case, times), pair in zip(cases.items(), ratios, strict=True):
            terminalreporter.line(
                f"{case:28}" + "".join(f"{t:17.3f}" for t in times) + _times(pair)
            )
        means = map(geometric_mean, zip(*ratios, strict=True))
        terminalreporter.line(f"{'geometric mean':79}{_times(means)}")


def _times(ratios):
    return "".join(f"{ratio:16.1f}×" for ratio in ratios)
