"""The engine: stratification, rounds, seeding, and what a selector may see."""

import gc
from types import FunctionType, ModuleType

import numpy as np
import pytest
import torch

import alfbench
from alfbench.batch import Batch
from alfbench.episodes import Episodes
from alfbench.measures import Accuracy
from alfbench.method import Method
from alfbench.protocol import Labelling
from alfbench.registry import registered
from support import method, real_batch, squared_distances

EVERYTHING = [*registered("selector"), *registered("bound")]


def spy(seen, predictions=False):
    @alfbench.traits(predictions=predictions, read_only=True)
    def select(pool, budget):
        seen.append(pool)
        return pool.unlabelled()[:, :budget]

    return Method("spy", select)


@pytest.mark.parametrize(("initial", "per_round"), [(0, None), (1, 3), (0, 3)])
def test_every_cell_can_be_rescored_from_its_picks(suite, initial, per_round):
    settings = suite(
        selectors=EVERYTHING, stratification=["full", "train"], shots=[1, 3], episodes=4
    )
    results = alfbench.run(settings | {"initial": initial, "per_round": per_round})
    assert not results.failures
    data = np.load("blobs.npz")
    plan = alfbench.plan(settings | {"initial": initial})
    bank = plan.cells[0].stage.source.load(torch.device("cpu"), False).bank
    drawn = alfbench.episodes.draw_episodes(
        bank.class_sizes, plan.cells[0].stage.shape, 0, range(4)
    )
    features, labels = data["features"], data["labels"]

    def accuracy(picks, rows):
        classes, rows = np.unique(labels[picks]), bank.file_rows[rows]
        means = [features[picks][labels[picks] == label].mean(0) for label in classes]
        return (
            100
            * (classes[squared_distances(features[rows], means).argmin(1)] == labels[rows]).mean()
        )

    for row in results.episodes.itertuples():
        pool = bank.file_rows[drawn.pool[row.episode]]
        picks = pool if row.selector == "all-labels" else row.picks
        assert set(picks) <= set(pool)
        assert row.score == pytest.approx(accuracy(picks, drawn.queries[row.episode]))
        assert row.classes_covered == len(set(labels[picks]))
        distances = squared_distances(features[pool], features[picks])
        assert row.pick_distance == pytest.approx(np.sqrt(distances.min(1)).mean(), abs=1e-4)
        agreeing = labels[picks][distances.argmin(1)] == labels[pool]
        assert row.pick_agreement == pytest.approx(100 * agreeing.mean())
        if row.selector in ("oracle-single", "oracle-batch", "oracle-swap", "oracle-approximate"):
            assert row.heldout == pytest.approx(accuracy(picks, drawn.heldout[row.episode]))
        else:
            assert np.isnan(row.heldout)
        if row.selector != "all-labels":
            assert len(set(picks)) == 3 * row.shots
        if row.stratification == "full" and row.selector != "all-labels":
            assert set(np.unique(labels[picks], return_counts=True)[1]) == {row.shots}
        if row.selector in registered("selector"):
            curve = [
                accuracy(picks[:size], drawn.queries[row.episode]) for size in row.curve_labels
            ]
            assert row.curve == pytest.approx(curve)


@pytest.mark.parametrize(
    ("initial", "per_round", "labels"),
    [
        (0, None, [9]),
        (1, None, [3, 9]),
        (1, 1, [3, 4, 5, 6, 7, 8, 9]),
        (0, 4, [4, 8, 9]),
        (3, 1, [9]),
    ],
)
def test_rounds(suite, initial, per_round, labels):
    results = alfbench.run(suite(shots=3, initial=initial, per_round=per_round))
    assert results.episodes["curve_labels"][0].tolist() == labels


def test_random_picks_cover_as_many_classes_as_counting_predicts():
    batch = real_batch(4000, dim=2, pool=100)
    covered = Accuracy([5], by_class=False)(batch, method("random"))["classes_covered"]
    missed = np.prod([(400 - pick) / (500 - pick) for pick in range(5)])
    assert covered.mean() == pytest.approx(5 * (1 - missed), abs=0.04)
    assert (covered == 5).mean() == pytest.approx(0.0392, abs=0.01)


@pytest.mark.parametrize("by_class", [False, True])
def test_a_selector_sees_the_labels_so_far_and_the_updated_learner(by_class):
    batch, seen = real_batch(initial=1), []
    supports = list(Labelling(batch, spy(seen, predictions=True), by_class).rounds([5, 10, 15]))
    for pool, support in zip(seen, supports[:2], strict=True):
        known, bought = (
            alfbench.take(pool.features, pool.labelled).view(4, -1, 256),
            batch.pool.at(support),
        )
        same = (known[:, :, None] == bought.features[:, None]).all(3).int().argmax(2)
        assert torch.equal(pool.labels.view(4, -1), bought.labels.gather(1, same))
        expected = batch.head.logits(
            bought.features, bought.labels, pool.features.view(4, -1, 256), 5
        )
        torch.testing.assert_close(pool.probabilities.reshape(4, -1, 5), expected.softmax(2))


def test_predictions_wait_for_two_classes_and_the_wait_is_charged():
    batch, seen = real_batch(60, ways=2), []
    [support] = Labelling(batch, spy(seen, predictions=True), by_class=False).rounds([4])
    assert support.shape == (60, 4)
    assert [pool.labelled.shape[1] for pool in seen] == [2, 3]
    for pool in seen:
        assert (pool.labels[:, :-1] == pool.labels[:, :1]).all()
        assert (pool.labels[:, -1] != pool.labels[:, 0]).all()


def test_nothing_hidden_can_be_reached_from_a_pool():
    batch, seen = real_batch(initial=1), []
    list(Labelling(batch, spy(seen, predictions=True), by_class=False).rounds([10]))
    hidden = (batch.inputs, batch.pool.labels, batch.queries.features)
    storages = {tensor.untyped_storage().data_ptr() for tensor in hidden}
    waiting, visited = seen[:], {}
    while waiting:
        item = waiting.pop()
        if id(item) not in visited and not isinstance(item, type | ModuleType | FunctionType):
            visited[id(item)] = item
            assert not isinstance(item, Batch | Episodes)
            assert not torch.is_tensor(item) or item.untyped_storage().data_ptr() not in storages
            waiting += gc.get_referents(item)
    assert id(batch.pool.features) in visited


def test_a_cell_does_not_depend_on_the_rest_of_its_suite(suite):
    settings = suite(selectors=EVERYTHING, shots=[1, 2], stratification=["full", "train"])
    together = alfbench.run(settings).episodes
    for name in ("gmm", "typiclust", "entropy", "dpp"):
        alone = alfbench.run(suite(selectors=name, episodes=7), fresh=True).episodes
        same = together.query("selector == @name and shots == 2 and stratification == 'train'")
        assert np.array_equal(np.stack(alone["picks"]), np.stack(same["picks"])[:7])


@pytest.mark.parametrize("ways", [2, 10, 100])
def test_one_label_per_class_and_then_one_at_a_time(suite, ways):
    labels = np.repeat(np.arange(100), 6)
    features = np.random.default_rng(0).normal(size=(100, 8))[labels] * 99
    np.savez("blobs.npz", features=features + np.arange(600)[:, None] % 6, labels=labels)
    sizes = {"ways": ways, "pool": "all", "queries": 2, "initial": 1, "per_round": 1, "episodes": 2}
    curves = alfbench.run(suite(selectors=["margin", "oracle-batch"], **sizes)).curves
    assert curves["labels"].tolist() == list(range(ways, 2 * ways + 1)) * 2
    assert (curves["mean"] == 100).all()
