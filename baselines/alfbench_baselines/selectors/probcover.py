"""ProbCover (Yehuda, Dekel, Hacohen and Weinshall, 2022).

Once the whole pool is covered, the rest of the budget goes farthest-first, as a counted fallback.
"""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor

from alfbench import Geometry, Pool, one_hot, take, traits
from alfbench_baselines.toolbox.coverage import Coverage, Kernel
from alfbench_baselines.toolbox.farthest import FREE, distance_to_nearest, farthest_first
from alfbench_baselines.toolbox.k_means import k_means


def _to_other_cluster(geometry: Geometry, ways: int) -> Float[Tensor, "episode pool"]:
    """Squared. A ball is pure, holding one k-means cluster, while its radius is below this."""
    count = min(ways, geometry.features.shape[1])
    assignment = k_means(geometry, count, pairwise=True).assignment
    barriers = one_hot(assignment, count, geometry.features.dtype)
    barriers.masked_fill_(barriers > 0, torch.inf)
    nearest = torch.empty_like(geometry.norms)
    for rows, band in geometry.bands():
        nearest[:, rows] = take(barriers, assignment[:, rows]).add_(band).amin(2)
    return nearest


def purity_radius(geometry: Geometry, ways: int, purity: float) -> Float[Tensor, " episode"]:
    """The largest squared radius at which a share `purity` of balls are pure."""
    size = geometry.features.shape[1]
    impure = int((1 - purity) * size + 1e-9)
    return geometry.shared(_to_other_cluster, ways).kthvalue(min(impure + 1, size), dim=1).values


def squared_radius(pool: Pool, radius: float | None, purity: float, normalise: bool) -> Tensor:
    """It broadcasts against `[episode, pool, pool]`."""
    if radius is not None:
        return pool.features.new_full((), radius).square()
    if pool.validation is not None:
        validation = pool.validation.normalised(normalise)
        return validation.shared(purity_radius, pool.ways, purity).median()
    return pool.geometry.normalised(normalise).shared(purity_radius, pool.ways, purity)[
        :, None, None
    ]


def _is_within(distances: Tensor, limit: Tensor) -> Tensor:
    return torch.lt(distances, limit, out=torch.empty_like(distances))


def _coverage(pool: Pool, radius: float | None, purity: float, normalise: bool) -> Coverage:
    limit = squared_radius(pool, radius, purity, normalise)
    return Coverage(Kernel(pool.geometry.normalised(normalise), _is_within, limit), pool.labelled)


def ball_purity(
    pool: Pool, *, radius: float | None, purity: float, normalise: bool
) -> Float[Tensor, " episode"]:
    """The share of the pool's balls that are pure, in percent."""
    reach = pool.geometry.normalised(normalise).shared(_to_other_cluster, pool.ways)
    return 100 * (
        reach[..., None] >= squared_radius(pool, radius, purity, normalise)
    ).double().mean((1, 2))


def uncovered_in_ball(
    pool: Pool, *, radius: float | None, purity: float, normalise: bool
) -> Float[Tensor, "episode pool"]:
    return _coverage(pool, radius, purity, normalise).gains


@traits(read_only=True, scores=uncovered_in_ball, diagnostic=ball_purity)
def probcover(
    pool: Pool,
    budget: int,
    *,
    radius: Annotated[float, Field(gt=0)] | None = None,
    purity: Annotated[float, Field(gt=0, le=1)] = 0.95,
    normalise: bool = True,
) -> Int[Tensor, "episode budget"]:
    """Each pick's ball holds the most uncovered examples.

    Without a `radius`, it comes from `purity`: on validation classes, or else on the pool itself.
    """
    picks, gains = _coverage(pool, radius, purity, normalise).extend(budget)
    exhausted = gains <= 0
    if not exhausted.any():
        return picks
    pool.note_fallback(exhausted.any(1))
    geometry = pool.geometry.normalised(normalise)
    nearest = distance_to_nearest(geometry, pool.labelled)
    return farthest_first(geometry, nearest, picks.masked_fill(exhausted, FREE))
