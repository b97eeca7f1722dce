"""A GPU draws the CPU's episodes, and every cell's mean is within 0.3 points of the CPU's."""

from dataclasses import astuple

import numpy as np
import pytest
import torch

import alfbench
from alfbench.episodes import Shape, draw_episodes
from alfbench.registry import registered
from alfbench.streams import Streams
from alfbench_baselines.bundle import BANKS
from reference_suite import MINI

GPU = torch.device("cuda")
KEY = ["dataset", "learner", "shots", "stratification", "selector"]
BANK = "-stratified-test.npz"
BUNDLED = sorted(
    path.name.removesuffix(BANK).split("-", 1) for path in BANKS.glob(f"fc100-*{BANK}")
)
SMALL = {"datasets": "fc100", "learners": "protonet", "pool": 20, "stratification": "train"}


@pytest.mark.parametrize(
    "shape", [Shape(5, 100, 15), Shape(3, 20, 5, 5, 2), Shape(5, 90, 5, 0, 1, 0.3)], ids=str
)
def test_the_episodes_are_the_same(shape):
    sizes = np.array([130, 600, 145, 120, 1300, 131, 600])
    here, there = (draw_episodes(sizes, shape, 7, range(500), d) for d in ("cpu", GPU))
    for ours, theirs in zip(astuple(here), astuple(there), strict=True):
        assert torch.equal(ours, theirs.cpu())


def test_the_random_numbers_are_the_same():
    streams = Streams.of(range(100), "test")
    assert (streams[:].uniform(999) == streams[:].uniform_on(GPU, 999).cpu().numpy()).all()


@pytest.fixture
def assert_means_agree(threads):
    def check(suite, episodes):
        threads(min(8, torch.get_num_threads()))
        runs = [alfbench.run(suite, episodes=episodes, device=d, out=d) for d in ("cuda", "cpu")]
        assert [run.failures for run in runs] == [[], []]
        there, here = (run.summary.set_index(KEY)["mean"] for run in runs)
        gaps = (there - here).abs()
        assert (gaps <= 0.3).all(), gaps.nlargest(8).to_string()

    return check


def test_the_mini_suite(assert_means_agree):
    assert_means_agree(MINI, 200)


def test_every_selector_and_bound_in_rounds(assert_means_agree):
    methods = [*registered("selector"), *registered("bound")]
    assert_means_agree(SMALL | {"shots": 2, "per_round": 5, "selectors": methods}, 200)


@pytest.mark.parametrize(("dataset", "learner"), BUNDLED)
def test_the_bundled_learners(assert_means_agree, dataset, learner):
    suite = SMALL | {"datasets": dataset, "learners": learner, "shots": 2}
    assert_means_agree(suite | {"selectors": ["random", "margin", "gmm"]}, 100)


def test_a_rerun_makes_the_same_picks():
    first, second = (
        np.concatenate(alfbench.run(MINI, episodes=50, device="cuda", fresh=True).episodes.picks)
        for _ in range(2)
    )
    assert (first == second).all()
