"""Times each command and protocol, for docs/performance.md: python ci/time_commands.py.

It needs idle cores. A command is a new process; the Python API is timed in this one, after its
imports. Both start from an empty store, and the second column is a rerun.
"""

import json
import os
import subprocess
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import alfbench

BOARD = Path(__file__).parents[1] / "reports" / "leaderboard"
SELECTOR = """
def select(features, budget, rng):
    return ((features - features.mean(0)) ** 2).sum(1).argsort()[:budget]
"""
BASE = {
    "datasets": "fc100",
    "learners": "simpleshot",
    "pool": 40,
    "shots": 3,
    "episodes": 1000,
    "selectors": ["random", "margin", "kmeans++"],
}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "1 episode": {"episodes": 1},
    "1,000 episodes": {},
    "10,000 episodes": {"episodes": 10_000},
    "full": {"stratification": "full"},
    "imbalanced": {"imbalance": 0.5},
    "rounds of 1": {"initial": 1, "per_round": 1},
    "spearman": {"spearman": 3},
    "a NumPy file": {"selectors": ["random", "central.py"]},
}
COMMANDS = [
    "--help",
    "list",
    "list selectors",
    "data",
    "run mistake.yaml",
    "run mini --dry-run",
    "run mini",
    "report results/mini",
    "gate results/mini --against results/mini",
    "check central.py",
    "submit central.py --board board",
    "verify board/central",
    f"leaderboard {BOARD}",
]


def seconds(work: Callable[[], Any]) -> str:
    start = perf_counter()
    work()
    return f"{perf_counter() - start:8.2f}"


def command(line: str) -> None:
    status = subprocess.run(["alfbench", *line.split()], capture_output=True).returncode
    assert status == (2 if "mistake" in line else 0), line


def main(folder: Path) -> None:
    Path("central.py").write_text(SELECTOR)
    Path("mistake.yaml").write_text(json.dumps(BASE | {"selectors": "gnm"}))
    os.environ["ALFBENCH_HOME"] = str(folder / "home")
    for line in COMMANDS:
        runs = 2 if line == "run mini" else 1
        figures = [seconds(partial(command, line)) for _ in range(runs)]
        print(f"{line[:44]:44}", *figures, flush=True)

    alfbench.run(BASE | {"seed": 1}, episodes=2)
    print(f"\n{'':20}  command    again      API    again")
    for number, (name, changes) in enumerate(PROTOCOLS.items()):
        Path("suite.yaml").write_text(json.dumps(BASE | changes | {"name": f"suite{number}"}))
        figures = []
        for work in (partial(command, "run suite.yaml"), partial(alfbench.run, "suite.yaml")):
            os.environ["ALFBENCH_HOME"] = str(folder / f"home-{number}-{len(figures)}")
            figures += [seconds(work), seconds(work)]
        print(f"{name:20}", *figures, flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        main(Path(scratch))
