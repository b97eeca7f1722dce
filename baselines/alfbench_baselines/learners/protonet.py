"""Prototypical networks (Snell, Swersky and Zemel, 2017): Conv4-64 under the nearest mean."""

from pathlib import Path

from alfbench import Learner, Recipe
from alfbench_baselines.backbones.conv4 import conv4
from alfbench_baselines.learners.nearest_mean import NearestMean

protonet = Learner(
    "Conv4-64 trained on episodes, under the nearest class mean",
    head=NearestMean(),
    backbone=conv4,
    recipes={
        "quick": Recipe(
            updates=3000, ways=30, shots=2, queries=5, learning_rate=0.003, temperature=32
        ),
        # Pezeshkpour et al. state only the optimiser, the ways and the shots.
        **{
            f"adagrad-{ways}way": Recipe(
                updates=3000,
                ways=ways,
                shots=5,
                queries=10,
                learning_rate=0.01,
                optimiser="Adagrad",
                cosine_decay=False,
            )
            for ways in (5, 10)
        },
    },
    bundled=Path(__file__).parents[1] / "banks",
)
