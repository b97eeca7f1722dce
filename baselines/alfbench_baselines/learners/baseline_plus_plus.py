"""Baseline++ (Chen, Liu, Kira, Wang and Huang, 2019): a cosine layer, fitted anew by SGD.

Every episode starts from the same random layer and visits its support in the same random orders.
Classes and supports come shuffled, so nothing is lost, and a result depends on its episode alone.
"""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor, nn
from torch.linalg import vector_norm

from alfbench import Head, Learner, Sizes, one_hot
from alfbench_baselines.learners.pretraining import Pretrained
from alfbench_baselines.learners.recipes import as_published, five_way
from alfbench_baselines.toolbox.absent import without_absent

BATCH, RATE, MOMENTUM, DAMPENING, WEIGHT_DECAY = 4, 0.01, 0.9, 0.9, 1e-3

Layer = Float[Tensor, "*episode classes dim_and_gain"]


class Cosine(Head):
    has_prior = True

    def __init__(self, *, epochs: Annotated[int, Field(ge=1, le=10_000)] = 100) -> None:
        super().__init__()
        self.epochs = epochs

    def build(self, sizes: Sizes) -> None:
        self.base = nn.Parameter(_random_layer(sizes.classes, sizes.dim, None))

    def prior(self, inputs: Tensor, ways: int) -> Tensor:
        return _apply(self.base, _unit(inputs))

    def draw(self, ways: int, dim: int, size: int) -> tuple[Layer, Int[Tensor, "epoch support"]]:
        generator = torch.Generator().manual_seed(0)
        layer = _random_layer(ways, dim, generator)
        return layer, torch.rand(self.epochs, size, generator=generator).argsort(1)

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        episodes, size, dim = support.shape
        layer, orders = self.draw(ways, dim, size)
        layer = layer.to(support).expand(episodes, -1, -1)
        # The layer never leaves the span of its start and the support, which is far smaller.
        support = _unit(support)
        basis = torch.linalg.qr(torch.cat([layer[..., :-1], support], dim=1).mT).Q
        layer = torch.cat([layer[..., :-1] @ basis, layer[..., -1:]], dim=2)
        members = one_hot(labels, ways, support.dtype)
        layer = _fitted(layer, support @ basis, members, orders.to(support.device))
        return without_absent(_apply(layer, _unit(queries) @ basis), labels)


def _random_layer(classes: int, dim: int, generator: torch.Generator | None) -> Layer:
    """As `nn.Linear` starts, with each row's length as its gain."""
    directions = (2 * torch.rand(classes, dim, generator=generator) - 1) / dim**0.5
    return torch.cat([directions, vector_norm(directions, dim=1, keepdim=True)], dim=1)


def _unit(features: Tensor) -> Tensor:
    return features / (vector_norm(features, dim=-1, keepdim=True) + 1e-5)


def _scale(layer: Layer) -> int:
    return 2 if layer.shape[-2] <= 200 else 10


def _apply(layer: Layer, units: Tensor) -> Tensor:
    weights = nn.functional.normalize(layer[..., :-1], dim=-1) * layer[..., -1:]
    return _scale(layer) * units @ weights.mT


def _fitted(layer: Layer, units: Tensor, members: Tensor, orders: Tensor) -> Layer:
    """The gradient is written out: these are hundreds of tiny steps, and autograd's would crawl."""
    directions, gains, scale = layer[..., :-1], layer[..., -1:], _scale(layer)
    barrier, velocity = members.amax(2, keepdim=True).log(), None
    for order in orders:
        batches = zip(
            units[:, order].split(BATCH, 1), members[..., order].split(BATCH, 2), strict=True
        )
        for points, own in batches:
            lengths = vector_norm(directions, dim=2, keepdim=True)
            unit = directions / lengths
            cosines = unit @ points.mT
            errors = torch.addcmul(barrier, cosines, gains, value=scale).softmax(1).sub_(own)
            of_gains = (errors * cosines).sum(2, keepdim=True)
            of_directions = (
                (errors @ points).addcmul_(of_gains, unit, value=-1).mul_(gains / lengths)
            )
            gradient = torch.cat([of_directions, of_gains], dim=2).mul_(scale / own.shape[2])
            gradient.add_(layer, alpha=WEIGHT_DECAY)
            if velocity is None:
                velocity = gradient
            else:
                velocity.mul_(MOMENTUM).add_(gradient, alpha=1 - DAMPENING)
            layer.sub_(velocity, alpha=RATE)
    return layer


cosine = Learner("Baseline++'s head alone", Cosine)
baseline_plus_plus = Learner(
    "Conv4-64 trained as a cosine classifier, under a new one fitted to each episode",
    head=Cosine,
    backbone="conv4",
    network=Pretrained,
    recipes={
        # A short run leaves the gains small, so its logits are sharpened in their place.
        "quick": five_way(updates=5000, batch=128, learning_rate=0.003, temperature=0.05),
        "paper": as_published(
            *(960_000, 5, 5, 15),  # 400 epochs of miniImageNet
            batch=16,
            learning_rate=0.001,
            augment=True,
            validate_every=10_000,
        ),
    },
)
