"""Every registered selector passes the contract that plug-ins are held to, and somewhat more."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from alfbench.registry import registered
from alfbench.submissions.contract import CHECKS, load_selector, valid_picks
from alfbench.submissions.sample_pools import DEGENERATE
from support import make_pool, method, real_features


@pytest.fixture(params=list(registered("selector")), scope="module")
def selector(request):
    return load_selector(request.param)


@pytest.mark.parametrize("check", CHECKS)
def test_contract(selector, check):
    check(selector)


def test_the_largest_features_that_a_bank_may_hold(selector):
    scale = 1e5 if selector.label == "modified-coreset" else 1e11  # its documented limit
    valid_picks(selector, scale * np.random.default_rng(0).normal(size=(3, 30, 16)), 6)


@given(st.integers(0, 2**32), st.integers(3, 30), st.integers(1, 6), st.data())
def test_any_small_pool_with_ties(selector, seed, size, dim, data):
    features = np.random.default_rng(seed).integers(0, 3, (3, size, dim))
    labelled = data.draw(st.integers(2, size - 1))
    valid_picks(selector, features, data.draw(st.integers(1, size - labelled)), labelled)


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
        ("typiclust", "eight equal rows and one other"),
        ("typiclust", "all zero"),
        ("probcover", "all zero"),
        ("dpp", "a budget above the rank"),
    ],
)
def test_fallbacks_are_recorded(name, case):
    features, budget = DEGENERATE[case]
    pool, ordinary = make_pool(features[None].astype(np.float32)), make_pool(real_features(1, 500))
    method(name)(pool, budget)
    method(name)(ordinary, 5)
    assert pool.fell_back.all()
    assert not ordinary.fell_back.any()
