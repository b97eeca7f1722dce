"""DCoM (Mishal and Weinshall, 2024): ProbCover at first, and margin sampling as coverage grows.

The authors fix a labelled example's radius in the round after it is bought. A selector here keeps
nothing between rounds, so every radius is found anew from the current predictions.
"""

from typing import Annotated

import torch
from jaxtyping import Bool, Float, Int
from pydantic import Field
from torch import Tensor

from alfbench import Pool, first_max, take, traits
from alfbench_baselines.selectors.probcover import probcover, squared_radius
from alfbench_baselines.selectors.uncertainty import margin_scores
from alfbench_baselines.toolbox.coverage import Coverage

MAX_RADIUS, BISECTIONS = 1.1, 5  # on unit vectors, to within 0.05

Share = Annotated[float, Field(gt=0, le=1)]


@traits(predictions=True, cold_start=True, read_only=True, pairwise=True)
def dcom(
    pool: Pool,
    budget: int,
    *,
    radius: Annotated[float, Field(gt=0)] | None = None,
    purity: Share = 0.95,
    midpoint: Share = 0.8,
    steepness: Annotated[float, Field(ge=0, le=1e6)] = 50.0,
) -> Int[Tensor, "episode budget"]:
    """Balls with many uncovered examples, giving way to small margins as the pool is covered.

    `radius` and `purity` set the first radius, as they do ProbCover's.
    """
    if pool.logits is None:
        return probcover(pool, budget, radius=radius, purity=purity)
    pairwise = pool.geometry.normalised().pairwise
    distances = take(pairwise, pool.labelled)
    at_first = _share((distances < squared_radius(pool, radius, purity, True)).any(1))
    agrees = first_max(pool.logits, 2)[:, None] == pool.labels[..., None]
    radii = _pure_radii(distances, agrees, 0.2 * at_first[..., None] + 0.4)
    covered = (distances < radii**2).any(1)
    competence = torch.sigmoid(steepness * (_share(covered) - midpoint))
    competence /= torch.tensor(steepness * (1 - midpoint)).double().sigmoid()

    balls = torch.lt(pairwise, radii.mean(1, keepdim=True) ** 2, out=torch.empty_like(pairwise))
    coverage = Coverage(balls, pool.labelled[:, :0], (~covered).to(balls.dtype))
    doubt, used, picks = _scaled(margin_scores(pool)), pool.is_labelled(), []
    for _ in range(budget):
        novelty = _scaled(coverage.gains.clamp(min=0).double())
        scores = torch.lerp(novelty, doubt, competence).masked_fill_(used, -1)
        picks.append(first_max(scores, 1)[:, None])
        used.scatter_(1, picks[-1], True)
        coverage.cover(picks[-1])
    return torch.cat(picks, dim=1)


def _pure_radii(
    distances: Float[Tensor, "episode labelled pool"],
    agrees: Bool[Tensor, "episode labelled pool"],
    needed: Float[Tensor, "episode 1 1"],
) -> Float[Tensor, "episode labelled 1"]:
    """By bisection, the largest ball in which a share `needed` is predicted as its centre is."""
    radii, step = torch.full_like(distances[..., :1], MAX_RADIUS / 2), MAX_RADIUS / 4
    for _ in range(BISECTIONS):
        inside = distances < radii**2
        pure = (inside & agrees).sum(2, keepdim=True) >= needed * inside.sum(2, keepdim=True)
        radii, step = torch.where(pure, radii + step, radii - step), step / 2
    return radii


def _share(marked: Bool[Tensor, "episode pool"]) -> Float[Tensor, "episode 1"]:
    return marked.double().mean(1, keepdim=True)


def _scaled(values: Tensor) -> Tensor:
    """To run from 0 to 1."""
    low, high = values.aminmax(dim=1, keepdim=True)
    return ((values - low) / (high - low)).nan_to_num_()
