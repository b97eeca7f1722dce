from alfbench.learner import Head, Learner
from alfbench.training.recipe import Recipe
from alfbench.tensors import one_hot
