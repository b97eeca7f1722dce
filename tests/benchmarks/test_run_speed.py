"""A whole run, from the features file to the report, beside a script of the peers."""

import numpy as np
import pytest

import alfbench
import peers
from support import TEST_BANK, real_bank

SUITE = {
    "episodes": 600,
    "datasets": {"name": "fc100", "features": str(TEST_BANK)},
    "learners": "nearest-mean",
    "shots": [1, 5],
    "selectors": list(peers.SELECTORS),
}
PEER_EPISODES = 20


def script(stratifications):
    """The same cells. Like a run, it gives the mean accuracy over all of them."""
    by_class, rng, scores = real_bank().features.reshape(20, 600, -1), np.random.default_rng(0), []
    labels, truth = np.repeat(range(5), 100), np.repeat(range(5), 15)
    for _ in range(PEER_EPISODES):
        drawn = np.stack([by_class[c, rng.permutation(600)[:115]] for c in rng.permutation(20)[:5]])
        pools, queries = drawn[:, :100], np.vstack(drawn[:, 100:])
        mixed = np.vstack(pools)
        for select in peers.SELECTORS.values():
            for shots in SUITE["shots"]:
                supports = [select(mixed, 5 * shots)]
                if "full" in stratifications:
                    supports.append(
                        np.hstack([100 * c + select(pools[c], shots) for c in range(5)])
                    )
                for rows in supports:
                    scores.append(
                        (peers.nearest_mean(mixed[rows], labels[rows], queries) == truth).mean()
                    )
    return 100 * np.mean(scores)


@pytest.mark.parametrize("stratifications", [["train"], ["full", "train"]], ids="+".join)
def test_whole_run(timed, stratifications, side):
    def run():
        suite = SUITE | {"stratification": stratifications}
        return alfbench.run(suite, fresh=True, device="cpu").summary["mean"].mean()

    work = run if side == "alfbench" else lambda: script(stratifications)
    episodes = SUITE["episodes"] if side == "alfbench" else PEER_EPISODES
    accuracy = timed("whole run", " and ".join(stratifications), episodes, work, 1, 0)
    assert 35 < accuracy < 55
