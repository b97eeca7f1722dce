"""Simple CNAPS (Bateni, Goyal, Masrani, Wood and Sigal, 2020).

A code of the support's images sets FiLM layers in a frozen ResNet, under the Mahalanobis head.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Self

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alfbench import (
    Examples,
    InputError,
    Learner,
    Lessons,
    Lookahead,
    Network,
    Recipe,
    SideBySide,
    Sizes,
)
from alfbench_baselines.backbones.conv4 import conv_blocks
from alfbench_baselines.learners.mahalanobis import Mahalanobis
from alfbench_baselines.learners.recipes import as_published

CODE, PENALTY = 64, 0.001

Film = Float[Tensor, "2 episode channel"]  # what is added to a gain of 1, and the shift


class StageFilm(nn.Module):
    """A residual network of three layers for each gain and each shift of a stage, run as one."""

    def __init__(self, norms: int, width: int) -> None:
        super().__init__()
        self.shared, bound = nn.Linear(CODE, width), width**-0.5
        self.weights = nn.Parameter(torch.empty(3, 2 * norms, width, width).uniform_(-bound, bound))
        self.biases = nn.Parameter(torch.zeros(3, 2 * norms, 1, width))
        self.strengths = nn.Parameter(0.001 * torch.randn(2 * norms, 1, width))

    def forward(self, codes: Float[Tensor, "episode code"]) -> tuple[Film, ...]:
        hidden = self.shared(codes)
        for weight, bias in zip(self.weights, self.biases, strict=True):
            hidden = hidden.relu()
            hidden = hidden + hidden @ weight + bias
        return (self.strengths * hidden).split(2)


class SimpleCnaps(Network):
    adapts = frozen_backbone = True

    def build(self, sizes: Sizes) -> None:
        self.backbone.requires_grad_(False)
        self.encoder = nn.Sequential(*conv_blocks(CODE, count=5), nn.AdaptiveAvgPool2d(1))
        stages = self._norms_by_stage()
        if not stages:
            raise InputError("simple-cnaps needs a ResNet from timm as its backbone")
        self.films = nn.ModuleList(StageFilm(len(norms), norms[0].num_features) for norms in stages)

    def train(self, mode: bool = True) -> Self:
        super().train(mode).backbone.eval()
        return self

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        features = self._adapted(support, torch.cat([support, queries], dim=1))
        support, queries = features.tensor_split([support.shape[1]], dim=1)
        return self.head.logits(support, labels, queries, ways)

    def refreshed_features(self, labelled: Examples, pool: Tensor, ways: int) -> Tensor:
        return self._adapted(labelled.features, pool)

    def lookahead_held_fixed(
        self, labelled: Examples, pool: Examples, targets: Examples, ways: int
    ) -> Lookahead:
        pool, targets = (
            Examples(self._adapted(labelled.features, e.features), e.labels)
            for e in (pool, targets)
        )
        return self.head.lookahead(pool, targets, ways)

    def losses(self, lessons: Lessons, update: int) -> Iterator[Tensor]:
        yield from super().losses(lessons, update)
        yield (
            PENALTY
            * torch.stack(
                [film.get_parameter("strengths").square().sum() for film in self.films]
            ).sum()
        )

    @property
    def one_at_a_time(self) -> bool:
        return False

    def _adapted(self, support: Tensor, pixels: Tensor) -> Float[Tensor, "episode image dim"]:
        """The features of `pixels`. With no support, they are the frozen backbone's."""
        parts = []
        for some in self.groups(support, pixels):
            with ExitStack() as hooks:
                for norm, film in self._films(support[some]):
                    hooks.enter_context(norm.register_forward_hook(partial(_modulate, film)))
                stack = pixels[some]
                spans = self.batches(stack.shape[1], len(stack))
                features = [self.embed(stack[:, span].flatten(0, 1)) for span in spans]
            parts.append(torch.cat([f.unflatten(0, (len(stack), -1)) for f in features], dim=1))
        return torch.cat(parts)

    def _films(self, support: Tensor) -> Iterator[tuple[nn.Module, Film]]:
        if support.shape[1] == 0:
            return
        if self.training:
            codes = SideBySide(self.encoder, len(support))(self.prepared(support))
        else:
            images = self.prepared(support.flatten(0, 1)[None])
            codes = self.encoder(images).view(len(support), -1, CODE)
        for norms, stage in zip(self._norms_by_stage(), self.films, strict=True):
            yield from zip(norms, stage(codes.mean(1)), strict=True)

    def _norms_by_stage(self) -> list[list[nn.BatchNorm2d]]:
        stages: dict[str, list[nn.BatchNorm2d]] = {}
        for name, module in self.backbone.named_modules():
            found = re.search(r"layer(\d)\.\d+\.bn[12]$", name)
            if found and isinstance(module, nn.BatchNorm2d):
                stages.setdefault(found[1], []).append(module)
        return list(stages.values())


def _modulate(film: Film, norm: nn.Module, inputs: object, maps: Tensor) -> Tensor:
    gain, shift = film.repeat_interleave(len(maps) // film.shape[1], dim=1)[..., None, None]
    return torch.addcmul(shift, maps, 1 + gain)


simple_cnaps = Learner(
    "A frozen ResNet-18 that the support modulates, under the Mahalanobis head",
    head=Mahalanobis,
    backbone="resnet18-84",
    network=SimpleCnaps,
    recipes={
        "quick": Recipe(
            updates=600,
            ways=5,
            shots=5,
            queries=5,
            learning_rate=5e-4,
            episodes=2,
            validate_every=300,
        ),
        "paper": as_published(6875, ways=10, shots=5, queries=10, learning_rate=5e-4, episodes=16),
    },
)
