"""SimpleShot (Wang, Chao, Weinberger and van der Maaten, 2019): the nearest mean, normalised."""

from collections.abc import Callable
from typing import Annotated, Literal

import torch
from pydantic import BeforeValidator
from torch import Tensor, nn

from alfbench import Examples, Learner, Lookahead, Sizes
from alfbench_baselines.bundle import BANKS
from alfbench_baselines.learners.nearest_mean import NearestMean
from alfbench_baselines.learners.pretraining import Pretrained
from alfbench_baselines.learners.recipes import as_published, five_way

Transform = Annotated[Literal["un", "l2n", "cl2n"], BeforeValidator(lambda name: str(name).lower())]


class NormalisedMean(NearestMean):
    """`un` leaves features alone, `l2n` scales them to unit length, `cl2n` centres them first."""

    has_prior = True

    def __init__(self, *, transform: Transform = "cl2n") -> None:
        super().__init__()
        self.transform, self.needs_base = transform, transform == "cl2n"
        self.centre: Tensor
        self.register_buffer("centre", torch.zeros(()))

    def build(self, sizes: Sizes) -> None:
        self.base, self.centre = nn.Linear(sizes.dim, sizes.classes), torch.zeros(sizes.dim)

    def calibrate(self, base: Callable[[], Tensor]) -> None:
        self.centre = base().mean(0)

    def prior(self, inputs: Tensor, ways: int) -> Tensor:
        return self.base(inputs)

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return super().logits(self._transformed(support), labels, self._transformed(queries), ways)

    def lookahead(self, pool: Examples, targets: Examples, ways: int) -> Lookahead:
        pool, targets = (Examples(self._transformed(e.features), e.labels) for e in (pool, targets))
        return super().lookahead(pool, targets, ways)

    def _transformed(self, features: Tensor) -> Tensor:
        features = features - self.centre if self.transform == "cl2n" else features
        return features if self.transform == "un" else nn.functional.normalize(features, dim=2)


normalised_mean = Learner("SimpleShot's head alone", NormalisedMean)
simpleshot = Learner(
    "Conv4-64 trained as a classifier, under the nearest mean of normalised features",
    head=NormalisedMean,
    backbone="conv4",
    network=Pretrained,
    recipes={
        "quick": five_way(
            updates=5000, batch=128, learning_rate=0.05, optimiser="SGD", weight_decay=5e-4
        ),
        "paper": as_published(
            *(13_500, 5, 5, 15),  # 90 epochs of miniImageNet
            batch=256,
            learning_rate=0.1,
            rate_steps=((0.5, 0.1), (0.75, 0.01)),
            optimiser="SGD",
            weight_decay=1e-4,
            augment=True,
        ),
    },
    bundled=BANKS,
)
