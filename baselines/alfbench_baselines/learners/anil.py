"""ANIL (Raghu, Raghu, Bengio and Vinyals, 2020): MAML in which only the last layer adapts."""

from alfbench import Learner
from alfbench_baselines.bundle import BANKS
from alfbench_baselines.learners.linear import Linear
from alfbench_baselines.learners.recipes import as_learn2learn, five_way

anil = Learner(
    "Conv4-64 under a linear layer that takes five gradient steps",
    head=Linear,
    backbone="conv4",
    recipes={
        "quick": five_way(updates=3000, learning_rate=0.003, episodes=4),
        **as_learn2learn(learning_rate=0.001),
    },
    bundled=BANKS,
)
