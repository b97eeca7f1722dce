"""Training and embedding end to end, on small images in CIFAR-10's layout."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.backends import cudnn

import alfbench
from alfbench import InputError
from alfbench.data.banks import read_bank
from alfbench.data.cifar import cifar10
from alfbench.network import Network
from alfbench.streams import Streams
from alfbench.training.augmentation import augment
from alfbench.training.checkpoint import Checkpoint
from alfbench.training.embedding import embed_images
from alfbench.training.lessons import random_support
from alfbench.training.trainer import Trainer
from alfbench_baselines.backbones.conv4 import conv4
from alfbench_baselines.learners.protonet import protonet
from support import command, real_batch, write_cifar

SUITE = {
    "episodes": 5,
    "ways": 2,
    "pool": 8,
    "queries": 4,
    "datasets": {"name": "cifar10", "path": "data"},
    "learners": "protonet",
    "selectors": "probcover",
}


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    write_cifar(cifar10, Path("data"), per_class=20)
    recipe = replace(protonet.recipes["quick"], updates=6, validate_every=2)
    monkeypatch.setitem(protonet.recipes, "quick", recipe)


def train(**options):
    return alfbench.train("protonet", "cifar10", data="data", **options)


@pytest.mark.parametrize("stratified", [True, False])
def test_an_interrupted_run_resumes_to_the_same_checkpoint(monkeypatch, stratified):
    step, updates, final = Trainer.step, [], []

    def interrupted(trainer):
        updates.append(trainer.update)
        if len(updates) == 6:
            raise KeyboardInterrupt
        step(trainer)
        final.append(trainer.network.backbone[0][0].weight.detach().clone())

    monkeypatch.setattr(Trainer, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(out="resumed", stratified=stratified)
    train(out="resumed", stratified=stratified)
    assert updates == [0, 1, 2, 3, 4, 5, 4, 5]
    train(out="straight", stratified=stratified)
    assert Path("resumed").read_bytes() == Path("straight").read_bytes()
    assert torch.equal(final[6], final[-1])
    assert final[-1].isfinite().all()
    assert not torch.equal(final[0], final[-1])


def test_the_checkpoint_is_the_best_on_validation_and_not_the_last(monkeypatch):
    def informative_at_update_four(network, images):
        calls.append(network.backbone[0][0].weight.detach().clone())
        assert images.class_names == ("frog", "horse")
        noise = np.random.default_rng(0).normal(size=(40, 2))
        return noise + np.repeat([[0], [9]], 20, axis=0) * (len(calls) == 2)

    calls = []
    monkeypatch.setattr("alfbench.training.trainer.embed_images", informative_at_update_four)
    checkpoint = Checkpoint.read(train())
    assert (checkpoint.record.update, checkpoint.record.validation_score) == (4, 100)
    assert torch.equal(checkpoint.weights["backbone.0.0.weight"], calls[1])


def test_bfloat16_is_recorded_and_changes_features_only_a_little():
    path = train(bfloat16=True, updates=1)
    assert Checkpoint.read(path).record.recipe.bfloat16
    exact, rounded = (
        read_bank(alfbench.embed(path, "a.npz", data="data", bfloat16=on)).features
        for on in (False, True)
    )
    assert 0 < np.linalg.norm(rounded - exact) < 0.03 * np.linalg.norm(exact)


def test_cudnn_is_exact_in_training_and_embedding_and_then_as_the_caller_set_it(monkeypatch):
    def settings():
        return cudnn.conv.fp32_precision, cudnn.deterministic, cudnn.benchmark

    def watched(network, pixels):
        if pixels.any():  # not the blank image that tells the features' number
            seen.add(settings())
        return prepared(network, pixels)

    prepared, seen = Network.prepared, set()
    monkeypatch.setattr(Network, "prepared", watched)
    monkeypatch.setattr(cudnn, "benchmark", True)
    alfbench.embed(train(updates=1), "a.npz", data="data")
    assert seen == {("ieee", True, False)}
    assert settings() == ("tf32", False, True)


def test_a_finished_checkpoint_is_never_replaced():
    before = train().read_bytes()
    with pytest.raises(InputError, match="differs in seed"):
        train(seed=1)
    assert train().read_bytes() == before


def test_a_suite_on_images_equals_one_on_their_embedded_features():
    with pytest.raises(InputError, match="run `alfbench train protonet cifar10 --stratified`"):
        alfbench.plan(SUITE)
    assert command("train", "protonet", "cifar10", "--data", "data") == 0
    for split in ("test", "val"):
        assert (
            command("embed", train(), "--data", "data", "--split", split, "--out", f"{split}.npz")
            == 0
        )
    assert read_bank(Path("test.npz")).features.shape == (40, 256)
    files = {"name": "mine", "features": "test.npz", "validation": "val.npz"}
    direct = alfbench.run(SUITE | {"datasets": "cifar10"}, data="data").episodes
    staged = alfbench.run(
        SUITE | {"datasets": files, "learners": "nearest-mean"}, fresh=True
    ).episodes
    assert list(map(list, direct["picks"])) == list(map(list, staged["picks"]))


def test_replacing_weights_at_the_same_path_changes_the_results():
    settings, distances = SUITE | {"learners": {"protonet": {"checkpoint": "w"}}}, set()
    for seed in (0, 1):
        train(out="new", seed=seed).replace("w")
        distances.add(alfbench.run(settings).summary["pick_distance"][0])
    assert len(distances) == 2


def test_classes_that_were_trained_on_cannot_be_tested_on():
    train()
    with pytest.raises(InputError, match="'airplane' is in both"):
        alfbench.plan(SUITE | {"datasets": {"name": "cifar10", "path": "data", "split": "all"}})
    alfbench.embed(train(), "seen.npz", split="train", data="data")
    embedded = {"datasets": {"name": "a", "features": "seen.npz"}, "learners": "nearest-mean"}
    with pytest.raises(InputError, match="'airplane' is in both"):
        alfbench.plan(SUITE | embedded)


def test_a_damaged_checkpoint_is_refused_by_name():
    path = train()
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{path.name}: damaged"):
        alfbench.plan(SUITE)


def test_an_images_features_do_not_depend_on_its_batch():
    [images] = cifar10.load(Path("data"), "test")
    backbone = Network(conv4.build(32), protonet.head(), 32, True)
    alone, among = embed_images(backbone, images.first(1)), embed_images(backbone, images)
    np.testing.assert_allclose(alone, among[::20], atol=1e-6)


def test_only_a_stratified_support_has_equal_class_counts():
    batch = real_batch(20, pool=40, initial=2)
    for stratified in (True, False):
        labels = batch.labelled(random_support(batch, stratified)).labels
        assert labels.shape == (20, 10)
        assert (np.sort(labels) == np.repeat(range(5), 2)).all() == stratified


def test_augmentation_shifts_and_mirrors():
    pixels = torch.zeros(2000, 32, 32, 3, dtype=torch.uint8)
    pixels[:, 10, 5] = 1
    _, rows, columns = augment(pixels, Streams.of([0]))[..., 0].nonzero().T
    assert len(rows) == 2000
    assert set(rows.tolist()) == set(range(6, 15))
    assert set(columns.tolist()) == {*range(1, 10), *range(22, 31)}
