"""k-means: one start, then Lloyd's steps until no example moves.

Each cluster keeps the sum of its members' rows of a table, and only the examples that move update
it. The table is the points, or their pairwise distances, with which a step needs no product at all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import embedding_bag

from alfbench import Geometry, first_max, one_hot, take
from alfbench_baselines.toolbox.clustering import cluster_counts, cluster_totals
from alfbench_baselines.toolbox.iteration import State, is_queued, until_converged
from alfbench_baselines.toolbox.sampling import draw

Seeding = Literal["uniform", "d2"]
MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Clusters:
    assignment: Int[Tensor, "episode pool"]
    seeds: Int[Tensor, "episode cluster"]

    def centres(self, geometry: Geometry) -> Float[Tensor, "episode cluster dim"]:
        """In the coordinates of `geometry.points`. An empty cluster's is its seed."""
        members = one_hot(self.assignment, self.seeds.shape[1], geometry.points.dtype)
        members.scatter_add_(2, self.seeds[..., None], 1 - members.amax(2, keepdim=True))
        return members.div_(members.sum(2, keepdim=True)) @ geometry.points


def k_means(
    geometry: Geometry, count: int, seeding: Seeding = "d2", *, pairwise: bool = False
) -> Clusters:
    """Selectors share the result. Those that need `geometry.pairwise` anyway should say so."""
    _, size, dim = geometry.features.shape
    pairwise = (pairwise or (count > 1 and 2 * size <= dim)) and geometry.keeps_pairwise
    return geometry.shared(_k_means, count, seeding, pairwise)


def _k_means(geometry: Geometry, count: int, seeding: Seeding, pairwise: bool) -> Clusters:
    table = geometry.pairwise if pairwise else geometry.points
    distances_from = partial(take, table) if pairwise else geometry.distances_from
    seeds = _seeds(geometry, distances_from, count, seeding)
    assignment = first_max(-distances_from(seeds), 1)
    if count == 1:
        return Clusters(assignment, seeds)
    sums = one_hot(assignment, count, table.dtype) @ table
    episodes = torch.arange(len(table), device=table.device)
    step = partial(_step_by_distances if pairwise else _step_by_points, table)
    data = (episodes,) if pairwise else (episodes, table)
    return Clusters(until_converged(step, data, (assignment, sums), MAX_ITERATIONS)[0], seeds)


def _seeds(
    geometry: Geometry, distances_from: Callable[[Tensor], Tensor], count: int, seeding: Seeding
) -> Int[Tensor, "episode cluster"]:
    """Uniformly, or by plain D² sampling (Arthur and Vassilvitskii, 2007)."""
    rng, (_, size, _) = geometry.rng.fork("seeds", count, seeding), geometry.features.shape
    device = geometry.features.device
    if seeding == "uniform":
        return rng.uniform_on(device, size).topk(count).indices
    first, *others = rng.uniform_on(device, count).split(1, dim=1)
    chosen = [(first * size).long()]
    nearest = torch.full_like(geometry.norms, torch.inf)
    for uniform in others:
        torch.minimum(nearest, distances_from(chosen[-1])[:, 0], out=nearest)
        chosen.append(draw(nearest.scatter_(1, chosen[-1], 0), uniform))
    return torch.cat(chosen, dim=1)


def _step_by_points(
    table: Tensor, episodes: Tensor, points: Tensor, assignment: Tensor, sums: Tensor
) -> tuple[State, Tensor]:
    sizes = cluster_counts(assignment, sums.shape[1])[..., None].to(sums.dtype)
    means = sums / sizes.clamp(min=1)
    lengths = (means * means).sum(2, keepdim=True).masked_fill_(sizes == 0, torch.inf)
    closeness = (means @ points.mT).sub_(lengths, alpha=0.5)
    return _move(table, episodes, assignment, first_max(closeness, 1), sums)


def _step_by_distances(
    table: Tensor, episodes: Tensor, assignment: Tensor, sums: Tensor
) -> tuple[State, Tensor]:
    """The distance to a centre is the mean distance to its members, less their variance."""
    sizes = cluster_counts(assignment, sums.shape[1])[..., None].to(sums.dtype)
    own = sums.gather(1, assignment[:, None])[:, 0]
    within = cluster_totals(assignment, own, sums.shape[1])[..., None]
    variances = (within / (2 * sizes * sizes)).masked_fill_(sizes == 0, -torch.inf)
    closeness = torch.addcdiv(variances, sums, sizes.clamp(min=1), value=-1)
    return _move(table, episodes, assignment, first_max(closeness, 1), sums)


def _move(
    table: Tensor, episodes: Tensor, before: Tensor, after: Tensor, sums: Tensor
) -> tuple[State, Tensor]:
    """Take each moved example's row out of its old cluster's sum, and add it to its new one's."""
    batch, count, _ = sums.shape
    moved = after != before
    if is_queued(table):
        return (after, _sums(table, episodes, after, count)), ~moved.any(1)
    episode, example = moved.nonzero(as_tuple=True)
    clusters = torch.cat([before[episode, example], after[episode, example]]) + (
        episode * count
    ).repeat(2)
    clusters, order = clusters.sort(stable=True)
    rows = (episodes[episode] * before.shape[1] + example).repeat(2)[order]
    signs = (order >= len(example)).to(table.dtype) * 2 - 1
    starts = torch.searchsorted(clusters, torch.arange(batch * count, device=clusters.device))
    change = embedding_bag(rows, table.flatten(0, 1), starts, mode="sum", per_sample_weights=signs)
    return (after, sums.add_(change.view_as(sums))), ~moved.any(1)


def _sums(table: Tensor, episodes: Tensor, assignment: Tensor, count: int) -> Tensor:
    """From all the members: one pass over the table, whose size the host knows beforehand."""
    size, sizes = assignment.shape[1], cluster_counts(assignment, count).flatten()
    rows = assignment.int().argsort(dim=1, stable=True).add_(episodes[:, None] * size).flatten()
    sums = embedding_bag(rows, table.flatten(0, 1), sizes.cumsum(0) - sizes, mode="sum")
    return sums.view(len(episodes), count, -1)
