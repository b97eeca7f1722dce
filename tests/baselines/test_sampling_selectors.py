"""Random, the DPP and the uncertainty scores against enumeration, DPPy and SciPy."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import torch
from dppy.finite_dpps import FiniteDPP
from scipy.special import softmax
from scipy.stats import chi2_contingency, chisquare, entropy

from alfbench_baselines.selectors import dpp
from alfbench_baselines.toolbox import determinantal
from support import make_pool, method, real_features

DRAWS = 20_000


def assert_follows(picks, weights):
    seen = Counter(map(frozenset, picks.tolist()))
    assert seen.keys() <= weights.keys()
    expected = np.array(list(weights.values())) * len(picks) / sum(weights.values())
    assert chisquare([seen[subset] for subset in weights], expected).pvalue > 0.001


def volumes(kernel, labelled, budget):
    subsets = combinations(range(labelled, len(kernel)), budget)
    rows = {frozenset(subset): [*range(labelled), *subset] for subset in subsets}
    return {subset: np.linalg.det(kernel[np.ix_(row, row)]) for subset, row in rows.items()}


def test_random_is_uniform_over_unlabelled_sets():
    picks = method("random")(make_pool(torch.zeros(DRAWS, 7, 1), labelled=1), 3)
    assert_follows(picks, volumes(np.eye(7), 1, 3))


@pytest.mark.parametrize(
    ("dim", "labelled", "budget", "ridge"),
    [(9, 0, 3, 0), (5, 0, 3, 0), (9, 0, 1, 0), (8, 2, 2, 0), (2, 0, 4, 0.1)],
    ids=["gram", "dual", "one", "conditional", "ridge"],
)
@pytest.mark.parametrize("limit", [{}, {"ATTEMPTS": 1}, {"MOST_BY_REJECTION": 0}], ids=str)
def test_dpp_matches_exact_enumeration(monkeypatch, limit, dim, labelled, budget, ridge):
    for name, value in limit.items():
        monkeypatch.setattr(dpp, name, value)
    points = np.random.default_rng(1).normal(0.5, size=(7, dim)).astype(np.float32)
    pool = make_pool(np.stack([points] * DRAWS), labelled)
    picks = method("dpp", ridge=ridge)(pool, budget)
    kernel = points.astype(float) @ points.T
    kernel += ridge * kernel.diagonal().mean() * np.eye(7)
    assert_follows(picks, volumes(kernel, labelled, budget))
    assert not pool.fell_back.any()


def test_dpp_is_exact_however_poor_its_axes(monkeypatch):
    """With none, its rows are these features' own columns, which are far from orthogonal."""
    monkeypatch.setattr(determinantal, "SKEW", 0)
    rng = np.random.default_rng(1)
    points = rng.normal(size=(7, 4))[:, [0, 0, 1, 1, 2, 3]] + 0.1 * rng.normal(size=(7, 6))
    picks = method("dpp")(make_pool(np.stack([points] * DRAWS)), 3)
    assert_follows(picks, volumes(points @ points.T, 0, 3))


def test_a_repeated_label_conditions_dpp_once():
    points = np.random.default_rng(1).normal(size=(7, 5))
    pool = make_pool(np.stack([points[[0, *range(7)]]] * DRAWS), labelled=2)
    assert_follows(method("dpp")(pool, 2) - 1, volumes(points @ points.T, 1, 2))


def test_dpp_above_the_rank_follows_its_documented_ridge():
    points = np.random.default_rng(1).normal(size=(6, 2))
    pool, kernel = make_pool(np.stack([points] * DRAWS)), points @ points.T
    picks = method("dpp")(pool, 4)
    assert_follows(picks, volumes(kernel + 1e-6 * kernel.diagonal().mean() * np.eye(6), 0, 4))
    assert pool.fell_back.all()


def test_dpp_includes_real_examples_as_often_as_dppy():
    [points] = real_features(1, 40)
    ours = method("dpp")(make_pool(points.float().repeat(2000, 1, 1)), 10).flatten()
    peer, state = FiniteDPP("likelihood", L=(points @ points.T).numpy()), np.random.RandomState(0)
    theirs = np.ravel([peer.sample_exact_k_dpp(10, random_state=state) for _ in range(2000)])
    counts = [np.bincount(picks, minlength=40) for picks in (ours, theirs)]
    assert chi2_contingency(counts).pvalue > 0.01
    assert chisquare(counts[0]).pvalue < 1e-6  # so a uniform sampler would not pass


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("entropy", lambda p: entropy(p, axis=1)),
        ("margin", lambda p: np.sort(p)[:, -2] - p.max(1)),
        ("least-confidence", lambda p: 1 - p.max(1)),
    ],
)
def test_uncertainty_matches_its_definition(name, score):
    pool = make_pool(real_features() / 4, labelled=4)  # the fifth class has no label
    for logits, picks in zip(pool.logits.numpy(), method(name)(pool, 20).tolist(), strict=True):
        assert picks == (4 + np.argsort(-score(softmax(logits[4:], axis=1)))[:20]).tolist()


@pytest.mark.parametrize("name", ["entropy", "margin", "least-confidence"])
def test_uncertainty_still_ranks_saturated_predictions(name):
    pool = make_pool(torch.zeros(1, 6, 1), labelled=2, ways=2)
    pool.logits = torch.tensor([[[0, 0], [0, 0], [0, 300], [90, 0], [0, 200], [60.0, 0]]])
    assert method(name)(pool, 4).tolist() == [[5, 3, 4, 2]]
