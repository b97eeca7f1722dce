"""MAML (Finn, Abbeel and Levine, 2017), second order, with learn2learn's settings.

In training, and when transductive, queries are normalised by their own batch statistics, as in
learn2learn. Otherwise they take the support's, so that no query affects another.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from alfbench import Examples, Learner, Network, SideBySide
from alfbench_baselines.learners.linear import Layer, Linear, apply
from alfbench_baselines.learners.recipes import as_learn2learn, five_way


class Maml(Network):
    adapts = True
    head: Linear

    def adapted(self, support: Tensor, labels: Tensor, ways: int) -> tuple[SideBySide, Layer]:
        """Each episode's backbone and last layer after the inner steps."""
        copies, images, layer = self.copies(len(support)), self.prepared(support), None
        for _ in range(self.head.steps):
            with torch.enable_grad():
                copies.weights = {name: self._watched(w) for name, w in copies.weights.items()}
                features = copies(images)
                layer = self._watched(self.head.start(features, ways) if layer is None else layer)
                loss = cross_entropy(apply(layer, features).mT, labels) * len(support)
                weights = [*copies.weights.values(), layer]
                gradients = torch.autograd.grad(
                    loss, weights, create_graph=self.training, materialize_grads=True
                )
            with torch.set_grad_enabled(self.training):
                *body, layer = (
                    weight.sub(gradient, alpha=self.head.rate)
                    for weight, gradient in zip(weights, gradients, strict=True)
                )
            copies.weights = dict(zip(copies.weights, body, strict=True))
        assert layer is not None
        return copies, layer

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        parts = [
            apply(*self._layer_and_features(support[span], labels[span], queries[span], ways))
            for span in self.groups(support, queries)
        ]
        return self.head.masked(torch.cat(parts), labels)

    def refreshed_features(self, labelled: Examples, pool: Tensor, ways: int) -> Tensor:
        support, labels = labelled.features, labelled.labels
        parts = [
            self._layer_and_features(support[span], labels[span], pool[span], ways)[1]
            for span in self.groups(support, pool)
        ]
        return torch.cat(parts)

    def _layer_and_features(
        self, support: Tensor, labels: Tensor, targets: Tensor, ways: int
    ) -> tuple[Layer, Tensor]:
        copies, layer = self.adapted(support, labels, ways)
        if self.training or self.transductive:
            return layer, copies(self.prepared(targets))
        copies(self.prepared(support))
        spans = self.batches(targets.shape[1], len(targets))
        parts = [copies(self.prepared(targets[:, span]), reuse=True) for span in spans]
        return layer, torch.cat(parts, dim=1)

    def _watched(self, weight: Tensor) -> Tensor:
        return (
            weight if self.training and weight.requires_grad else weight.detach().requires_grad_()
        )


maml = Learner(
    "Conv4-32, all of which takes one gradient step on the support",
    head=partial(Linear, steps=1, rate=0.5),
    backbone="conv4-32",
    network=Maml,
    recipes={
        "quick": five_way(updates=2500, learning_rate=0.003, episodes=4, validate_every=500),
        **as_learn2learn(learning_rate=0.003),
    },
)
