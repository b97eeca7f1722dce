"""MetaOptNet's head (Lee, Maji, Ravichandran and Soatto, 2019): a Crammer-Singer SVM.

The authors add the identity to the Gram matrix, as is done here. They stop an interior-point method
early; this finds the optimum.
"""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor, nn

from alfbench import Head, Learner, chunks, one_hot
from alfbench_baselines.toolbox.absent import without_absent
from alfbench_baselines.toolbox.crammer_singer import PerClass, solve


class Svm(Head):
    def __init__(self, *, c: Annotated[float, Field(gt=0, le=1e6)] = 0.1) -> None:
        super().__init__()
        self.c, self.scale = c, nn.Parameter(torch.ones(()))

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        weights = self.coefficients(support, labels, ways).to(support.dtype) @ support
        return without_absent(self.scale * (weights @ queries.mT).mT, labels)

    def coefficients(
        self,
        support: Float[Tensor, "episode support dim"],
        labels: Int[Tensor, "episode support"],
        ways: int,
    ) -> PerClass:
        parts = []
        for span in chunks(len(labels), 2 * ways * labels.shape[1] ** 2, labels.device):
            points, members = support[span].double(), one_hot(labels[span], ways, torch.double)
            parts.append(solve(points @ points.mT, members, self.c))
        return torch.cat(parts)


svm = Learner("MetaOptNet's support vector machine, as a head alone", Svm)
