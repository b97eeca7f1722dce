"""Each test times alfbench beside a peer, or else beside its floor, with one thread for both."""

from collections import defaultdict
from time import process_time

import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from alfbench.tensors import keep_freed_memory
from survey.floor import floor_seconds, matrix_rate

SECONDS = 0.2  # for which a short piece of work is repeated
ROWS = defaultdict(list)


def least_seconds(work):
    times = []
    while sum(times) < SECONDS or (len(times) < 2 and times[0] < 10 * SECONDS):
        start = process_time()
        work()
        times.append(process_time() - start)
    return min(times)


@pytest.fixture
def compare():
    def record(group, name, case, ours, episodes, peer=None, peer_episodes=1):
        keep_freed_memory()
        with threadpool_limits(1):
            seconds = least_seconds(ours) / episodes
            ROWS[f"{group}: ms per episode"].append((name, case, 1e3 * seconds))
            if peer:
                ratio = least_seconds(peer) / peer_episodes / seconds
                ROWS[f"{group}: times as fast as the peer"].append((name, case, ratio))
            else:
                ratio = seconds * episodes / floor_seconds(ours)
                ROWS[f"{group}: times the floor"].append((name, case, ratio))

    return record


def pytest_terminal_summary(terminalreporter):
    for title, rows in ROWS.items():
        frame = pd.DataFrame(rows, columns=["", "case", "value"])
        table = frame.pivot_table("value", "", "case", sort=False)
        terminalreporter.section(title)
        terminalreporter.line(table.to_string(na_rep="", float_format=_rounded))
    with threadpool_limits(1):
        terminalreporter.line(f"\nThe floor's matrix rate: {matrix_rate() / 1e9:.0f} GFLOP/s")


def _rounded(value):
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"
