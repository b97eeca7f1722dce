"""Prototypical networks (Snell, Swersky and Zemel, 2017): Conv4-64 under the nearest mean."""

from alfbench import Learner, Recipe
from alfbench_baselines.bundle import BANKS
from alfbench_baselines.learners.nearest_mean import NearestMean
from alfbench_baselines.learners.recipes import as_published

protonet = Learner(
    "Conv4-64 trained on episodes, under the nearest class mean",
    head=NearestMean,
    backbone="conv4",
    recipes={
        "quick": Recipe(
            updates=3000, ways=30, shots=2, queries=5, learning_rate=0.003, temperature=32
        ),
        # Bae et al.'s "3,000 iterations, batch 100", read as epochs of 100 single episodes.
        **{
            f"paper-{shots}shot": as_published(300_000, ways, shots, queries=15, learning_rate=0.01)
            for ways, shots in ((30, 1), (20, 5))
        },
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
    bundled=BANKS,
)
