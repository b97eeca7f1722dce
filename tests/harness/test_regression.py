"""Regression through the same engine, on grey tiles whose brightness gives their target."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch

import alfbench
from alfbench import registry
from alfbench.data.images import REGRESSION_SPLITS, Dataset, Images
from alfbench.episodes import Shape, draw_episodes
from alfbench.metrics import METRICS

SUITE = {"episodes": 6, "pool": 6, "queries": 3, "shots": 2, "datasets": "shapenet1d"}
MEAN = {"context-mean": {"backbone": "pixels"}}


class Tiles:
    def load(self, dataset, path, *splits):
        return [self.images(split, dataset.metric) for split in splits]

    @staticmethod
    def images(split, metric):
        levels = np.random.default_rng(len(split)).integers(256, size=(8 * 12, 1))
        pixels = np.broadcast_to(levels[..., None, None], (len(levels), 16, 16, 1)).astype(np.uint8)
        targets = levels * (np.array([[1.0]]) if metric == "degrees" else np.array([[0.5, 0.25]]))
        names = tuple(f"{split}/{number}" for number in range(8))
        return Images(pixels, names, np.full(8, 12), targets.astype(np.float32))


@pytest.fixture(autouse=True)
def _tiles(monkeypatch):
    for name, metric in (("shapenet1d", "degrees"), ("distractor", "pixels")):
        tiles = Dataset("", REGRESSION_SPLITS, Tiles(), name=name, side=16, metric=metric)
        monkeypatch.setattr(f"{registry.registered('dataset')[name].module}.{name}", tiles)
    for name in ("cnp", "anp"):
        recipes = registry.load("learner", name).recipes
        monkeypatch.setitem(recipes, "quick", replace(recipes["quick"], updates=100, episodes=2))
    monkeypatch.setattr("alfbench_baselines.backbones.process_encoders.WIDTH", 8)


def test_the_errors_by_hand():
    def score(metric, prediction, label):
        return METRICS[metric].score(torch.tensor([[prediction]]), torch.tensor([[label]])).item()

    assert score("pixels", [4.0, 6.0], [1.0, 2.0]) == 5
    assert score("degrees", [1.0, 0.0], [350.0]) == pytest.approx(10)
    assert score("degrees", [0.0, -1.0], [80.0]) == pytest.approx(170)
    assert score("degrees", [0.5, 0.5], [0.0]) == pytest.approx(60)  # where atan2 would say 45


@pytest.mark.parametrize(("learner", "dataset"), [("cnp", "distractor"), ("anp", "shapenet1d")])
def test_a_neural_process_beats_the_contexts_mean_with_every_selector(learner, dataset):
    selectors = [*registry.registered("selector"), *registry.registered("bound")]
    learners = [{learner: {"recipe": "quick"}}, MEAN]
    grid = {"datasets": dataset, "learners": learners, "selectors": selectors, "spearman": 1}
    results = alfbench.run(SUITE | grid)
    assert not results.failures
    errors = results.summary.groupby("learner")["mean"]
    assert errors.max()[learner] < errors.median()["pixels+context-mean"] * 0.7
    skipped = [entry["what"] for entry in results.manifest["not_applicable"]]
    assert f"entropy on {dataset}, {learner}" in skipped


def test_an_oracle_finds_the_least_error_and_its_gain_is_positive():
    selectors = ["random", {"oracle-batch": {"width": 15}}]
    results = alfbench.run(
        SUITE | {"datasets": "distractor", "learners": MEAN, "selectors": selectors}
    )
    images = Tiles.images("test", "pixels")
    drawn = draw_episodes(images.class_sizes, Shape(1, 6, 3, 3), 0, range(6))
    least = [
        min(
            np.linalg.norm(images.targets[queries] - images.targets[[*pair]].mean(0), axis=1).mean()
            for pair in combinations(pool, 2)
        )
        for pool, queries in zip(drawn.pool, drawn.queries, strict=True)
    ]
    np.testing.assert_allclose(
        results.episodes.query("selector != 'random'")["score"], least, atol=1e-3
    )
    random, oracle = results.summary.itertuples()
    assert oracle.gain == pytest.approx(random.mean - oracle.mean)
    assert oracle.gain > 0
