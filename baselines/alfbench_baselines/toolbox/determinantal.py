"""Exact samples of a fixed size, k, from a determinantal point process with the kernel Fᵀ F.

By the Cauchy–Binet formula, such a sample is two draws: k rows of F, in proportion to the squared
volume that they span, and then k examples from the projection on their span. Kulesza and Taskar
(2011) take eigenvectors as the rows, so that a volume is a product of lengths. Any other rows span
less than that product (Hadamard's inequality), so they can be proposed by it and accepted by the
ratio. Rows that are only roughly orthogonal are seldom rejected, and need no eigendecomposition.
"""

from functools import partial

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular, vector_norm

from alfbench import take
from alfbench_baselines.toolbox.iteration import State, until_converged
from alfbench_baselines.toolbox.sampling import draw

Factor = Float[Tensor, "episode row pool"]

SKEW = 1e-6  # the most by which a basis may miss being orthonormal


def roughly_orthogonal(features: Float[Tensor, "episode pool dim"], count: int) -> Factor:
    """F for the features' Gram matrix: about the first `count` principal axes, then the rest."""
    _, size, dim = features.shape
    steps = torch.arange(size, device=features.device, dtype=torch.float64)
    along = torch.cos(steps[: min(count, dim), None] * (steps + 0.5) * (torch.pi / size))
    along = along.to(features.dtype).expand(len(features), -1, -1)
    for _ in range(2 + count // 20):  # the more rows a sample has, the straighter they must be
        axes = _orthonormal((along @ features).double())
        along = axes.to(features.dtype) @ features.mT
    skew = (axes @ axes.mT - torch.eye(axes.shape[1], device=axes.device)).abs().amax((1, 2))
    # With no axes at all, the rest is the features themselves, which is a factor too.
    sound = (skew < SKEW)[:, None, None]
    axes, along = axes.where(sound, 0).to(features.dtype), along.where(sound, 0)
    return torch.cat([along, torch.baddbmm(features.mT, axes.mT, along, alpha=-1)], dim=1)


def _orthonormal(rows: Tensor) -> Tensor:
    """Gram–Schmidt by Cholesky, which a GPU does for a whole batch at once, as it does not QR."""
    return solve_triangular(cholesky_ex(rows @ rows.mT).L, rows, upper=False)


def sample_by_rejection(
    factor: Factor, uniform: Float[Tensor, "episode attempt budget+1"], floor: Tensor
) -> tuple[Float[Tensor, "episode budget pool"], Bool[Tensor, " episode"]]:
    """Orthonormal vectors for `sample_projection`, and the episodes in which it found any.

    It finds none where fewer than `budget` rows have a squared length above `floor`.
    """
    episodes, attempts, budget = len(factor), uniform.shape[1], uniform.shape[2] - 1
    weights = vector_norm(factor, dim=2).double().square()
    proposals = sample_by_product(weights, uniform[..., 1:])
    proposals += torch.arange(episodes, device=factor.device)[:, None, None] * factor.shape[1]
    hopeful = (weights > floor).sum(1) >= budget
    start = (proposals.new_zeros(episodes, 1), proposals[:, 0], hopeful)
    data = (proposals, uniform[..., 0], hopeful)
    rows = factor.flatten(0, 1)
    _, kept, found = until_converged(partial(_attempt, rows), data, start, attempts)
    return _orthonormal(_directions(rows, kept)).where(found[:, None, None], 0), found


def _attempt(
    rows: Tensor, proposals: Tensor, uniform: Tensor, hopeful: Tensor, number: Tensor, *_: Tensor
) -> tuple[State, Tensor]:
    proposed = take(proposals, number)[:, 0]
    directions = _directions(rows, proposed)
    triangle, failed = cholesky_ex(directions @ directions.mT)
    ratio = triangle.diagonal(dim1=1, dim2=2).prod(1).square()
    accepted = (uniform.gather(1, number)[:, 0] < ratio) & (failed == 0) & hopeful
    return (number + 1, proposed, accepted), accepted | ~hopeful


def _directions(rows: Tensor, kept: Tensor) -> Tensor:
    chosen = rows.index_select(0, kept.flatten()).view(*kept.shape, -1)
    return chosen.div_(vector_norm(chosen, dim=2, keepdim=True))


def sample_by_product(
    weights: Float[Tensor, "episode row"], uniform: Float[Tensor, "episode sample budget"]
) -> Int[Tensor, "episode sample budget"]:
    """Sets of rows, each with probability proportional to the product of its weights."""
    # Row j is the elementary symmetric polynomial of degree j in the first 0, 1, 2, ... weights.
    # Only ratios within a row matter, so each is scaled to end at 1, and none overflows.
    rows = [weights.new_ones(len(weights), weights.shape[1] + 1)]
    for _ in range(uniform.shape[2]):
        row = torch.nn.functional.pad((weights * rows[-1][:, :-1]).cumsum(1), (1, 0))
        rows.append(row.div_(row[:, -1:].clamp(min=1e-300)))
    kept = [torch.full(uniform.shape[:2], weights.shape[1], device=weights.device)]
    for row, numbers in zip(rows[:0:-1], uniform.unbind(2), strict=True):
        levels = row.gather(1, kept[-1]).mul_(numbers)
        kept.append((torch.searchsorted(row, levels) - 1).clamp_(min=0))
    return torch.stack(kept[1:], dim=2)


def sample_projection(
    vectors: Float[Tensor, "episode budget pool"], uniform: Float[Tensor, "episode budget"]
) -> Int[Tensor, "episode budget"]:
    """Pick by squared norm, project that example's direction out of all the others, and repeat."""
    episodes, budget, _ = vectors.shape
    weights = vectors.square().sum(1)
    remaining = torch.eye(budget, dtype=vectors.dtype, device=vectors.device).repeat(episodes, 1, 1)
    picks = []
    for number in uniform.split(1, dim=1):
        picks.append(draw(weights, number))
        picked = vectors.gather(2, picks[-1][:, None].expand(-1, budget, -1))
        direction = torch.nn.functional.normalize(picked.mT @ remaining, dim=2)
        remaining.addcmul_(direction.mT, direction, value=-1)
        along = (direction @ vectors)[:, 0]
        weights.addcmul_(along, along, value=-1).clamp_(min=0).scatter_(1, picks[-1], 0)
    return torch.cat(picks, dim=1)
