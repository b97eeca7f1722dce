"""A linear layer that takes a few gradient steps on the support: the head of ANIL and MAML."""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor, nn

from alfbench import Examples, Head, Learner, Lookahead, Sizes, one_hot
from alfbench_baselines.learners.linear_lookahead import LinearLookahead
from alfbench_baselines.toolbox.absent import without_absent

Layer = Float[Tensor, "episode ways dim_and_bias"]


class Linear(Head):
    """It starts from zero, unless training gave it a start.

    As in the published code, a class with no label can still be predicted, unless `mask` is set.
    """

    fixed_ways = has_prior = True

    def __init__(
        self,
        *,
        steps: Annotated[int, Field(ge=1, le=10_000)] = 5,
        rate: Annotated[float, Field(gt=0, le=100)] = 0.1,
        mask: bool = False,
    ) -> None:
        super().__init__()
        self.steps, self.rate, self.mask = steps, rate, mask
        self.classifier: nn.Linear | None = None

    def build(self, sizes: Sizes) -> None:
        self.classifier = nn.Linear(sizes.dim, sizes.ways)
        nn.init.xavier_uniform_(self.classifier.weight)
        nn.init.zeros_(self.classifier.bias)

    def start(self, features: Float[Tensor, "episode example dim"], ways: int) -> Layer:
        episodes, _, dim = features.shape
        if self.classifier is None:
            return features.new_zeros(episodes, ways, dim + 1)
        layer = torch.cat([self.classifier.weight, self.classifier.bias[:, None]], dim=1)
        return layer[:ways].to(features.dtype).expand(episodes, -1, -1)

    def adapted(
        self,
        support: Float[Tensor, "episode support dim"],
        labels: Int[Tensor, "episode support"],
        ways: int,
    ) -> Layer:
        """The gradient is written out, so that second order costs only a plain backward pass."""
        layer, members = self.start(support, ways), one_hot(labels, ways, support.dtype)
        inputs = nn.functional.pad(support, (0, 1), value=1)
        for _ in range(self.steps):
            errors = (layer @ inputs.mT).softmax(1) - members
            layer = torch.baddbmm(layer, errors, inputs, alpha=-self.rate / labels.shape[1])
        return layer

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return self.masked(apply(self.adapted(support, labels, ways), queries), labels)

    def masked(self, logits: Tensor, labels: Tensor) -> Tensor:
        return without_absent(logits, labels) if self.mask else logits

    def prior(self, inputs: Tensor, ways: int) -> Tensor:
        return apply(self.start(inputs, ways), inputs)

    def lookahead(self, pool: Examples, targets: Examples, ways: int) -> Lookahead:
        if self.mask:
            return super().lookahead(pool, targets, ways)
        priors = self.prior(pool.features, ways).mT, self.prior(targets.features, ways).mT
        return LinearLookahead(pool, targets, *priors, self.steps, self.rate)


def apply(
    layer: Layer, features: Float[Tensor, "episode example dim"]
) -> Float[Tensor, "episode example ways"]:
    return torch.baddbmm(layer[..., -1:], layer[..., :-1], features.mT).mT


linear = Learner("A few gradient steps from zero: ANIL's head alone", Linear)
