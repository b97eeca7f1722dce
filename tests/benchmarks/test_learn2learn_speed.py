"""Learners beside learn2learn's loops and qpth. Run it with ci/learn2learn.sh.

The images are noise, as many as FC100's test split has: their content costs nothing.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

import learn2learn_peer as peer
from alfbench import Lessons, registry, seeded
from alfbench.batch import Batch
from alfbench.data.images import Images
from alfbench.episodes import Shape
from alfbench.model import Frozen
from alfbench.training.checkpoint import Provenance
from alfbench.training.course import untrained
from alfbench.training.embedding import embed_images
from alfbench.training.trainer import Trainer
from alfbench_baselines.learners.svm import Svm
from support import random_pixels, real_batch

SHAPE, EPISODES, PEER_EPISODES = Shape(5, 5, 15, initial=5), 600, 50
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WORK = "learn2learn's loop, from images to accuracy"


@cache
def images(side):
    pixels = np.concatenate([random_pixels(1, 600, side, seed)[0] for seed in range(20)])
    return Images(pixels, tuple(map(str, range(20))), np.full(20, 600))


def batch_of(inputs, head, numbers, shape=SHAPE):
    return Batch(inputs, np.full(20, 600), head, shape, 0, numbers, DEVICE)


def peers_episodes(pixels, numbers, shape=SHAPE):
    """Handed over ready, so that the peer is not charged for loading them."""
    batch = batch_of(pixels, None, numbers, shape)
    support, queries = batch.labelled(batch.initial), batch.queries
    parts = zip(support.features, support.labels, queries.features, queries.labels, strict=True)
    return [(peer.images(s), labels, peer.images(q), truth) for s, labels, q, truth in parts]


@pytest.mark.parametrize("name", ["protonet", "anil", "maml"])
@pytest.mark.parametrize("size", [32, 84])
def test_from_images_to_accuracy(timed, name, size, side):
    learner, data = registry.load("learner", name), images(size)
    with seeded(0):
        model = peer.cnn4(name, size)
    torch.save(model.state_dict(), "model.pth")
    frozen = Frozen(registry.load("backbone", learner.backbone), size, Path("model.pth"))
    network = frozen.network(learner, learner.head()).to(DEVICE).eval().requires_grad_(False)
    # learn2learn's MAML is always transductive; the other two use running statistics on both sides.
    network.transductive = name == "maml"
    model.to(DEVICE).train(name == "maml").meta_training = False
    pixels = torch.as_tensor(data.pixels, device=DEVICE)
    episodes = peers_episodes(pixels, range(PEER_EPISODES))
    count = PEER_EPISODES if name == "maml" and DEVICE.type == "cpu" else EPISODES

    def ours():
        if network.reads_images:
            batch = batch_of(pixels, network, range(count))
        else:
            features = torch.as_tensor(embed_images(network, data), device=DEVICE)
            batch = batch_of(features, network.head, range(count))
        return batch.score(batch.initial, batch.queries)[:PEER_EPISODES].mean().item()

    def theirs():
        run = getattr(peer, name)
        hits = [run(model, *episode)[1].argmax(1) == truth for *episode, truth in episodes]
        return 100 * torch.cat(hits).double().mean().item()

    work, count = (ours, count) if side == "alfbench" else (theirs, PEER_EPISODES)
    warm = DEVICE.type == "cuda" or size == 32
    assert 15 < timed(WORK, f"{name}, {size} px", count, work, 1 + 2 * warm, int(warm)) < 25


@pytest.mark.parametrize("name", ["protonet", "anil", "maml"])
@pytest.mark.parametrize("size", [32, 84])
def test_training_step(timed, name, size, side):
    """The paper's 5-shot update: one 20-way episode for ProtoNet, and otherwise 32 of 5 ways."""
    learner, data = registry.load("learner", name), images(size)
    recipe = learner.recipes["paper-5shot"]
    run = Provenance.model_construct(
        recipe=recipe, seed=0, side=size, metric="accuracy", stratified=True, classes=20
    )
    network = untrained(learner, registry.load("backbone", learner.backbone), learner.head(), run)
    trainer = Trainer(network.to(DEVICE), Lessons(data, run, DEVICE), data)
    model = peer.cnn4(name, size).to(DEVICE)
    model.meta_training, optimiser = True, torch.optim.Adam(model.parameters())
    shape = Shape(recipe.ways, recipe.shots, recipe.queries, initial=recipe.shots)
    episodes = peers_episodes(trainer.lessons.pixels, range(recipe.episodes), shape)

    def ours():
        trainer.step()
        return next(network.parameters()).grad.abs().sum().item()

    def theirs():
        optimiser.zero_grad()
        for *episode, truth in episodes:
            (
                cross_entropy(getattr(peer, name)(model, *episode)[1], truth) / len(episodes)
            ).backward()
        optimiser.step()
        return next(model.parameters()).grad.abs().sum().item()

    work, rounds = ours if side == "alfbench" else theirs, 9 if DEVICE.type == "cuda" else 2
    assert (
        timed("learn2learn's training step", f"{name}, {size} px", recipe.episodes, work, rounds)
        > 0
    )


@pytest.mark.parametrize("shots", [1, 5])
def test_svm_head(timed, shots, side):
    """qpth is given all the episodes as one batch, and MetaOptNet's 15 iterations."""
    from qpth.qp import QPFunction

    batch = real_batch(EPISODES, dtype=torch.float32, initial=shots, pool=shots)
    support, labels, queries, truth = (
        tensor.to(DEVICE) for e in (batch.pool, batch.queries) for tensor in (e.features, e.labels)
    )

    def theirs():
        size, ways = torch.eye(5 * shots, device=DEVICE), torch.eye(5, device=DEVICE)
        own, each = ways[labels].flatten(1), torch.kron(size, ways)
        hessian = torch.kron(support @ support.mT, ways[None]) + each
        sums, zeros = torch.kron(size, torch.ones_like(ways[:1])), torch.zeros_like(size[0])
        alpha = QPFunction(verbose=-1, maxIter=15)(hessian, -own, each, 0.1 * own, sums, zeros)
        return queries @ support.mT @ alpha.view(EPISODES, -1, 5)

    head = Svm().to(DEVICE).requires_grad_(False)
    logits = (lambda: head.logits(support, labels, queries, 5)) if side == "alfbench" else theirs

    def work():
        return 100 * (logits().argmax(2) == truth).double().mean().item()

    assert 30 < timed("the SVM beside learn2learn's qpth", f"{shots}-shot", EPISODES, work, 3) < 55
