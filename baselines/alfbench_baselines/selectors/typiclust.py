"""TypiClust (Hacohen, Dekel and Weinshall, 2022), with squared distances, as in the authors' code.

That code drops clusters of five examples or fewer, which leaves a small pool with few or none.
Here the largest dropped ones come back until the budget can be met, as a counted fallback.
"""

from typing import Annotated

import torch
from jaxtyping import Bool, Float, Int
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from alfbench import Geometry, Pool, take, traits
from alfbench_baselines.toolbox.clustering import cluster_counts, neediest_first
from alfbench_baselines.toolbox.k_means import k_means

SMALL = 5
# From this size of pool and of cluster, distances are computed within each cluster alone.
LARGE_POOL, LARGE_CLUSTER = 1000, 30


def typicality(
    pool: Pool, *, neighbours: int, normalise: bool, strict: bool
) -> Float[Tensor, "episode pool"]:
    """Minus the mean distance to the nearest unlabelled examples of the same cluster."""
    geometry, count = pool.geometry.normalised(normalise), pool.labelled.shape[1] + 1
    groups = _assignment(geometry, count).masked_fill(pool.is_labelled(), count)
    return -_sparseness(geometry, groups, count, neighbours)


@traits(read_only=True, scores=typicality)
def typiclust(
    pool: Pool,
    budget: int,
    *,
    neighbours: Annotated[int, Field(ge=1)] = 20,
    normalise: bool = True,
    strict: bool = False,
) -> Int[Tensor, "episode budget"]:
    """The densest example of each large cluster that lacks a label.

    `strict` cycles over the large clusters alone, for as long as they have examples left.
    """
    geometry, count = pool.geometry.normalised(normalise), pool.labelled.shape[1] + budget
    assignment = _assignment(geometry, count)
    groups = assignment.masked_fill(pool.is_labelled(), count)  # a last group holds the used
    sizes, left = cluster_counts(assignment, count), cluster_counts(groups, count + 1)[:, :count]
    kept = _kept(sizes, left, budget, strict)
    pool.note_fallback((kept & (sizes <= SMALL)).any(1) | (sizes == 0).any(1))
    order = neediest_first(pool, assignment, count)
    visits = (left * kept).gather(1, order)

    picks = assignment.new_zeros(len(order), budget + 1)  # a last column takes what is not wanted
    bought = assignment.new_zeros(len(order), 1)
    while (bought < budget).any():  # one cycle over the clusters
        sparseness = _sparseness(geometry, groups, count, neighbours)
        best = _least_in_each_group(sparseness, groups, count).gather(1, order)
        slots = bought + (visits > 0).cumsum(1) - 1
        picks.scatter_(1, slots.masked_fill(visits <= 0, budget).clamp(max=budget), best)
        taken = torch.zeros_like(groups).scatter_add_(1, best, (visits > 0).long())
        groups = groups.masked_fill(taken > 0, count)
        bought, visits = slots[:, -1:] + 1, visits - 1
    return picks[:, :budget]


def _is_large(geometry: Geometry, count: int) -> bool:
    return geometry.features.shape[1] > max(LARGE_POOL, LARGE_CLUSTER * count)


def _assignment(geometry: Geometry, count: int) -> Int[Tensor, "episode pool"]:
    return k_means(geometry, count, pairwise=not _is_large(geometry, count)).assignment


def _kept(
    sizes: Int[Tensor, "episode cluster"],
    left: Int[Tensor, "episode cluster"],
    budget: int,
    strict: bool,
) -> Bool[Tensor, "episode cluster"]:
    """The large clusters, and as many of the next largest as it takes to supply the budget."""
    by_size = sizes.argsort(dim=1, descending=True, stable=True)
    supply = (left if strict else left.clamp(max=1)).gather(1, by_size)
    needed = supply.cumsum(1) - supply < budget
    return ((sizes > SMALL) | needed.scatter(1, by_size, needed)) & (left > 0)


def _sparseness(geometry: Geometry, groups: Tensor, count: int, neighbours: int) -> Tensor:
    """Mean distance to the nearest `neighbours` of the same group, or to half of a small group."""
    sizes = cluster_counts(groups, count + 1)
    slots = torch.arange(max(int(sizes[:, :count].max()), 2), device=groups.device)
    places = (sizes.cumsum(1) - sizes)[..., None] + slots
    members = take(groups.argsort(dim=1, stable=True), places.clamp(max=groups.shape[1] - 1))
    padding = torch.where(slots < sizes[..., None], 0, torch.finfo(torch.float32).max)

    # An example is its own nearest, at zero distance, so one more is taken.
    most = min(neighbours, len(slots) // 2) + 1
    counted = (sizes // 2).clamp(max=most - 1)
    weights = (slots[:most] <= counted[..., None]) / counted.clamp(min=1)[..., None]

    def means(within: Tensor, group: Tensor) -> Tensor:
        nearest = within.topk(min(most, within.shape[2]), largest=False).values
        return (nearest * take(weights, group)[..., : nearest.shape[2]]).sum(2)

    if not _is_large(geometry, count):
        parts = []
        for rows, band in geometry.bands():
            group = groups[:, rows]
            parts.append(
                means(band.gather(2, take(members, group)).add_(take(padding, group)), group)
            )
        return torch.cat(parts, dim=1)

    found = pad(torch.zeros_like(geometry.norms), (0, 1))  # a last column takes the padding
    for cluster, size in enumerate(sizes[:, :count].amax(0).clamp(min=1).tolist()):
        own, beyond = members[:, cluster, :size], padding[:, cluster, None, :size]
        places, group = (
            own.where(beyond[:, 0] == 0, groups.shape[1]),
            torch.full_like(own[:, :1], cluster),
        )
        for rows, band in Geometry(take(geometry.points, own), geometry.rng).bands():
            found.scatter_(1, places[:, rows], means(band + beyond, group))
    return found[:, :-1]


def _least_in_each_group(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """Positions, with ties going to the lowest. An empty group's is arbitrary."""
    least = values.new_full((len(values), count + 1), torch.inf)
    is_least = values == least.scatter_reduce_(1, groups, values, "amin").gather(1, groups)
    last = values.shape[1] - 1
    positions = torch.where(is_least, torch.arange(last + 1, device=values.device), last)
    first = groups.new_full(least.shape, last).scatter_reduce_(1, groups, positions, "amin")
    return first[:, :count]
