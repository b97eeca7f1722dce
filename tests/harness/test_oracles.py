"""Every oracle against a search that refits the head for each set it tries."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from alfbench import Examples
from alfbench.measures import CandidateCorrelation
from alfbench.oracles.search import Search
from support import method, real_batch

SIZES = (3, 6)


@pytest.fixture(params=["nearest-mean", "mahalanobis", "mahalanobis-upstream"])
def head(request):
    return request.param


class BruteForce:
    def __init__(self, batch, episode, targets, by_class):
        self.batch, self.by_class = batch, by_class
        self.features, self.labels = batch.pool.features[episode], batch.pool.labels[episode]
        self.targets = targets.features[episode], targets.labels[episode]
        self.initial = tuple(batch.initial[episode].tolist())
        self.score = cache(self.score)

    def score(self, chosen):
        rows, (queries, truth) = list(chosen), self.targets
        logits = self.batch.head.logits(
            self.features[None, rows], self.labels[None, rows], queries[None], 3
        )
        return int((logits[0].argmax(1) == truth).sum())

    def allowed(self, chosen, size):
        within_quota = not self.by_class or self.labels[list(chosen)].bincount().max() <= size // 3
        return len(set(chosen)) == len(chosen) and within_quota

    def beam(self, width):
        beams = [self.initial]
        for size in SIZES:
            while len(beams[0]) < size:
                grown = [(*beam, new) for beam in beams for new in range(len(self.labels))]
                distinct = {}
                for chosen in grown:
                    if self.allowed(chosen, size):
                        distinct.setdefault(frozenset(chosen), chosen)
                beams = sorted(distinct.values(), key=self.score, reverse=True)[:width]
            yield beams[0]

    def swap(self, sweeps):
        for chosen in self.beam(1):
            for slot in list(range(len(self.initial), len(chosen))) * sweeps:
                tries = [
                    (*chosen[:slot], new, *chosen[slot + 1 :]) for new in range(len(self.labels))
                ]
                chosen = max(
                    [chosen, *(t for t in tries if self.allowed(t, len(t)))], key=self.score
                )
            yield chosen


def chosen_by(name, batch, by_class=False, sizes=SIZES, **parameters):
    """`[episode][round]`."""
    rounds = [s.tolist() for s in method(name, **parameters)(Search(batch, sizes, by_class))]
    return [list(map(tuple, episode)) for episode in zip(*rounds, strict=True)]


@pytest.mark.parametrize(("by_class", "initial"), [(False, 0), (True, 0), (False, 1)])
@pytest.mark.parametrize(
    ("name", "targets", "search"),
    [
        ("oracle-single", "queries", lambda brute: brute.beam(1)),
        ("oracle-batch", "queries", lambda brute: brute.beam(2)),
        ("oracle-swap", "queries", lambda brute: brute.swap(20)),
        ("oracle-pool", "pool", lambda brute: brute.swap(2)),
    ],
)
def test_oracles_equal_brute_force(head, name, targets, search, by_class, initial):
    batch = real_batch(3, head, ways=3, pool=5, initial=initial)
    for episode, rounds in enumerate(chosen_by(name, batch, by_class)):
        assert rounds == list(search(BruteForce(batch, episode, getattr(batch, targets), by_class)))


@pytest.mark.parametrize("width", [1, 5])
def test_other_beam_widths(head, width):
    batch = real_batch(3, head, ways=3, pool=5)
    chosen = chosen_by("oracle-batch", batch, width=width)
    assert chosen == [
        list(BruteForce(batch, e, batch.queries, False).beam(width)) for e in range(3)
    ]
    assert width > 1 or chosen == chosen_by("oracle-single", batch)


@pytest.mark.parametrize("by_class", [False, True])
def test_a_wide_beam_finds_the_exhaustive_optimum(head, by_class):
    batch = real_batch(3, head, ways=3, pool=3)
    for episode, [chosen] in enumerate(chosen_by("oracle-batch", batch, by_class, [6], width=126)):
        brute = BruteForce(batch, episode, batch.queries, by_class)
        sets = [subset for subset in combinations(range(9), 6) if brute.allowed(subset, 6)]
        assert brute.allowed(chosen, 6)
        assert brute.score(chosen) == max(map(brute.score, sets))


def test_swapping_is_never_below_greedy_and_often_above():
    batch = real_batch(20, dtype=torch.float32)
    greedy, swapped = (
        batch.points(next(method(name)(Search(batch, [10], False))), batch.queries)
        for name in ("oracle-single", "oracle-swap")
    )
    assert (swapped >= greedy).all()
    assert (swapped > greedy).sum() >= 10


def test_the_pool_oracle_never_reads_a_query():
    batch, blind = real_batch(), real_batch()
    blind.queries = blind.heldout = None
    assert chosen_by("oracle-pool", batch) == chosen_by("oracle-pool", blind)


def test_candidate_correlation_matches_scipy():
    batch = real_batch(ways=3, pool=12)
    rho = CandidateCorrelation(shots=2)(batch, method("coreset"))["rho"]
    for episode in range(4):
        brute = BruteForce(batch, episode, batch.queries, False)
        start = tuple(int(i) for label in range(3) for i in (brute.labels == label).nonzero()[:2])
        candidates = [i for i in range(36) if i not in start]
        scores = torch.cdist(brute.features[candidates], brute.features[list(start)]).amin(1)
        gains = [brute.score((*start, candidate)) for candidate in candidates]
        assert rho[episode] == pytest.approx(spearmanr(scores, gains).statistic)


def test_candidate_correlation_is_undefined_when_no_candidate_matters():
    batch = real_batch(ways=3)
    batch.pool = Examples(
        batch.pool.features + 100 * batch.pool.labels[..., None], batch.pool.labels
    )
    batch.queries = Examples(
        100.0 * batch.queries.labels[..., None] + batch.queries.features, batch.queries.labels
    )
    assert np.isnan(CandidateCorrelation(shots=2)(batch, method("coreset"))["rho"]).all()
