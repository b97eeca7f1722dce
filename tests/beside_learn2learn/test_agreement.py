"""learn2learn's checkpoints load, and adapt and differentiate as they do there, in float64."""

from pathlib import Path

import pytest
import torch
from torch.nn.functional import cross_entropy

import learn2learn_peer as peer
from alfbench import registry, seeded, tensors
from alfbench.foreign_weights import _renamed
from alfbench.model import Frozen
from alfbench_baselines.learners.svm import Svm
from support import random_pixels, real_batch

SUPPORT, QUERIES = random_pixels(3, 10), random_pixels(3, 10, seed=1)
LABELS = torch.tensor([[0, 1, 2, 3, 4] * 2, [0, 0, 1, 3, 4] * 2, [4, 2, 2, 2, 1] * 2])
TRUTH = torch.arange(5).repeat(3, 2)
EXACT = {"rtol": 1e-9, "atol": 1e-11}


def ours(model, learner, backbone, side=32, pixels="0-1", **options):
    torch.save(model.state_dict(), "model.pth")
    frozen = Frozen(registry.load("backbone", backbone), side, Path("model.pth"), pixels)
    method = registry.load("learner", learner)
    return frozen.network(method, method.head(**options)).double()


@pytest.fixture(params=["alone", "side by side"])
def _grouping(request, monkeypatch):
    monkeypatch.setitem(tensors.CHUNK, "cpu", 1 if request.param == "alone" else 1 << 26)


@pytest.mark.usefixtures("_grouping")
@pytest.mark.parametrize(("name", "options"), [("maml", {}), ("maml", {"steps": 3}), ("anil", {})])
def test_adapted_weights_and_meta_gradients(name, options):
    with seeded(0):
        model = peer.cnn4(name)
    backbone = registry.load("backbone", registry.load("learner", name).backbone)
    network = ours(peer.l2l.algorithms.MAML(model, 0.5), name, backbone.name, **options).train()
    model.double().meta_training = True

    logits = network.logits(SUPPORT, LABELS, QUERIES, 5)
    network.metric.loss(logits, TRUTH, 0).sum().backward()
    if name == "maml":
        copies, layers = network.adapted(SUPPORT, LABELS, 5)
    else:
        features = network.embed_episodes(torch.cat([SUPPORT, QUERIES], dim=1))
        layers = network.head.adapted(features[:, :10], LABELS, 5)

    for episode in range(3):
        support, queries = (peer.images(p[episode], torch.double) for p in (SUPPORT, QUERIES))
        adapted, expected = getattr(peer, name)(model, support, LABELS[episode], queries, **options)
        cross_entropy(expected, TRUTH[episode]).backward()
        torch.testing.assert_close(logits[episode], expected, **EXACT)
        last = getattr(adapted, "classifier", adapted)
        torch.testing.assert_close(layers[episode, :, :-1], last.weight, **EXACT)
        torch.testing.assert_close(layers[episode, :, -1], last.bias, **EXACT)
        for key, weight in adapted.features.named_parameters() if name == "maml" else ():
            own = copies.weights["1." + _renamed(key, backbone.renames)].chunk(3)[episode]
            torch.testing.assert_close(own, weight, **EXACT)

    for key, weight in model.named_parameters():
        place = "head." if key.startswith("classifier") else "backbone.1."
        own = network.get_parameter(place + _renamed(key, backbone.renames))
        torch.testing.assert_close(own.grad, weight.grad, **EXACT)


@pytest.mark.parametrize(
    ("backbone", "make"),
    [
        ("conv4", lambda models: models.CNN4Backbone()),
        ("resnet12", lambda models: models.ResNet12Backbone(avg_pool=False)),
        ("resnet12-pooled", lambda models: models.ResNet12(64)),
    ],
)
def test_its_backbones_give_the_same_features(backbone, make):
    model, [pixels] = make(peer.l2l.vision.models), random_pixels(1, 2, 84)
    body = getattr(model, "features", model)
    with torch.no_grad():
        body(peer.images(pixels) * 255)  # so that the running statistics matter
        features = ours(model, "protonet", backbone, 84, "0-255").float().eval().embed(pixels)
        expected = body.eval()(peer.images(pixels) * 255)
    torch.testing.assert_close(features, expected, rtol=1e-3, atol=1e-5 * expected.abs().max())


def test_the_svm_and_its_gradient_equal_qpths():
    batch = real_batch(1, initial=5)
    support = batch.labelled(batch.initial)
    [labels], [queries] = support.labels, batch.queries.features
    points = support.features[0].requires_grad_()
    torch.set_default_dtype(torch.double)
    try:
        expected = peer.l2l.nn.SVClassifier(points, labels, max_iters=50)(queries)
    finally:
        torch.set_default_dtype(torch.float)
    [logits] = Svm().double().logits(points[None], labels[None], queries[None], 5)
    torch.testing.assert_close(logits, expected, rtol=0, atol=1e-6)
    gradients = [torch.autograd.grad(each.square().sum(), points) for each in (logits, expected)]
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-4)
