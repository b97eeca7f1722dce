"""Multinomial logistic regression with an L2 penalty, solved to convergence by Newton's method.

Each step comes from conjugate gradients, so the cost grows with neither the cube of the labels nor
that of the classes.
"""

from typing import Annotated

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from alfbench import Head, Learner, chunks, one_hot
from alfbench_baselines.toolbox.absent import without_absent
from alfbench_baselines.toolbox.iteration import State, until_converged

Points = Float[Tensor, "episode support dim"]
Weights = Float[Tensor, "episode ways dim"]
PerClass = Float[Tensor, "episode ways support"]

MAX_STEPS, MAX_INNER_STEPS, HALVINGS = 200, 200, 30
TOLERANCE = 1e-5  # the most by which a logit may be wrong
FORCING = 0.1  # the share of the gradient that a step may leave unexplained
MAX_PRODUCT = 1e14  # beside more than this, even float64 loses the penalty
JITTER = 1e-13  # of the Gram matrix's trace, so that it always has a factor


class Logistic(Head):
    """`c` is scikit-learn's. Features are centred on the support; the intercept is penalised."""

    def __init__(self, *, c: Annotated[float, Field(gt=0, le=1e6)] = 1.0) -> None:
        super().__init__()
        self.c = c

    def logits(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        centre, parts = support.mean(1, keepdim=True), []
        for span in chunks(len(labels), 4 * support[0].numel(), labels.device):
            points = pad(support[span] - centre[span], (0, 1), value=1).double()
            members = one_hot(labels[span], ways, torch.double)
            errors = members - _fitted(_narrowed(points * self.c**0.5), members)
            parts.append(self.c * errors @ points)  # the weights, as the gradient is zero
        weights = torch.cat(parts).to(support.dtype)
        logits = torch.baddbmm(weights[..., -1:], weights[..., :-1], (queries - centre).mT)
        return without_absent(logits.mT, labels)


def _narrowed(points: Points) -> Points:
    """With the same inner products, in no more dimensions than there are points."""
    if points.shape[2] <= points.shape[1]:
        return points
    gram = points @ points.mT
    diagonal = gram.diagonal(dim1=1, dim2=2)
    diagonal += JITTER * diagonal.sum(1, keepdim=True)
    return torch.linalg.cholesky_ex(gram).L.contiguous()


def _fitted(points: Points, members: PerClass) -> PerClass:
    """The support's probabilities at the optimum."""
    barrier = members.amax(2, keepdim=True).log()  # it keeps absent classes out of the softmax
    longest = points.square().sum(2, keepdim=True).amax(1, keepdim=True)
    if longest.max() > MAX_PRODUCT:
        raise ValueError("these features are too large for logistic regression; rescale them")
    enough = TOLERANCE**2 / longest
    start = (torch.zeros_like(members @ points), barrier.expand_as(members).contiguous())
    return until_converged(_newton_step, (points, members, enough), start, MAX_STEPS)[1].softmax(1)


def _newton_step(
    points: Points, members: PerClass, enough: Tensor, weights: Weights, logits: PerClass
) -> tuple[State, Tensor]:
    probabilities = logits.softmax(1)
    descent = (members - probabilities) @ points - weights
    step = _conjugate_gradients(points, probabilities, descent)
    change, length = step @ points.mT, torch.ones_like(enough)
    for _ in range(HALVINGS):  # until the slope there is no longer steeply uphill
        errors = members - torch.addcmul(logits, length, change).softmax(1)
        slope = _dot(errors, change) - _dot(torch.addcmul(weights, length, step), step)
        if not (too_far := slope < -0.5 * _dot(descent, step)).any():
            break
        length = length.where(~too_far, length / 2)
    state = weights.addcmul(length, step), logits.addcmul(length, change)
    return state, (_dot(descent, descent) < enough).flatten()


def _conjugate_gradients(points: Points, probabilities: PerClass, descent: Weights) -> Weights:
    """Roughly, the Hessian's inverse times `descent`."""
    step, residual, direction = torch.zeros_like(descent), descent, descent
    size = _dot(residual, residual).add_(1e-300)
    wanted = FORCING**2 * size + 1e-299
    for _ in range(MAX_INNER_STEPS):
        moved = (direction @ points.mT).mul_(probabilities)
        moved = moved.addcmul(probabilities, moved.sum(1, keepdim=True), value=-1)
        curved = torch.baddbmm(direction, moved, points)
        length = size / _dot(direction, curved).add_(1e-300)
        step, residual = step.addcmul(length, direction), residual.addcmul(length, curved, value=-1)
        before, size = size, _dot(residual, residual).add_(1e-300)
        if (size < wanted).all():
            break
        direction = residual.addcmul(size / before, direction)
    return step


def _dot(first: Tensor, second: Tensor) -> Float[Tensor, "episode 1 1"]:
    return (first * second).sum((1, 2), keepdim=True)


logistic = Learner("Logistic regression, as a head alone", Logistic)
