"""Farthest-first traversal."""

from functools import partial

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Geometry, Pool, first_max, take

FREE = -1
# A row of distances computed alone costs as much as ten computed together, so where a small pool
# needs many rows, all of them are computed ahead.
ROW_COST, SMALL_POOL = 10, 2000


def open_picks(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """All FREE, but for a random start where there is no label to be far from."""
    picks = pool.labelled.new_full((len(pool.labelled), budget), FREE)
    if pool.labelled.shape[1] == 0:
        picks[:, :1] = pool.random(1)
    return picks


def distance_to_nearest(
    geometry: Geometry, positions: Int[Tensor, "episode centre"]
) -> Float[Tensor, "episode pool"]:
    """Squared; infinite with no centre, and -1 at the centres, which are not to be picked."""
    if positions.shape[1] == 0:
        return torch.full_like(geometry.norms, torch.inf)
    return geometry.distances_from(positions).amin(1).scatter_(1, positions, -1)


def farthest_first(
    geometry: Geometry,
    nearest: Float[Tensor, "episode pool"],
    picks: Int[Tensor, "episode budget"],
) -> Int[Tensor, "episode budget"]:
    """Fill each FREE place in `picks` with the example farthest from all before it."""
    filled: list[Tensor] = []
    ahead = nearest.shape[1] <= min(ROW_COST * picks.shape[1], SMALL_POOL)
    distances_from = partial(take, geometry.pairwise) if ahead else geometry.distances_from
    for given in picks.split(1, dim=1):
        if filled:
            nearest = torch.minimum(nearest, distances_from(filled[-1])[:, 0])
            nearest.scatter_(1, filled[-1], -1)
        filled.append(torch.where(given == FREE, first_max(nearest, 1)[:, None], given))
    return torch.cat(filled, dim=1)
