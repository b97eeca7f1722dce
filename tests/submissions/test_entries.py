"""The entries that the repository holds."""

from pathlib import Path

import pytest

from alfbench import registry
from alfbench.submissions.benchmark import Benchmark
from alfbench.submissions.folder import read_record
from alfbench.submissions.verify import verify

BOARD = Path(__file__).parents[2] / "reports" / "leaderboard"


def test_every_baseline_has_an_entry_that_verifies():
    benchmark = Benchmark()
    random, verdicts = verify([BOARD / each.name for each in benchmark.baselines], benchmark)
    assert [verdict.problem for verdict in verdicts] == [None] * len(benchmark.baselines)
    assert verdicts[0].folder.name == "random"
    assert verdicts[0].scores.mean(0) == pytest.approx(random.mean(0), abs=0.03)


def test_recommended_is_the_best_installed_selector():
    records = [read_record(path.parent) for path in BOARD.glob("*/submission.json")]
    installed = [record for record in records if record.selector in registry.registered("selector")]
    best = max(installed, key=lambda record: sum(record.scores.values()))
    assert registry.load("selector", "recommended") is registry.load("selector", best.selector)
