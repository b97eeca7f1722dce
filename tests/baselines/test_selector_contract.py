"""Every registered selector is held to the same contract, on real and on degenerate pools."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from alfbench import Geometry, Pool
from alfbench.registry import registered
from support import make_pool, method, real_features

RNG = np.random.default_rng(0)
DEGENERATE = {
    "two positions": (np.repeat([[0.0, 1], [3, 2]], 5, axis=0), 6),
    "eight equal and one other": (np.array([[1.0, 1]] * 8 + [[5, 0]]), 6),
    "all zero": (np.zeros((10, 4)), 5),
    "constant column": (np.c_[RNG.normal(size=(100, 639)), np.ones(100)], 5),
    "large ReLU features": (10 * RNG.normal(size=(200, 640)).clip(0), 100),
    "budget above rank": (RNG.normal(size=(100, 8)), 25),
    "the whole pool": (RNG.normal(size=(12, 3)), 10),
    "one dimension": (RNG.normal(size=(12, 1)), 4),
    "huge": (1e11 * RNG.normal(size=(30, 16)), 6),
    "tiny": (1e-8 * RNG.normal(size=(30, 16)), 6),
}


@pytest.fixture(params=list(registered("selector")), scope="module")
def selector(request):
    return method(request.param)


def starts(selector):
    return (2,) if selector.traits.predictions else (0, 2)


def assert_valid(picks, pool, budget):
    assert picks.shape == (len(pool.features), budget)
    for chosen, allowed in zip(picks.tolist(), pool.unlabelled().tolist(), strict=True):
        assert len(set(chosen)) == budget
        assert set(chosen) <= set(allowed)


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_pools_get_a_full_distinct_budget(selector, case):
    features, budget = DEGENERATE[case]
    if (selector.label, case) == ("modified-coreset", "huge"):
        features = features / 1e6  # its documented limit
    for labelled in starts(selector):
        pool = make_pool(np.stack([features] * 3).astype(np.float32), labelled)
        assert_valid(selector(pool, budget), pool, budget)


@given(st.integers(0, 2**32), st.integers(3, 30), st.integers(1, 6), st.data())
def test_any_small_pool_with_ties(selector, seed, size, dim, data):
    labelled = data.draw(st.integers(min(starts(selector)), size - 1))
    budget = data.draw(st.integers(1, size - labelled))
    features = np.random.default_rng(seed).integers(0, 3, (3, size, dim)).astype(np.float32)
    pool = make_pool(features, labelled, seed=seed)
    assert_valid(selector(pool, budget), pool, budget)


def test_repeatable_and_leaves_shared_tensors_alone(selector):
    features = real_features(dtype=torch.float32)
    for labelled in starts(selector):
        pool = make_pool(features.clone(), labelled)
        views = [pool.geometry, pool.geometry.normalised()]
        shared = [getattr(v, n) for v in views for n in ("features", "points", "norms", "pairwise")]
        shared += [pool.labelled, pool.labels]
        before = [tensor.clone() for tensor in shared]
        assert torch.equal(selector(pool, 10), selector(make_pool(features, labelled), 10))
        assert all(map(torch.equal, shared, before))


def test_an_episode_does_not_depend_on_its_batch(selector):
    features = real_features(6)
    for labelled in starts(selector):
        together, pool = selector(make_pool(features, labelled), 8), make_pool(features, labelled)
        for episode in range(6):
            one = slice(episode, episode + 1)
            geometry = Geometry(features[one], pool.geometry.rng[one])
            alone = Pool(geometry, 5, pool.labelled[one], pool.labels[one], pool.rng[one])
            alone.logits = pool.logits[one] if labelled else None
            assert torch.equal(selector(alone, 8)[0], together[episode])


@pytest.mark.parametrize("name", ["coreset", "kmeans++", "gmm"])
def test_an_offset_far_from_the_origin_changes_nothing(name):
    features = (real_features(10, dtype=torch.float32) * 16).round()
    near, far = (method(name)(make_pool(features + offset), 5) for offset in (0, 30_000))
    assert (near == far).float().mean() > 0.9


@pytest.mark.parametrize("name", ["coreset", "kmeans++", "gmm", "dpp", "typiclust", "probcover"])
def test_rescaling_changes_nothing(name):
    features = real_features(dtype=torch.float32)
    picks = [method(name)(make_pool(features * scale), 5) for scale in (1, 2.0**-12, 2.0**12)]
    assert torch.equal(picks[0], picks[1])
    assert torch.equal(picks[0], picks[2])


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("typiclust", "eight equal and one other"),
        ("typiclust", "all zero"),
        ("probcover", "all zero"),
        ("dpp", "budget above rank"),
    ],
)
def test_fallbacks_are_recorded(name, case):
    features, budget = DEGENERATE[case]
    pool, ordinary = make_pool(features[None].astype(np.float32)), make_pool(real_features(1, 500))
    method(name)(pool, budget)
    method(name)(ordinary, 5)
    assert pool.fell_back.all()
    assert not ordinary.fell_back.any()
