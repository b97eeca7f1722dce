"""What several test files need: real features, and pools and batches made of them."""

import pickle
import sys
from functools import cache
from unittest.mock import patch

import numpy as np
import torch

from alfbench import Geometry, Pool, Sizes, cli, registry, seeded, take
from alfbench.batch import Batch
from alfbench.data.banks import read_bank
from alfbench.episodes import Shape
from alfbench.streams import Streams
from alfbench.suite.choices import choose_method
from alfbench.suite.document import Document
from alfbench.suite.schema import Choice
from alfbench_baselines.learners.protonet import protonet

TEST_BANK = protonet.bundled / "fc100-protonet-stratified-test.npz"


@cache
def real_bank():
    return read_bank(TEST_BANK)


def real_batch(episodes=4, head="nearest-mean", dtype=torch.float64, dim=256, seed=0, **shape):
    bank, head = real_bank(), registry.load("learner", head).head().requires_grad_(False)
    features = torch.as_tensor(bank.features[:, :dim], dtype=dtype)
    shape = Shape(**{"ways": 5, "pool": 20, "queries": 15, "heldout": 15} | shape)
    return Batch(features, bank.class_sizes, head, shape, seed, range(episodes))


def real_features(episodes=4, size=100, **options):
    return real_batch(episodes, pool=size // 5, **options).pool.features


def make_pool(features, labelled=0, ways=5, seed=0, labels=None):
    """The first `labelled` examples have labels, which cycle over the classes."""
    features = torch.as_tensor(features)
    streams = Streams.of(range(len(features)), "test", seed)
    positions = torch.arange(labelled).repeat(len(features), 1)
    labels = positions % ways if labels is None else torch.tensor(labels).expand_as(positions)
    pool = Pool(Geometry(features, streams), ways, positions, labels, streams.fork("own"))
    if labelled:
        pool.logits = protonet.head().logits(take(features, positions), labels, features, ways)
    return pool


def method(name, **parameters):
    choice = Choice.model_validate({name: parameters})
    return choose_method(choice, Document("test", TEST_BANK.parent), ())


def squared_distances(a, b):
    return ((np.asarray(a)[:, None] - np.asarray(b)[None]) ** 2).sum(-1)


def unit(features):
    return features / np.linalg.norm(features, axis=-1, keepdims=True)


def command(*arguments):
    """Run the command line in this process, and return its exit status."""
    with patch.object(sys, "argv", ["alfbench", *map(str, arguments)]):
        try:
            cli.main()
        except SystemExit as stop:
            return stop.code
    return 0


def write_cifar(dataset, root, per_class):
    """Noisy tiles with a colour per class, pickled as the official archive's are."""
    reader, names, rng = dataset.read, dataset.classes("all"), np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(names)), per_class))
    colours = rng.integers(0, 128, (len(names), 1, 1, 3))
    pixels = (colours[labels] + rng.integers(0, 128, (len(labels), 32, 32, 3))).astype(np.uint8)
    folder = root / reader.folder
    folder.mkdir(parents=True)
    for number, name in enumerate(reader.batches):
        rows = slice(number, None, len(reader.batches))
        planes = pixels[rows].transpose(0, 3, 1, 2).reshape(-1, 3072)
        batch = {"data": planes, f"{reader.prefix}labels": labels[rows].tolist()}
        (folder / name).write_bytes(pickle.dumps(batch, protocol=2))
    (folder / reader.meta).write_bytes(pickle.dumps({f"{reader.prefix}label_names": names}))
    return pixels, np.array(names)[labels]


def new_network(learner, backbone=None, side=32, ways=5, seed=0, **options):
    """Untrained, in float64, with running statistics that are not the identity."""
    method = registry.load("learner", learner)
    body = registry.load("backbone", backbone or method.backbone)
    with seeded(seed):
        network = method.network(body.build(side), method.head(**options), side, body.foldable)
        network.build(Sizes(network.dim(), ways, classes=7))
        with torch.no_grad():
            network.train().embed(random_pixels(1, 40, side)[0])
    return network.double().eval()


def random_pixels(episodes, images, side=32, seed=0):
    generator = torch.Generator().manual_seed(seed)
    tints = torch.randint(128, (episodes, images, 1, 1, 3), generator=generator)
    return (
        tints + torch.randint(128, (episodes, images, side, side, 3), generator=generator)
    ).byte()
