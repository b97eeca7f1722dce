"""MetaOptNet-SVM (Lee, Maji, Ravichandran and Soatto, 2019): a backbone trained through an SVM."""

from dataclasses import replace

from alfbench import Learner, Recipe
from alfbench_baselines.learners.recipes import as_published
from alfbench_baselines.learners.svm import Svm

_PAPER = as_published(
    updates=60_000,
    ways=5,
    shots=15,
    queries=6,
    episodes=8,
    learning_rate=0.1,
    rate_steps=((20 / 60, 0.06), (40 / 60, 0.012), (50 / 60, 0.0024)),
    optimiser="Nesterov",
    weight_decay=5e-4,
    augment=True,
    backbone="resnet12",
)

metaoptnet = Learner(
    "A backbone trained through a support vector machine",
    head=Svm,
    backbone="conv4",
    recipes={
        "quick": Recipe(
            updates=3000, ways=20, shots=3, queries=7, learning_rate=0.003, temperature=0.2
        ),
        "paper": _PAPER,
        "paper-smoothed": replace(_PAPER, label_smoothing=0.1),  # for miniImageNet
    },
)
