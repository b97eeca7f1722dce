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

from alfbench import Geometry, first_max, take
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
        points, count = geometry.points, self.seeds.shape[1]
        sums = _sums(
            points, torch.arange(len(points), device=points.device), self.assignment, count
        )
        sizes = cluster_counts(self.assignment, count)[..., None]
        return torch.where(sizes > 0, sums / sizes, take(points, self.seeds))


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
    episodes = torch.arange(len(table), device=table.device)
    sums = _sums(table, episodes, assignment, count)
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
    places = moved.flatten().nonzero()[:, 0]
    episode, size = places // before.shape[1], before.shape[1]
    clusters = torch.stack([before.take(places), after.take(places)]).add_(episode, alpha=count)
    clusters, order = clusters.flatten().sort(stable=True)
    rows = places.add(episodes[episode] - episode, alpha=size)[order % max(len(places), 1)]
    signs = torch.where(order < len(places), -1, 1).to(table.dtype)
    starts = torch.searchsorted(clusters, torch.arange(batch * count, device=clusters.device))
    change = embedding_bag(rows, table.flatten(0, 1), starts, mode="sum", per_sample_weights=signs)
    return (after, sums.add_(change.view_as(sums))), ~moved.any(1)


def _sums(table: Tensor, episodes: Tensor, assignment: Tensor, count: int) -> Tensor:
    """From all the members: one pass over the table, whose size the host knows beforehand."""
    size, sizes = assignment.shape[1], cluster_counts(assignment, count).flatten()
    rows = assignment.int().argsort(dim=1, stable=True).add_(episodes[:, None] * size).flatten()
    sums = embedding_bag(rows, table.flatten(0, 1), sizes.cumsum(0) - sizes, mode="sum")
    return sums.view(len(episodes), count, -1)
