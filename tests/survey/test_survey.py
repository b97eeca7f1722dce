"""Every selector, head and oracle, on sizes and features that nothing was tuned on."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import pytest
import torch

import peers
from alfbench import registry, take
from alfbench.batch import Batch
from alfbench.episodes import Shape
from alfbench.measures import Accuracy
from alfbench.planning import MAX_PAIRWISE_POOL
from alfbench.scheduler import batch_size
from alfbench_baselines.learners.nearest_mean import NearestMean
from support import make_pool, method

pytestmark = pytest.mark.filterwarnings("ignore")  # the peers' own

PEER_EPISODES = 3
LARGE_POOL = 5000  # above it, peers that hold a pool × pool matrix are left out


@dataclass(frozen=True)
class Case:
    ways: int = 5
    pool: int = 40  # per class
    dim: int = 128
    shots: int = 3
    imbalance: float | None = None
    episodes: int | None = None  # by default, a batch as a run would cut it


CASES = {
    "base": Case(),
    "1 episode": Case(episodes=1),
    "imbalanced": Case(imbalance=0.5),
    "pool 25": Case(pool=5, shots=2),
    "pool 3k": Case(pool=600),
    "pool 50k": Case(pool=10_000),
    "dim 16": Case(dim=16),
    "dim 16k": Case(dim=16_000),
    "2 ways": Case(ways=2),
    "20 ways": Case(ways=20),
    "100 ways": Case(ways=100, pool=15),
}
SELECTORS = [name for name in registry.registered("selector") if "prior" not in name]
SELECTORS.remove("recommended")
FROM_NO_LABEL = peers.SELECTORS | {
    "random": peers.random,
    "kmeans": partial(peers.kmeans, start="random"),
}


@lru_cache(1)
def features(case):
    """Overlapping classes, with a decaying spectrum and no negative value, as a backbone gives."""
    generator, members = torch.Generator().manual_seed(0), 20 + case.pool * 3 // 2
    members *= 4 if case.imbalance else 1
    draw = partial(torch.randn, generator=generator)
    latent = (0.5 * draw(case.ways + 2, 1, 64) + draw(case.ways + 2, members, 64)).flatten(0, 1)
    mixing = draw(64, case.dim) / (torch.arange(64)[:, None] + 3)
    rows = (latent @ mixing + 0.2 * draw(len(latent), case.dim)).relu()
    return rows, np.full(case.ways + 2, members)


def new_batch(case, head=None, initial=0):
    shape = Shape(case.ways, case.pool, 10, initial=initial, imbalance=case.imbalance)
    episodes = case.episodes or batch_size(shape, case.dim)
    return Batch(*features(case), head or NearestMean(), shape, 0, range(episodes))


def new_head(name):
    head = registry.load("learner", name).head().requires_grad_(False)
    head.calibrate(lambda: torch.zeros(1, 1))
    return head


def on_first_episodes(peer, *tensors):
    episodes = list(zip(*(tensor[:PEER_EPISODES].numpy() for tensor in tensors), strict=True))
    return lambda: [peer(*episode) for episode in episodes], len(episodes)


@pytest.mark.parametrize("name", SELECTORS)
@pytest.mark.parametrize("title", CASES)
def test_selector(compare, title, name):
    """One that can use labels starts from one of each class, and pays for its predictions."""
    case, select = CASES[title], method(name)
    size, ways = case.ways * case.pool, case.ways
    if select.traits.pairwise and size > MAX_PAIRWISE_POOL:
        pytest.skip("the pool is past its limit")
    batch, known = new_batch(case, initial=1), 0 if name in FROM_NO_LABEL else ways
    together = len(batch.numbers)
    if size <= LARGE_POOL:  # how long a clustering takes differs much between episodes
        batch = replace(batch, numbers=range(max(together, PEER_EPISODES)))
    order = torch.ones(len(batch.numbers), size).scatter(1, batch.initial, 0).argsort(stable=True)
    points, budget = take(batch.pool.features, order), ways * case.shots - known
    labels = batch.classes.gather(1, order[:, :known])

    def ours():
        for some, given in zip(points.split(together), labels.split(together), strict=True):
            pool = make_pool(some, 0, ways)
            pool.labelled, pool.labels = torch.arange(known).expand_as(given), given
            if select.traits.predictions:
                pool.logits = batch.head.logits(some[:, :known], given, some, ways)
            assert select(pool, budget).shape == (len(some), budget)

    def peer(points, labels):
        if name in peers.WITH_PREDICTIONS:
            return peers.WITH_PREDICTIONS[name](points, budget, labels, ways)
        return FROM_NO_LABEL[name](points, budget, *[ways] * (name == "probcover"))

    has_peer = name in FROM_NO_LABEL | peers.WITH_PREDICTIONS
    has_peer &= size <= LARGE_POOL or name not in ("probcover", "maxherding")
    has_peer &= name != "dpp" or budget <= case.dim  # DPPy refuses
    beside = on_first_episodes(peer, points, labels) if has_peer else ()
    compare("selectors", name, title, ours, len(points), *beside)


@pytest.mark.parametrize("name", [*peers.HEADS, "soft-kmeans"])
@pytest.mark.parametrize("title", [title for title in CASES if "pool" not in title])
def test_head(compare, title, name):
    case = CASES[title]
    batch = new_batch(case, new_head(name))
    support = torch.arange(case.ways * max(case.shots, 5)).expand(len(batch.numbers), -1)
    labelled, queries = batch.labelled(support), batch.queries

    def ours():
        given = labelled.features, labelled.labels, queries.features, case.ways
        return batch.head.logits_with_pool(*given, batch.pool.features).max(2).indices

    def peer(support, labels, queries):
        return len(set(labels)) > 1 and peers.HEADS[name](support, labels, queries)

    tensors = labelled.features, labelled.labels, queries.features
    assert (ours() == queries.labels).float().mean() > 1 / case.ways
    beside = on_first_episodes(peer, *tensors) if name in peers.HEADS else ()
    compare("heads", name, title, ours, len(support), *beside)


@pytest.mark.parametrize("name", registry.registered("bound"))
@pytest.mark.parametrize("title", CASES)
def test_oracle(compare, title, name):
    case, oracle = CASES[title], method(name)
    if name == "oracle-pool" and case.ways * case.pool > LARGE_POOL:
        pytest.skip("each step compares every pair of the pool")
    measure = Accuracy([case.ways * case.shots], by_class=False)

    def ours():
        assert measure(new_batch(case), oracle)["curve"].mean() > 100 / case.ways

    compare("oracles", name, title, ours, len(new_batch(case).numbers))
