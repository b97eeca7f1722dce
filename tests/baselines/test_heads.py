"""Heads against their definitions, and their closed-form lookaheads against refits."""

import numpy as np
import pytest
import torch
from sklearn.neighbors import NearestCentroid

from alfbench import registry, tensors
from alfbench_baselines.learners import nearest_mean_lookahead
from support import real_batch, real_features, squared_distances

HEADS = {
    **{n: {} for n in ("nearest-mean", "mahalanobis", "mahalanobis-upstream", "svm", "logistic")},
    "normalised-mean": {"transform": "l2n"},
    "linear": {"mask": True},
    "cosine": {"epochs": 3},
}


def logits_of(name, support, labels, queries, ways=5):
    head = registry.load("learner", name).head(**HEADS[name]).requires_grad_(False)
    return head.logits(support[None], torch.tensor([labels]), queries[None], ways)[0].numpy()


@pytest.mark.filterwarnings("ignore:.*zero standard deviation")
def test_nearest_mean_matches_scikit_learn():
    [points], labels = real_features(1), [0, 1, 2, 3, 4, 4, 2, 2, 0]
    logits = logits_of("nearest-mean", points[:9], labels, points[9:])
    peer = NearestCentroid().fit(points[:9].numpy(), labels)
    np.testing.assert_allclose(logits, -squared_distances(points[9:], peer.centroids_))
    assert (logits.argmax(1) == peer.predict(points[9:].numpy())).all()


@pytest.mark.parametrize("name", ["mahalanobis", "mahalanobis-upstream"])
@pytest.mark.parametrize("dim", [4, 64])
def test_mahalanobis_matches_dense_inverses(name, dim):
    [points], labels = real_features(1, dim=dim) * 5, np.repeat([0, 1, 2, 4], [4, 4, 1, 1])
    logits = logits_of(name, points[:10], labels.tolist(), points[10:])
    support, queries = points[:10].numpy(), points[10:].numpy()
    for label in (0, 1, 2, 4):
        members = support[labels == label]
        alone = members.var(ddof=1) if name == "mahalanobis-upstream" else 0
        own, share = (
            np.cov(members.T) if len(members) > 1 else alone,
            len(members) / (len(members) + 1),
        )
        metric = np.linalg.inv(share * own + (1 - share) * np.cov(support.T) + np.eye(dim))
        gaps = queries - members.mean(0)
        np.testing.assert_allclose(logits[:, label], -(gaps @ metric * gaps).sum(1))


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("labels", [[0, 0, 1, 3, 4], [0, 0, 0, 0, 1, 1, 1, 1, 2, 4], [3]])
def test_a_class_without_a_label_is_never_predicted(name, labels):
    [points] = real_features(1, dtype=torch.float32)
    logits = logits_of(name, points[: len(labels)], labels, points)
    labelled = np.isin(range(5), labels)
    assert np.isfinite(logits[:, labelled]).all()
    assert np.isneginf(logits[:, ~labelled]).all()


@pytest.mark.parametrize("name", HEADS)
def test_support_is_grouped_by_label_and_queries_are_independent(name):
    [points], labels = real_features(1), [4, 0, 3, 0, 1]
    logits = logits_of(name, points[:5], labels, points[5:80])
    reversed_support = logits_of(name, points[:5].flip(0), labels[::-1], points[5:80])
    # The order of the support decides what falls in which of SGD's batches.
    np.testing.assert_allclose(logits, reversed_support, atol=0.05 if name == "cosine" else 1e-9)
    np.testing.assert_allclose(logits[:1], logits_of(name, points[:5], labels, points[5:6]))


def assert_lookahead_is_a_refit(batch, size):
    support = torch.arange(size).repeat(len(batch.numbers), 1)
    counts = batch.query_lookahead(support)
    for candidate in range(size, counts.shape[1]):
        added = torch.cat([support, torch.full((len(support), 1), candidate)], dim=1)
        assert torch.equal(counts[:, candidate], batch.points(added, batch.queries))


@pytest.mark.parametrize("name", sorted(HEADS.keys() - {"cosine"}))
@pytest.mark.parametrize("size", [0, 1, 2, 5, 14])
@pytest.mark.parametrize(("dim", "imbalance"), [(256, None), (8, 0.5)])
def test_lookahead_equals_a_refit_per_candidate(name, size, dim, imbalance):
    assert_lookahead_is_a_refit(real_batch(3, name, dim=dim, pool=6, imbalance=imbalance), size)


@pytest.mark.parametrize("name", HEADS)
def test_lookahead_is_the_same_in_small_chunks(name, monkeypatch):
    monkeypatch.setitem(tensors.CHUNK, "cpu", 2000)
    monkeypatch.setattr(nearest_mean_lookahead, "KEPT_PRODUCTS", 0)
    assert_lookahead_is_a_refit(real_batch(2, name, pool=6), 7)


@pytest.mark.parametrize("name", ["nearest-mean", "mahalanobis"])
def test_lookahead_in_float32_seldom_rounds_a_tie_the_other_way(name):
    support = torch.arange(20).repeat(4, 1)
    single, double = (
        real_batch(4, name, dtype, pool=100).query_lookahead(support)
        for dtype in (torch.float32, torch.float64)
    )
    assert (single - double).abs().max() <= 1
    assert (single == double).float().mean() > 0.995


@pytest.mark.parametrize("scale", [1, 1e2, 1e4])
def test_mahalanobis_is_right_on_large_features(scale):
    single, double = (real_batch(2, "mahalanobis", d) for d in (torch.float32, torch.float64))
    single.inputs = single.inputs * scale
    double.inputs, support = single.inputs.double(), torch.arange(15).repeat(2, 1)
    assert torch.equal(*(batch.points(support, batch.queries) for batch in (single, double)))
    assert (
        single.query_lookahead(support) == double.query_lookahead(support)
    ).float().mean() > 0.99
    assert_lookahead_is_a_refit(double, 15)
