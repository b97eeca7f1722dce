"""Learners that read images, against one plain module for each episode."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from torch.nn.functional import cross_entropy

from alfbench import Examples, Sizes, registry, seeded, tensors, traits
from alfbench.batch import Batch
from alfbench.episodes import Shape
from alfbench.method import Method
from alfbench.protocol import Labelling
from alfbench_baselines.backbones.resnet12 import RAMP_IMAGES, DropBlock
from alfbench_baselines.learners.simple_cnaps import simple_cnaps
from alfbench_baselines.toolbox.views import random_views
from support import new_network, random_pixels

LABELS = torch.tensor([[0, 0, 1, 3, 4], [2, 1, 0, 4, 3], [1, 1, 1, 1, 1]])
SUPPORT, QUERIES = random_pixels(3, 5, 16), random_pixels(3, 7, 16, seed=1)


@pytest.fixture(autouse=True, params=["alone", "side by side"])
def _grouping(request, monkeypatch):
    monkeypatch.setitem(tensors.CHUNK, "cpu", 1 if request.param == "alone" else 1 << 26)


def cnaps():
    with seeded(0):
        resnet = timm.create_model("resnet10t", num_classes=0, channels=(8, 8, 16, 16))
        network = simple_cnaps.network(resnet, simple_cnaps.head(), 32, False)
        network.build(Sizes(16, 5, 5))
        for name, weight in network.named_parameters():
            if name.endswith(("strengths", "bn2.weight")):
                weight.data.uniform_(0.2, 1)
    return network.double().eval()


def images(pixels):
    return pixels.permute(0, 3, 1, 2).double() / 255


@pytest.mark.parametrize("transductive", [True, False])
@pytest.mark.parametrize("backbone", ["conv4-32", "resnet12-pooled"])
def test_maml_equals_sgd_on_a_copy_of_the_network(backbone, transductive):
    network = new_network("maml", backbone, side=16, steps=2, rate=0.01)
    network.transductive = transductive
    before = deepcopy(network.state_dict())
    logits = network.logits(SUPPORT[:2], LABELS[:2], QUERIES[:2], 5)
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    for episode in range(2):
        model = deepcopy(
            torch.nn.Sequential(network.backbone, torch.nn.Flatten(), network.head.classifier)
        )
        norms = [m.train() for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
        optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
        for _ in range(2):
            optimiser.zero_grad()
            cross_entropy(model(images(SUPPORT[episode])), LABELS[episode]).backward()
            optimiser.step()
        if not transductive:
            for norm in norms:
                norm.eval().register_forward_pre_hook(take_statistics_of_first_five)
        inputs = (
            QUERIES[episode] if transductive else torch.cat([SUPPORT[episode], QUERIES[episode]])
        )
        with torch.no_grad():
            torch.testing.assert_close(logits[episode], model(images(inputs))[-7:])


def take_statistics_of_first_five(norm, inputs):
    norm.running_var, norm.running_mean = torch.var_mean(inputs[0][:5], (0, 2, 3), correction=0)


def test_a_transductive_learner_embeds_support_and_queries_as_one_batch():
    network = new_network("anil", side=16)
    network.transductive = True
    logits = network.logits(SUPPORT, LABELS, QUERIES, 5)
    for episode in range(3):
        together = images(torch.cat([SUPPORT[episode], QUERIES[episode]]))
        features = deepcopy(network.backbone).train()(together).flatten(1)[None]
        expected = network.head.logits(features[:, :5], LABELS[[episode]], features[:, 5:], 5)
        torch.testing.assert_close(logits[episode], expected[0])


@pytest.mark.parametrize("name", ["protonet", "maml", "anil", "simple-cnaps"])
def test_queries_affect_one_another_only_if_the_learner_is_transductive(name):
    network = cnaps() if name == "simple-cnaps" else new_network(name, side=16)
    for transductive in (False, True) if name != "simple-cnaps" else (False,):
        network.transductive = transductive
        among = network.logits(SUPPORT, LABELS, QUERIES, 5)[:1, :2]
        apart = network.logits(SUPPORT[:1], LABELS[:1], QUERIES[:1, :2], 5)
        assert torch.allclose(among, apart) != transductive


def image_batch(network, pool=4):
    pixels = random_pixels(1, 40, 16)[0]
    batch = Batch(pixels, np.full(5, 8), network, Shape(3, pool, 2), 0, range(2))
    return replace(batch, features=network.embed(pixels).detach())


def features_shown(batch, by_class, sizes):
    @traits(predictions=True, cold_start=True)
    def spy(pool, budget):
        shown.append(pool.features)
        return pool.random(budget)

    shown = []
    return shown, list(Labelling(batch, Method("spy", spy), by_class).rounds(sizes))


@pytest.mark.parametrize("name", ["maml", "simple-cnaps"])
def test_features_are_refreshed_between_rounds(name):
    network = cnaps() if name == "simple-cnaps" else new_network(name, side=16)
    batch = image_batch(network.requires_grad_(False))
    (first, second), (support, _) = features_shown(batch, False, [3, 6])
    torch.testing.assert_close(first, network.embed_episodes(batch.pool.features))
    adapted = network.refreshed_features(batch.labelled(support), batch.pool.features, 3)
    torch.testing.assert_close(second, adapted)
    assert not torch.allclose(first, second)


@pytest.mark.parametrize("name", ["maml", "anil"])
def test_under_full_no_batch_is_grouped_by_class(name):
    network, sizes = new_network(name, side=16).requires_grad_(False), set()
    network.transductive, batch = True, image_batch(network, pool=5)
    network.backbone.register_forward_pre_hook(lambda _, inputs: sizes.add(len(inputs[0])))
    (first, _), _ = features_shown(batch, True, [3, 6])
    assert sizes <= {3, 15, 3 + 15}  # the support, the mixed pool, or both
    whole = deepcopy(network.backbone).train()(images(batch.pool.features[0])).flatten(1)
    torch.testing.assert_close(first[0], whole[batch.classes[0] == 0])


def test_film_scales_and_shifts_after_both_norms_of_each_block():
    network = cnaps()
    adapted = network.refreshed_features(Examples(SUPPORT, LABELS), QUERIES, 5)
    for episode in range(3):
        code = network.encoder(network.prepared(SUPPORT[[episode]])).flatten(1).mean(0)
        folded = deepcopy(network.backbone)
        for stage, films in enumerate(network.films, start=1):
            block = getattr(folded, f"layer{stage}")[0]
            for norm, (gain, shift) in zip((block.bn1, block.bn2), films(code[None]), strict=True):
                norm.weight.data *= 1 + gain[0]
                norm.bias.data = norm.bias * (1 + gain[0]) + shift[0]
        torch.testing.assert_close(adapted[episode], folded(network.prepared(QUERIES[[episode]])))


def test_the_approximate_lookahead_is_exact_when_film_does_nothing():
    network = cnaps().requires_grad_(False)
    for film in network.films:
        film.strengths.zero_()
    batch, support = image_batch(network), torch.tensor([[0, 1, 2], [3, 4, 5]])
    fast = network.lookahead_held_fixed(batch.labelled(support), batch.pool, batch.queries, 3)
    assert torch.equal(fast(support)[:, 6:], batch.query_lookahead(support)[:, 6:])


@pytest.mark.parametrize(("side", "dim"), [(32, 2560), (84, 16_000)])
def test_resnet12_has_the_papers_size(side, dim):
    backbone = registry.load("backbone", "resnet12").build(side).eval()
    assert backbone(torch.zeros(1, 3, side, side)).numel() == dim
    assert sum(weight.numel() for weight in backbone.parameters()) == 12_424_320


def test_dropblock_ramps_up_to_a_tenth_and_keeps_the_mean():
    drop, ones = DropBlock(3, 64), torch.ones(50, 64, 10, 10)
    with seeded(0):
        assert (drop(ones) == 0).float().mean() < 0.001
        drop.images_seen += RAMP_IMAGES
        dropped = drop(ones)
    assert (dropped == 0).float().mean() == pytest.approx(0.095, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=1e-4)


def test_simclrs_views_are_distorted_and_a_fifth_are_grey():
    with seeded(0):
        views = random_views(torch.tensor([0.6, 0.3, 0.3]).view(1, 3, 1, 1).repeat(2000, 1, 4, 4))
    assert (views.std(1).amax((1, 2)) < 1e-6).float().mean() == pytest.approx(0.2, abs=0.03)
    assert (views[:, 0] >= views[:, 1:].amax(1) - 1e-6).all()  # red stays nearer to red
    brightness = views.mean((1, 2, 3)) / 0.4
    assert (brightness.min(), brightness.max()) == pytest.approx((0.6, 1.4), abs=0.03)
