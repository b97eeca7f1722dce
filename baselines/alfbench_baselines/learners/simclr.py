"""SimCLR (Chen, Kornblith, Norouzi and Hinton, 2020): features learnt with no training label."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from alfbench import Learner, Lessons, Network, Sizes
from alfbench_baselines.learners.nearest_mean import NearestMean
from alfbench_baselines.learners.recipes import five_way
from alfbench_baselines.toolbox.views import random_views


class SimClr(Network):
    episodic = False

    def build(self, sizes: Sizes) -> None:
        self.projection = nn.Sequential(
            nn.Linear(sizes.dim, 512), nn.BatchNorm1d(512), nn.ReLU(), nn.Linear(512, 128)
        )

    def losses(self, lessons: Lessons, update: int) -> Iterator[Tensor]:
        """Each view must find the other view of its image among all the views of the batch."""
        pixels, _ = lessons.images(update)
        views = random_views(self.prepared(pixels[None]).repeat(2, 1, 1, 1))
        codes = normalize(self.projection(self.backbone(views).flatten(1)), dim=1)
        similarities = (codes @ codes.T / lessons.recipe.temperature).fill_diagonal_(-torch.inf)
        partners = torch.arange(len(codes), device=codes.device).roll(len(pixels))
        yield cross_entropy(similarities, partners)


simclr = Learner(
    "A backbone trained without labels, under the nearest class mean",
    head=NearestMean,
    backbone="conv4",
    network=SimClr,
    recipes={
        "quick": five_way(
            updates=2500, batch=128, learning_rate=0.003, temperature=0.2, augment=False
        ),
        # 500 epochs, with the settings of the SimCLR that TypiClust and ProbCover were shown on.
        "paper": five_way(
            updates=36_000,
            batch=512,
            learning_rate=0.4,
            optimiser="SGD",
            weight_decay=1e-4,
            temperature=0.1,
            augment=False,
            validate_every=1000,
            backbone="resnet12-pooled",
        ),
    },
)
