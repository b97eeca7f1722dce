"""Coreset, ProbCover and MaxHerding against scikit-activeml and plain loops."""

import numpy as np
import pytest
import torch
from skactiveml.pool import CoreSet, MaxHerding

from alfbench import Geometry
from alfbench_baselines.selectors.probcover import purity_radius
from alfbench_baselines.toolbox.k_means import k_means
from support import make_pool, method, real_features, squared_distances, unit


def known(size, labelled):
    """scikit-activeml's form of "these have labels"."""
    labels = np.full(size, np.nan)
    labels[labelled] = 0
    return labels


@pytest.mark.parametrize("labelled", [0, 4])
def test_coreset_matches_scikit_activeml(labelled):
    pool = make_pool(real_features(), labelled)
    for points, picks in zip(
        pool.features.numpy(), method("coreset")(pool, 15).tolist(), strict=True
    ):
        start = list(range(labelled)) or [picks.pop(0)]
        assert picks == CoreSet().query(points, known(100, start), batch_size=len(picks)).tolist()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("labelled", "sigma"), [(0, 1.0), (4, 0.5)])
def test_every_maxherding_pick_is_scikit_activemls_best(labelled, sigma, dtype):
    pool = make_pool(real_features(3, dtype=dtype), labelled)
    picks = method("maxherding", sigma=sigma)(pool, 25).tolist()
    peer = MaxHerding(metric_dict={"gamma": sigma**-2})
    for points, chosen in zip(pool.features.double().numpy(), picks, strict=True):
        for step, pick in enumerate(chosen):
            labels = known(100, [*range(labelled), *chosen[:step]])
            _, [gains] = peer.query(points, labels, np.arange(100), return_utilities=True)
            assert gains[pick] >= np.nanmax(gains) - 1e-6


def plain_probcover(points, labelled, budget, radius):
    distances, chosen = squared_distances(points, points), list(range(labelled))
    balls = distances < radius**2
    for _ in range(budget):
        uncovered = ~balls[chosen].any(0)
        scores = (balls & uncovered).sum(1) if uncovered.any() else distances[chosen].min(0)
        scores[chosen] = -1
        chosen.append(int(scores.argmax()))
    return chosen[labelled:]


@pytest.mark.parametrize("labelled", [0, 4])
@pytest.mark.parametrize("radius", [0.3, 0.5, 0.9])
def test_probcover_matches_a_plain_loop(labelled, radius):
    pool = make_pool(real_features(), labelled)
    picks = method("probcover", radius=radius)(pool, 20).tolist()
    assert picks == [plain_probcover(unit(x), labelled, 20, radius) for x in pool.features.numpy()]


@pytest.mark.parametrize("purity", [0.8, 0.95, 1.0])
def test_the_radius_is_the_largest_that_is_pure_enough(purity):
    geometry = make_pool(real_features()).geometry
    radii, assignments = purity_radius(geometry, 5, purity), k_means(geometry, 5).assignment
    for points, radius, cluster in zip(
        geometry.features, radii.numpy(), assignments.numpy(), strict=True
    ):
        nearest_foreign = np.where(
            cluster[:, None] != cluster, squared_distances(points, points), np.inf
        ).min(1)
        assert (nearest_foreign >= radius - 1e-9).mean() >= purity
        assert (nearest_foreign >= radius + 1e-9).mean() < purity


def test_the_radius_comes_from_validation_classes_where_there_are_some():
    pool = make_pool(real_features())
    pool.validation = Geometry(real_features(5, seed=1), make_pool(real_features(5)).rng)
    radius = purity_radius(pool.validation.normalised(), 5, 0.95).median().sqrt().item()
    picks = method("probcover")(pool, 10)
    assert torch.equal(picks, method("probcover", radius=radius)(pool, 10))
    assert not torch.equal(picks, method("probcover")(make_pool(pool.features), 10))


@pytest.mark.parametrize("dim", [6, 64])
def test_modified_coreset_matches_dense_inverses(dim):
    labels = np.array([0, 0, 0, 1, 1, 3, 0, 1])
    pool = make_pool(real_features(3, 50, dim=dim) * 5, len(labels), labels=labels)
    for points, picks in zip(
        pool.features.numpy(), method("modified-coreset")(pool, 6), strict=True
    ):
        support, chosen, metrics = points[: len(labels)], list(range(len(labels))), []
        overall = np.cov(support.T)
        for label in labels:
            members = support[labels == label]
            share, own = len(members) / (len(members) + 1), len(members) > 1 and np.cov(members.T)
            metrics.append(np.linalg.inv(share * own + (1 - share) * overall + np.eye(dim)))
        for pick in picks:
            gaps = [points - points[centre] for centre in chosen]
            nearest = np.min([(g @ m * g).sum(1) for g, m in zip(gaps, metrics, strict=True)], 0)
            assert pick == nearest.argmax()
            chosen.append(int(pick))
            metrics.append(np.linalg.inv(overall + np.eye(dim)))
