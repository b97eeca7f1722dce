"""Measures how often the intervals cover, and how often the gate is wrong: python ci/simulate.py

It scores real episodes several times, changing only the selectors' random streams. Episodes have
independent streams, so choosing one of those scores for each episode gives a further such run.
"""

from tempfile import TemporaryDirectory

import numpy as np

import alfbench
from alfbench import registry
from alfbench_reports.gate.comparison import compare
from alfbench_reports.gate.reference import Scores
from alfbench_reports.manifest import SETTING
from alfbench_reports.statistics import bootstrap_means, estimate, percentile_interval

SELECTORS = ["random", "coreset", "dpp", "typiclust", "kmeans", "kmeans++", "gmm"]  # all draw
STREAMS, EPISODES = 3, 600
rng = np.random.default_rng(0)


@alfbench.traits(read_only=True)
def select(pool, budget, name="random", stream=0):
    """A built-in selector with another random stream. The suite below lists this file."""
    pool.rng = pool.rng.fork(stream)
    pool.geometry = alfbench.Geometry(pool.features, pool.rng.fork("geometry"))
    return registry.load("selector", name)(pool, budget)


def real_scores():
    """As `[setting, selector, stream, episode]`, and those of `oracle-pool` for one setting."""
    variants = [
        {__file__: {"name": name, "stream": stream}}
        for name in SELECTORS
        for stream in range(STREAMS)
    ]
    suite = {"datasets": "fc100", "learners": "protonet", "episodes": EPISODES}
    grid = {"stratification": ["train", "none", "full"], "selectors": variants}
    with TemporaryDirectory() as out:
        rows = alfbench.run(suite | grid, out=out, progress=True).episodes
        oracle = alfbench.run(suite | {"shots": 1, "selectors": "oracle-pool"}, out=out).episodes
    settings = [part["score"] for _, part in rows.groupby(SETTING, sort=False)]
    return np.reshape(settings, (-1, len(SELECTORS), STREAMS, EPISODES)), oracle["score"].to_numpy()


def one_seed(scores):
    """The episodes that were scored stand for all episodes, so the true means are known."""
    gains = scores[:, 1:] - scores[:, :1]
    for name, cells in (("mean", scores), ("gain", gains[gains.std((2, 3)) > 0])):
        population = cells.reshape(-1, STREAMS * EPISODES)
        for episodes in (50, 600):
            covered = []
            for cell in population:
                found = estimate(rng.choice(cell, (1, episodes, 10_000)))
                covered.append(100 * np.mean(abs(found.mean - cell.mean()) < found.ci95))
            print(f"{name}, {episodes} episodes: {min(covered):.1f} to {max(covered):.1f}% covered")


def several_seeds(scores):
    """Two streams stand for what an episode shares between seeds, and what it does not."""
    shared, own = scores[0, 0, :2].mean(0), (scores[0, 0, 0] - scores[0, 0, 1]) / 2
    for seeds in (2, 3, 5, 10):
        covered = []
        for spread in (0, 0.25, 0.5, 1, 2, 4):  # between seeds, in points
            hits = []
            for _ in range(20):
                values = rng.choice(shared, (EPISODES, 500)) + rng.normal(
                    0, spread, (seeds, 1, 500)
                )
                found = estimate(values + rng.choice(own, values.shape))
                hits.append(abs(found.mean - shared.mean() - own.mean()) < found.ci95)
            covered.append(100 * np.mean(hits))
        print(f"mean, {seeds} seeds: {min(covered):.1f} to {max(covered):.1f}% covered")


def headroom(scores, oracle):
    gains = np.stack([scores[0, -1, 0], oracle], 1) - scores[0, 0, 0, :, None]
    truth = np.divide(*gains.mean(0))
    for seeds, spread in ((1, 0), (3, 1), (5, 1)):
        hits = []
        for trial in range(2000):
            values = rng.choice(gains, EPISODES) + rng.normal(0, spread, (seeds, 1, 2))
            low, high = percentile_interval(np.divide(*bootstrap_means(values, f"{trial}").T))
            hits.append(low < truth < high)
        print(f"headroom, {seeds} seeds: {np.mean(hits):.1%} covered")


def gate(scores, trials=1000):
    cells = np.tile(scores.reshape(-1, STREAMS, EPISODES), (2, 1, 1))  # as many as `mini` has
    manifest = {"banks": [], "failed": []}
    key = {"dataset": "", "learner": "", "shots": 0, "stratification": "", "episodes": {}}

    def run(streams, drops):
        chosen = np.take_along_axis(cells, streams % STREAMS, 1) - drops[:, None, None]
        return [
            Scores.model_construct(**key, selector=f"{index}", scores=each)
            for index, each in enumerate(chosen)
        ]

    for tolerance, drop in ((0.5, 0), (0, 0), (0.5, 3), (0.5, 2)):
        failures = 0
        for _ in range(trials):
            streams, drops = (
                rng.integers(STREAMS, size=(len(cells), 1, EPISODES)),
                np.zeros(len(cells)),
            )
            reference = run(streams, drops)
            drops[planted := rng.integers(len(cells))] = drop
            others = streams + rng.integers(1, STREAMS, streams.shape)
            outcomes = compare(run(others, drops), manifest, reference, tolerance)
            failures += not all(o.passed for o in ([outcomes[planted]] if drop else outcomes))
        what = f"gate, {len(cells)} cells, tolerance {tolerance}, drop {drop}"
        print(f"{what}: fails {failures} of {trials}")


if __name__ == "__main__":
    scores, oracle = real_scores()
    one_seed(scores)
    several_seeds(scores)
    headroom(scores, oracle)
    gate(scores)
