"""Writes the entries of the leaderboard's baselines: all, or those named as arguments.

They run together, to share what they compute. The tests hold them to the contract.
"""

import sys
from pathlib import Path

from alfbench.submissions.benchmark import Benchmark
from alfbench.submissions.submit import Entrant

BOARD = Path(__file__).parents[1] / "reports" / "leaderboard"

benchmark = Benchmark(progress=True)
baselines = [each for each in benchmark.baselines if each.name in (sys.argv[1:] or [each.name])]
entrants = [Entrant(each.name, each.options, BOARD, author="alfbench") for each in baselines]
results = benchmark.play([{each.name: each.options} for each in baselines])
for entrant, played in zip(entrants, results, strict=True):
    entrant.write(benchmark, played)
    print(entrant.folder)
