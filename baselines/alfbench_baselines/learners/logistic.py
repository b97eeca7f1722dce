"""Multinomial logistic regression with an L2 penalty, solved to convergence by Newton's method."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from alfbench import Head, Learner, chunks, one_hot
from alfbench_baselines.toolbox.absent import without_absent
from alfbench_baselines.toolbox.coupled import PerClass, coupled_solve

MAX_STEPS, HALVINGS, TOLERANCE = 100, 16, 1e-10


class Logistic(Head):
    """`c` is scikit-learn's. Features are centred on the support; the intercept is penalised."""

    def __init__(self, *, c: Annotated[float, Field(gt=0, le=1e6)] = 1.0) -> None:
        super().__init__()
        self.c = c

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        centre = support.mean(1, keepdim=True)
        support, queries, parts = support - centre, queries - centre, []
        for span in chunks(len(labels), 2 * ways * labels.shape[1] ** 2, labels.device):
            points, members = support[span].double(), one_hot(labels[span], ways, torch.double)
            parts.append(self.c * _coefficients(self.c * (points @ points.mT + 1), members))
        coefficients = torch.cat(parts).to(support.dtype)
        logits = torch.baddbmm(
            coefficients.sum(2, keepdim=True), coefficients @ support, queries.mT
        )
        return without_absent(logits.mT, labels)


def _coefficients(kernel: Tensor, members: PerClass) -> PerClass:
    """Those whose product with the kernel is the support's logits."""
    barrier = members.amax(2, keepdim=True).log()  # it keeps absent classes out of the softmax
    lengths = 0.5 ** torch.arange(HALVINGS, device=kernel.device, dtype=kernel.dtype)
    coefficients, episodes = torch.zeros_like(members), torch.arange(len(members))
    for _ in range(MAX_STEPS):
        probabilities = (coefficients @ kernel + barrier).softmax(1)
        residual = members - probabilities - coefficients
        if residual.abs().max() < TOLERANCE:
            break
        step = residual - coupled_solve(kernel, probabilities.sqrt(), residual @ kernel)
        trials = coefficients + lengths[:, None, None, None] * step
        logits = trials @ kernel
        losses = ((trials / 2 - members) * logits).sum(2) + (logits + barrier).logsumexp(2)
        # Of the lengths that rounding cannot tell apart, the longest.
        losses = losses.sum(2)
        best = (losses <= losses.amin(0) + TOLERANCE).long().argmax(0)
        coefficients = trials[best, episodes]
    return coefficients


logistic = Learner("Logistic regression, as a head alone", Logistic)
