"""BADGE (Ash et al., 2020): D² sampling of the gradients that a linear head would receive.

A gradient is the outer product of a residual and a feature, so an inner product of two gradients
is the product of two small ones. Where all gradients coincide, picks are uniform, as a fallback.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Pool, first_max, take, traits
from alfbench_baselines.toolbox.sampling import draw


def _residuals(pool: Pool) -> Float[Tensor, "episode pool ways"]:
    """onehot(prediction) - p, from the small probabilities, which stay exact."""
    predicted = first_max(pool.probabilities, 2)[..., None]
    others = pool.probabilities.scatter(2, predicted, 0)
    return others.neg().scatter_(2, predicted, others.sum(2, keepdim=True))


def squared_gradients(pool: Pool) -> Float[Tensor, "episode pool"]:
    return _residuals(pool).square().sum(2) * pool.features.square().sum(2)


@traits(predictions=True, read_only=True, scores=squared_gradients)
def badge(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """The largest gradient, then others drawn by their squared distance from those picked."""
    residuals, norms, features = _residuals(pool), squared_gradients(pool), pool.features
    picks, used = [pool.top(norms, 1)], pool.is_labelled()
    nearest = torch.full_like(norms, torch.inf)
    for uniform in pool.uniform(budget - 1).unbind(1):
        last = picks[-1]
        products = (take(residuals, last) @ residuals.mT) * (take(features, last) @ features.mT)
        distances = (norms + norms.gather(1, last) - 2 * products[:, 0]).clamp_(min=0)
        nearest = torch.minimum(nearest, distances).masked_fill_(used.scatter_(1, last, True), 0)
        farthest = nearest.amax(1, keepdim=True)
        pool.note_fallback(farthest[:, 0] == 0)
        picks.append(draw(torch.where(farthest > 0, nearest / farthest, ~used), uniform[:, None]))
    return torch.cat(picks, dim=1)
