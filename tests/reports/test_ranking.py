"""Tied ranks against SciPy's paired test and hand calculations."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from alfbench_reports.ranking import pairwise_p, rank
from alfbench_reports.statistics import holm


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_pairs_are_tested_as_scipy_tests_them():
    values = np.random.default_rng(0).normal([0, 0.2, 0.5, 1], 1, (40, 4))
    pairs = list(combinations(range(4), 2))
    peer = holm(np.array([stats.ttest_rel(values[:, a], values[:, b]).pvalue for a, b in pairs]))
    ours = pairwise_p(values[None])
    assert [ours[b, a] for a, b in pairs] == pytest.approx(peer)


def test_ranks_tie_unless_a_paired_test_separates():
    rng = np.random.default_rng(0)
    shared = rng.normal(50, 10, 200)  # it hides the gaps from a test that is not paired
    means = {"worst": 0, "close": 0.99, "best": 1}
    scores = {name: shared + rng.normal(mean, 1, 200) for name, mean in means.items()}
    assert rank(scores)["rank"].to_dict() == {"best": 1, "close": 1, "worst": 3}
    assert rank(scores, lower_is_better=True)["rank"].to_dict() == {
        "worst": 1,
        "best": 2,
        "close": 2,
    }


def test_seeds_that_tie_by_chance_prove_nothing():
    one_query_more = np.eye(3, 8)  # in another episode under each seed
    assert rank({"a": one_query_more, "b": 0 * one_query_more})["rank"].tolist() == [1, 1]


def test_ranks_without_noise_or_without_evidence():
    assert rank({"a": [1, 2], "b": [1, 2], "c": [0, 1]})["rank"].tolist() == [1, 1, 3]
    assert rank({"a": [1], "b": [9]})["rank"].to_dict() == {"b": 1, "a": 1}
    assert rank({"a": [1, 2]})["rank"].tolist() == [1]
    assert rank({}).empty
