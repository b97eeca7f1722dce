"""MetaOptNet's head (Lee, Maji, Ravichandran and Soatto, 2019): a Crammer-Singer SVM.

    minimise    ½ Σ_c α_cᵀ (G + I) α_c - Σ_i α_{y_i, i}
    subject to  α_{c, i} ≤ C [c = y_i],   Σ_c α_{c, i} = 0

The added I is the authors'. They stop an interior-point method early; this finds the optimum.
"""

from typing import Annotated

import torch
from jaxtyping import Bool, Float, Int
from pydantic import Field
from torch import Tensor, nn

from alfbench import Head, Learner, chunks, first_max, one_hot
from alfbench_baselines.toolbox.absent import without_absent
from alfbench_baselines.toolbox.coupled import PerClass, coupled_solve

Gram = Float[Tensor, "episode support support"]
Free = Bool[Tensor, "episode ways support"]  # the coefficients that are not at their bound

TOLERANCE = 1e-9
PATIENCE = 3  # pivots that may fail to lower the number of violations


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
            gram = points @ points.mT
            free, optimum = _search(gram.detach(), members, self.c)
            # Near the optimum the free set is constant, so this solve has the exact gradient.
            parts.append(_optimum(gram, members, self.c, free) if gram.requires_grad else optimum)
        return torch.cat(parts)


def _gradient(gram: Gram, members: PerClass, alpha: PerClass) -> PerClass:
    return alpha @ gram + alpha - members


def _optimum(gram: Gram, members: PerClass, c: float, free: Free) -> PerClass:
    """With the others held at their bounds, and no bound on the free ones."""
    roots = free.to(gram.dtype)
    feasible = c * (members - roots / roots.sum(1, keepdim=True))
    return feasible - coupled_solve(gram, roots, _gradient(gram, members, feasible))


def _search(gram: Gram, members: PerClass, c: float) -> tuple[Free, PerClass]:
    """Block principal pivoting (Júdice and Pires, 1994), which ends in finitely many steps."""
    present = members.any(2, keepdim=True).expand_as(members)
    free, alpha = present.clone(), torch.empty_like(members)
    unsolved = torch.arange(len(gram), device=gram.device)
    fewest, failures = torch.full_like(unsolved, members[0].numel() + 1), torch.zeros_like(unsolved)
    while len(unsolved):
        kernel, own, current = gram[unsolved], members[unsolved], free[unsolved]
        alpha[unsolved] = trial = _optimum(kernel, own, c, current)
        gradient = _gradient(kernel, own, trial)
        pull = gradient - (gradient * current).sum(1, keepdim=True) / current.sum(1, keepdim=True)
        violation = torch.where(current, trial - c * own, pull)
        size = torch.where(current, trial.abs().amax((1, 2), keepdim=True), 1)
        wrong = ((violation > TOLERANCE * size) & present[unsolved]).flatten(1)

        count = wrong.sum(1)
        failures, fewest = (failures + 1) * (count >= fewest), fewest.minimum(count)
        first = one_hot(first_max(wrong.double(), 1), wrong.shape[1], torch.bool).T
        free[unsolved] ^= (wrong & (first | (failures <= PATIENCE)[:, None])).view_as(current)
        left = count.nonzero()[:, 0]
        unsolved, fewest, failures = unsolved[left], fewest[left], failures[left]
    return free, alpha


svm = Learner("MetaOptNet's support vector machine, as a head alone", Svm)
