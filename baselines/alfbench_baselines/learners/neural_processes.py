"""The deterministic CNP and ANP of Gao, Ziesche, Vien, Volpp and Neumann (2022), for regression.

Their ANP approximates softmax attention; with a few context points, this one computes it exactly.
"""

from abc import abstractmethod
from itertools import pairwise

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alfbench import Head, Learner, Recipe, Sizes, on_circle
from alfbench_baselines.learners.recipes import as_published
from alfbench_baselines.toolbox.initialisation import keep_variance

LABEL_WIDTH = 16
HALF_SIDE = 64  # positions, in Distractor's pixels, are brought to between -1 and 1


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(*pair), nn.ReLU()) for pair in pairwise(widths)]
    return nn.Sequential(*(layer for pair in layers for layer in pair))[:-1]


class Process(Head):
    regresses = needs_training = True

    def build(self, sizes: Sizes) -> None:
        self.label = nn.Linear(3 if self._angles else 2, LABEL_WIDTH)

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        if self._angles:
            known = torch.cat([on_circle(labels), labels.deg2rad()], dim=2)
            return self.predict(support, self.label(known), queries).tanh()
        return (self.predict(support, self.label(labels / HALF_SIDE - 1), queries) + 1) * HALF_SIDE

    @abstractmethod
    def predict(
        self,
        context: Float[Tensor, "episode context dim"],
        labels: Float[Tensor, "episode context label"],
        queries: Float[Tensor, "episode query dim"],
    ) -> Float[Tensor, "episode query 2"]:
        pass

    @property
    def _angles(self) -> bool:
        return self.metric.name == "degrees"


class Conditional(Process):
    """The first half of an image's features is for context, and the second half for queries."""

    def build(self, sizes: Sizes) -> None:
        super().build(sizes)
        self.split = sizes.dim // 2
        self.pairs = nn.Sequential(_perceptron(self.split + LABEL_WIDTH, 256, 256, 256), nn.ReLU())
        self.summary = nn.Linear(256, 256)
        self.decoder = _perceptron(256 + sizes.dim - self.split, 256, 256, 2)
        keep_variance(self)
        *_, last_weight, _ = self.decoder.parameters()
        nn.init.normal_(last_weight, std=0.01)  # so that tanh starts unsaturated

    def predict(self, context: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        pairs = self.pairs(torch.cat([context[..., : self.split], labels], dim=2))
        summary = self.summary(pairs.amax(1, keepdim=True)).expand(-1, queries.shape[1], -1)
        return self.decoder(torch.cat([summary, queries[..., self.split :]], dim=2))

    def first_features(self, pool: Tensor) -> Tensor:
        return pool[..., : self.split]


class Attentive(Process):
    def build(self, sizes: Sizes) -> None:
        super().build(sizes)
        self.values = _perceptron(sizes.dim + LABEL_WIDTH, 100, 100, 64)
        self.attention = nn.MultiheadAttention(sizes.dim, 8, vdim=64, batch_first=True)
        self.decoder = _perceptron(2 * sizes.dim, 100, 100, 2)

    def predict(self, context: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        values = self.values(torch.cat([context, labels], dim=2))
        attended, _ = self.attention(queries, context, values)
        return self.decoder(torch.cat([attended, queries], dim=2))


class ContextMean(Head):
    """Every query is given the mean of the context's labels."""

    regresses = True

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        if self.metric.name == "degrees":
            mean = nn.functional.normalize(on_circle(labels).mean(1, keepdim=True), dim=2)
        else:
            mean = labels.mean(1, keepdim=True)
        return mean.expand(-1, queries.shape[1], -1)


def _recipes(quick_updates: int) -> dict[str, Recipe]:
    return {
        "quick": Recipe(
            *(quick_updates, 1, 2, 6),
            learning_rate=1e-3,
            episodes=32,
            augment=False,
            validate_every=500,
        ),
        "paper": as_published(
            500_000, ways=1, shots=2, queries=15, learning_rate=1e-4, episodes=20
        ),
    }


cnp = Learner("A conditional neural process", Conditional, "cnp-encoders", _recipes(2000))
anp = Learner("An attentive neural process", Attentive, "anp-encoder", _recipes(12_000))
context_mean = Learner("The mean of the context's labels: what regression must beat", ContextMean)
