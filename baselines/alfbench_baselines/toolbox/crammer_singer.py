"""The dual program of a Crammer-Singer SVM, solved exactly for a batch of episodes.

    minimise    ½ Σ_c α_cᵀ (G + I) α_c - Σ_i α_{y_i, i}
    subject to  α_{c, i} ≤ C [c = y_i],   Σ_c α_{c, i} = 0

Once it is known which coefficients are free, that is, off their bound, the optimum is one linear
solve. They are guessed, and the guess is corrected by pivots. Pivots can go round in circles on
degenerate features, and an interior-point method then takes over.
"""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

PerClass = Float[Tensor, "episode ways support"]
Gram = Float[Tensor, "episode support support"]
Free = Bool[Tensor, "episode ways support"]

TOLERANCE, STATIONARY = 1e-9, 1e-6
GUESS_STEPS, OVERSHOOT = 15, 1.7
TINY_SUPPORT = 5  # its pivots cost less than a guess
MAX_PIVOTS = 15
MAX_INTERIOR_STEPS, LEAST_GAP = 100, 1e-20
MAX_PRODUCT = 1e9  # beside more than this, a singular Gram matrix drowns the identity


def solve(gram: Gram, members: PerClass, c: float) -> PerClass:
    free, alpha = _search(gram.detach(), members, c)
    # Near the optimum the free set is constant, so this solve has the exact gradient.
    return _optimum(gram, members, c, free) if gram.requires_grad else alpha


def _search(gram: Gram, members: PerClass, c: float) -> tuple[Free, PerClass]:
    present = members.any(2, keepdim=True)
    free, alpha = _guess(gram, members, c), torch.empty_like(members)
    unsolved = torch.arange(len(gram), device=gram.device)
    for _ in range(MAX_PIVOTS):
        kernel, own, current = gram[unsolved], members[unsolved], free[unsolved]
        alpha[unsolved] = trial = _optimum(kernel, own, c, current)
        gradient = _gradient(kernel, own, trial)
        pull = gradient - (gradient * current).sum(1, keepdim=True) / current.sum(1, keepdim=True)
        violation = torch.where(current, trial - c * own, pull)
        size = torch.where(current, trial.abs().amax((1, 2), keepdim=True), 1)
        wrong = ~(violation <= TOLERANCE * size) & present[unsolved]
        free[unsolved] ^= wrong
        inexact = (pull * current).abs() > STATIONARY
        if not len(unsolved := unsolved[(wrong | inexact).any((1, 2))]):
            return free, alpha
    free[unsolved], alpha[unsolved] = _interior_point(gram[unsolved], members[unsolved], c)
    return free, alpha


def _guess(gram: Gram, members: PerClass, c: float) -> Free:
    """A few steps of ADMM, which cost less together than one pivot and leave few to be made.

    They work on each coefficient's slack below its bound. An example's slacks sum to C.
    """
    if gram.shape[1] <= TINY_SUPPORT:
        return members.any(2, keepdim=True).expand_as(members).clone()
    gram, own = gram.float(), members.float()
    penalty = 1 + (gram.diagonal(dim1=1, dim2=2).mean(1) - gram.mean((1, 2)))[:, None, None]
    identity = torch.eye(gram.shape[1], device=gram.device)
    inverse = torch.linalg.inv_ex(gram + (1 + penalty) * identity).inverse
    offset, inverse = c * own - (1 + penalty * c) * own @ inverse, penalty * inverse
    barrier = own.amax(2, keepdim=True).log()
    slack, dual, level = c * own, torch.zeros_like(own), torch.zeros_like(own[:, :1])
    for _ in range(GUESS_STEPS):
        wanted = dual + slack.lerp(torch.baddbmm(offset, slack - dual, inverse), OVERSHOOT)
        heights = wanted + barrier
        level = level.minimum(heights.amax(1, keepdim=True) - c / own.shape[1])
        for _ in range(2):  # Newton's steps towards the level above which C is left
            slack = (heights - level).relu_()
            level += (slack.sum(1, keepdim=True) - c) / slack.sign().sum(1, keepdim=True)
        slack = heights.sub_(level).relu_()
        dual = wanted - slack
    free = (slack > 0) & (barrier == 0)
    return free.where(free.any(1, keepdim=True), own > 0)


def _interior_point(gram: Gram, members: PerClass, c: float) -> tuple[Free, PerClass]:
    """Each slack times its price is driven to zero, with both kept positive."""
    if gram.max() > MAX_PRODUCT:
        raise ValueError("these features are too large for the SVM; rescale them")
    present = members.amax(2, keepdim=True).expand_as(members)
    alpha = c * (members - present / present.sum(1, keepdim=True))
    slack = (c * members - alpha).where(present > 0, 1)
    price = present * (1 + _gradient(gram, members, alpha).abs().amax((1, 2), keepdim=True))
    for _ in range(MAX_INTERIOR_STEPS):
        gap = (slack * price).mean((1, 2), keepdim=True)
        if not (going := gap > LEAST_GAP).any():
            break
        pushed = present * gap / 10 / slack
        roots = present * (1 + price / slack).rsqrt()
        step = -_coupled_solve(gram, roots, _gradient(gram, members, alpha) + pushed)
        repricing = pushed - price + price / slack * step
        shrinking = torch.maximum(step / slack, (-repricing / price).nan_to_num())
        length = going * 0.99 / shrinking.amax((1, 2), keepdim=True).clamp(min=0.99)
        alpha, slack = alpha + length * step, slack - length * step
        price = price + length * repricing
    return (slack > price) & (present > 0), alpha


def _gradient(gram: Gram, members: PerClass, alpha: PerClass) -> PerClass:
    return alpha @ gram + alpha - members


def _optimum(gram: Gram, members: PerClass, c: float, free: Free) -> PerClass:
    """With the others held at their bounds, and no bound on the free ones."""
    roots = free.to(gram.dtype)
    feasible = c * (members - roots / roots.sum(1, keepdim=True))
    return feasible - _coupled_solve(gram, roots, _gradient(gram, members, feasible))


def _coupled_solve(gram: Gram, roots: PerClass, linear: PerClass) -> PerClass:
    """Minimise Σ_c ½ x_cᵀ (G + roots_c⁻²) x_c - linear_cᵀ x_c, subject to Σ_c x_c = 0.

    An entry whose root is 0 stays at 0. It takes one small inverse for each class, over its other
    entries, where the plain way takes a large one for all.
    """
    size, most = roots.shape[2], int(roots.count_nonzero(2).max())
    roots, rows = roots.topk(most, sorted=False)
    pairs = (rows[..., None] * size + rows[..., None, :]).flatten(1)
    scales = roots[..., None] * roots[..., None, :]
    blocks = scales * gram.flatten(1).gather(1, pairs).view_as(scales)
    blocks.diagonal(dim1=2, dim2=3).add_(1)
    inverses = scales * torch.linalg.inv_ex(blocks).inverse

    def solved(right: PerClass) -> PerClass:
        own = (inverses * right.gather(2, rows)[..., None, :]).sum(3)
        return torch.zeros_like(linear).scatter(2, rows, own)

    total = torch.zeros_like(gram).flatten(1).scatter_add(1, pairs, inverses.flatten(1))
    multipliers = torch.linalg.solve_ex(total.view_as(gram), solved(linear).sum(1)).result
    return solved(linear - multipliers[:, None])
