"""scikit-activeml's strategies by name, against alfbench's own selectors."""

import sys

import numpy as np
import pytest
import torch

import alfbench
from alfbench.submissions.contract import CHECKS, load_selector, valid_picks
from alfbench.submissions.sample_pools import blobs
from alfbench_baselines.selectors.skactiveml import strategies
from support import make_pool, method, real_features


@pytest.mark.parametrize(
    ("theirs", "options", "ours"),
    [
        ("CoreSet", {}, "coreset"),
        ("MaxHerding", {"metric_dict": {"gamma": 1.0}}, "maxherding"),
        ("UncertaintySampling", {"method": "entropy"}, "entropy"),
    ],
)
def test_a_strategy_sees_the_labels_and_takes_its_options(theirs, options, ours):
    features, strategy = real_features(), load_selector(f"skactiveml:{theirs}", **options)
    assert torch.equal(strategy(make_pool(features, 5), 6), method(ours)(make_pool(features, 5), 6))


@pytest.mark.parametrize("name", sorted(set(strategies()) - {"EpistemicUncertaintySampling"}))
def test_every_strategy_runs(name):
    valid_picks(load_selector(f"skactiveml:{name}"), blobs(1, size=20, dim=6), 3)


@pytest.mark.parametrize("name", ["TypiClust", "Clue"])  # one raises, and one loses its seed
def test_the_adapter_makes_up_for_what_a_strategy_lacks(name):
    for check in CHECKS:
        check(load_selector(f"skactiveml:{name}"))


@pytest.mark.filterwarnings("ignore")
def test_a_filled_budget_is_counted_and_other_errors_are_not_hidden():
    pool = make_pool(np.zeros((1, 10, 4)), labelled=2)
    load_selector("skactiveml:TypiClust")(pool, 5)
    assert pool.fell_back.all()
    with pytest.raises(ValueError, match="two-class"):
        load_selector("skactiveml:EpistemicUncertaintySampling")(make_pool(real_features(1), 2), 5)


def test_in_a_suite(suite):
    selectors = ["coreset", "skactiveml:CoreSet"]
    scores = alfbench.run(suite(selectors=selectors, initial=1)).summary["mean"]
    assert scores[0] == scores[1]


def test_mistakes_are_explained(monkeypatch):
    with pytest.raises(alfbench.InputError, match=r"'Core' is none of .* CoreSet"):
        load_selector("skactiveml:Core")
    with pytest.raises(alfbench.InputError, match="did you mean 'metric'"):
        load_selector("skactiveml:coreset", metrik="cosine")
    monkeypatch.setitem(sys.modules, "skactiveml", None)
    with pytest.raises(alfbench.InputError, match="pip install scikit-activeml"):
        load_selector("skactiveml:CoreSet")
