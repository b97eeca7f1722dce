"""k-means, GMM and TypiClust against scikit-learn and plain loops."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import chisquare
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from alfbench_baselines.toolbox.k_means import k_means
from support import make_pool, method, real_features, squared_distances, unit


def each_takes_its_nearest(distances):
    picks = []
    for row in distances:
        picks.append(next(int(i) for i in np.argsort(row, kind="stable") if i not in picks))
    return picks


def assert_equally_near(picks, distances):
    """Both members of a cluster of two are as near to its centre, so compare distances."""
    rows, expected = np.arange(len(picks)), each_takes_its_nearest(distances)
    np.testing.assert_allclose(distances[rows, picks], distances[rows, expected], atol=1e-6)


@pytest.mark.parametrize(("name", "seeding"), [("kmeans", "uniform"), ("kmeans++", "d2")])
@pytest.mark.parametrize("budget", [1, 5, 12])
@pytest.mark.parametrize("size", [100, 300], ids=["by distances", "by points"])
def test_kmeans_matches_scikit_learn_from_the_same_seeds(name, seeding, budget, size):
    pool = make_pool(real_features(8, size))
    picks, starts = method(name)(pool, budget), k_means(pool.geometry, budget, seeding).seeds
    for points, start, chosen in zip(pool.features.numpy(), starts, picks.tolist(), strict=True):
        peer = KMeans(budget, init=points[start.numpy()], n_init=1, tol=0).fit(points)
        assert_equally_near(chosen, squared_distances(peer.cluster_centers_, points))


def test_seeding_draws_by_squared_distance():
    points = np.array([[0.0], [1], [3], [7]])
    pool = make_pool(np.stack([points] * 20_000))
    seen = Counter(map(tuple, k_means(pool.geometry, 2).seeds.tolist()))
    law = squared_distances(points, points)
    law = law / law.sum(1, keepdims=True) / 4
    pairs = list(zip(*law.nonzero(), strict=True))
    assert chisquare([seen[p] for p in pairs], [20_000 * law[p] for p in pairs]).pvalue > 0.01


def test_later_rounds_go_to_clusters_without_a_label():
    corners = np.tile(np.eye(3) * 50, (10, 1)) + np.random.default_rng(0).normal(size=(30, 3))
    for name in ("kmeans++", "gmm", "typiclust"):
        picks = method(name)(make_pool(corners[None], labelled=1), 2)
        assert sorted((picks[0] % 3).tolist()) == [1, 2]


def plain_em(points, means, power):
    """Bae et al.'s equations with explicit differences, and the documented start and floor."""
    total = points.var(0)
    variance, floor = np.full_like(total, total.mean()), 1e-6 * total.mean() + 1e-5 * total
    weights, before = np.full(len(means), 1 / len(means)), -np.inf
    for _ in range(100):
        spread = variance**power
        joint = (
            np.log(weights) - ((points[:, None] - means) ** 2 / spread + np.log(spread)).sum(2) / 2
        )
        evidence = logsumexp(joint, axis=1, keepdims=True)
        shares = np.exp(joint - evidence)
        sizes = shares.sum(0) + 1e-6
        weights, means = sizes / len(points), shares.T @ points / sizes[:, None]
        squares = (shares[..., None] * (points[:, None] - means) ** 2).sum((0, 1))
        variance = squares / len(points) + floor
        if evidence.mean() - before < 1e-3:
            break
        before = evidence.mean()
    return ((points - means[:, None]) ** 2 / variance).sum(2)


@pytest.mark.parametrize("sqrt_variance", [False, True])
@pytest.mark.parametrize("budget", [1, 5, 10])
def test_gmm_matches_a_plain_loop(budget, sqrt_variance):
    pool = make_pool(real_features(5, 200))
    picks = method("gmm", sqrt_variance=sqrt_variance)(pool, budget)
    centres = k_means(pool.geometry, budget).centres(pool.geometry).numpy()
    for points, start, chosen in zip(pool.geometry.points.numpy(), centres, picks, strict=True):
        distances = plain_em(points, start, 0.5 if sqrt_variance else 1)
        rows, expected = np.arange(budget), each_takes_its_nearest(distances)
        np.testing.assert_allclose(distances[rows, chosen], distances[rows, expected], 1e-4, 1e-4)


def test_gmm_in_float32_agrees_with_float64():
    features = real_features(20, 500)
    single, double = (method("gmm")(make_pool(f), 5) for f in (features.float(), features))
    assert (single == double).float().mean() >= 0.95


def plain_typiclust(points, assignment, labelled, budget, strict):
    clusters = [np.flatnonzero(assignment == c).tolist() for c in range(labelled + budget)]
    free = [[i for i in members if i >= labelled] for members in clusters]
    kept, supply = [], 0
    for c in sorted(range(len(clusters)), key=lambda c: -len(clusters[c])):
        if free[c] and (len(clusters[c]) > 5 or supply < budget):
            kept.append(c)
            supply += len(free[c]) if strict else 1
    kept.sort(key=lambda c: (len(clusters[c]) - len(free[c]), -len(clusters[c]), c))
    while True:
        for members in filter(None, (free[c] for c in kept)):
            count = min(20, len(members) // 2)
            sparseness = np.zeros(1)
            if count:
                distances, _ = NearestNeighbors(n_neighbors=count).fit(points[members]).kneighbors()
                sparseness = (distances**2).mean(1)
            # Mutual nearest neighbours tie, so any of the densest is right.
            densest = [
                m for m, s in zip(members, sparseness, strict=True) if s < sparseness.min() + 1e-9
            ]
            members.remove((yield densest))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("size", "labelled", "budget"), [(300, 0, 5), (100, 0, 25), (100, 7, 9)])
def test_typiclust_matches_a_plain_loop(size, labelled, budget, strict):
    pool = make_pool(real_features(4, size), labelled)
    picks = method("typiclust", strict=strict)(pool, budget).tolist()
    assignments = k_means(
        pool.geometry.normalised(), labelled + budget, pairwise=True
    ).assignment.numpy()
    for points, assignment, chosen in zip(pool.features.numpy(), assignments, picks, strict=True):
        loop = plain_typiclust(unit(points), assignment, labelled, budget, strict)
        for previous, pick in zip([None, *chosen], chosen, strict=False):
            assert pick in loop.send(previous)


def test_two_centres_never_take_one_example():
    pool = make_pool(torch.tensor([[[0.0], [0], [0], [0], [9]]]))
    assert sorted(method("kmeans")(pool, 5)[0].tolist()) == [0, 1, 2, 3, 4]
