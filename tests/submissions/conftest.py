"""A small leaderboard, made once."""

import shutil
from pathlib import Path

import pytest

from alfbench.submissions.benchmark import Benchmark
from alfbench.submissions.submit import Entrant

SUITE = """
name: small-1
episodes: 12
pool: 20
queries: 50
datasets: [fc100, {name: skewed, images: fc100, imbalance: 1}]
learners: protonet
shots: [1, 5]
selectors: [random, coreset, kmeans, oracle-single]
"""
CENTRAL = '''def select(features, budget, rng):
    """Nearest to the <i>mean</i>."""
    return ((features - features.mean(0)) ** 2).sum(1).argsort()[:budget]  # </pre><script>
'''


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """The benchmark, a folder with four entries, and how the oracle played."""
    root = tmp_path_factory.mktemp("leaderboard")
    (root / "suite.yaml").write_text(SUITE)
    (root / "central.py").write_text(CENTRAL)
    selectors = ["random", "coreset", "kmeans", str(root / "central.py")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALFBENCH_HOME", str(root / "home"))
        benchmark = Benchmark(root / "suite.yaml")
        *results, oracle = benchmark.play([*selectors, "oracle-single"])
        for selector, played in zip(selectors, results, strict=True):
            Entrant(selector, {}, root / "board", author="Ada").write(benchmark, played)
    return benchmark, root / "board", oracle


@pytest.fixture
def small(original):
    return original[0]


@pytest.fixture
def board(original):
    """A copy, free to be spoilt."""
    return Path(shutil.copytree(original[1], "reports/leaderboard"))
