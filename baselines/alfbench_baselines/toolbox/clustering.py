"""k-means, and the step from clusters to picks."""

from dataclasses import dataclass
from typing import Literal

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Geometry, Pool, first_max, one_hot, take
from alfbench_baselines.toolbox.iteration import State, until_converged
from alfbench_baselines.toolbox.sampling import draw

Seeding = Literal["uniform", "d2"]
MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Clusters:
    centres: Float[Tensor, "episode cluster dim"]  # in the coordinates of `Geometry.points`
    assignment: Int[Tensor, "episode pool"]


def k_means(geometry: Geometry, count: int, seeding: Seeding = "d2") -> Clusters:
    """One start, then Lloyd's steps until no example moves. Selectors share the result."""
    return geometry.shared(_k_means, count, seeding)


def _k_means(geometry: Geometry, count: int, seeding: Seeding) -> Clusters:
    return lloyd(geometry.points, take(geometry.points, seeds(geometry, count, seeding)))


def seeds(geometry: Geometry, count: int, seeding: Seeding) -> Int[Tensor, "episode cluster"]:
    """Uniformly, or by plain D² sampling (Arthur and Vassilvitskii, 2007)."""
    rng, (_, size, _) = geometry.rng.fork("seeds", count, seeding), geometry.features.shape
    device = geometry.features.device
    if seeding == "uniform":
        return torch.as_tensor(rng.uniform(size), device=device).topk(count).indices
    first, *others = torch.as_tensor(rng.uniform(count), device=device).split(1, dim=1)
    chosen = [(first * size).long()]
    nearest = torch.full_like(geometry.norms, torch.inf)
    for uniform in others:
        torch.minimum(nearest, geometry.distances_from(chosen[-1])[:, 0], out=nearest)
        chosen.append(draw(nearest.scatter_(1, chosen[-1], 0), uniform))
    return torch.cat(chosen, dim=1)


def lloyd(
    points: Float[Tensor, "episode pool dim"], centres: Float[Tensor, "episode cluster dim"]
) -> Clusters:
    """A cluster that empties keeps its centre."""
    unassigned = torch.full(points.shape[:2], -1, device=points.device)
    return Clusters(*until_converged(_step, (points,), (centres, unassigned), MAX_ITERATIONS))


def _step(points: Tensor, centres: Tensor, before: Tensor) -> tuple[State, Tensor]:
    offsets = torch.linalg.vector_norm(centres, dim=2, keepdim=True).square_()
    assignment = first_max(torch.baddbmm(offsets, centres, points.mT, beta=-0.5), 1)
    members = one_hot(assignment, centres.shape[1], points.dtype)
    sizes = members.sum(2, keepdim=True)
    means = (centres * (sizes == 0)).baddbmm_(members.div_(sizes.clamp(min=1)), points)
    return (means, assignment), (assignment == before).all(1)


def cluster_counts(
    assignment: Int[Tensor, "episode example"], count: int
) -> Int[Tensor, "episode cluster"]:
    totals = assignment.new_zeros(len(assignment), count)
    return totals.scatter_add_(1, assignment, torch.ones_like(assignment))


def neediest_first(
    pool: Pool, assignment: Int[Tensor, "episode pool"], count: int
) -> Int[Tensor, "episode cluster"]:
    """Clusters by fewest labels, then by largest size."""
    labels = cluster_counts(assignment.gather(1, pool.labelled), count)
    need = labels * (assignment.shape[1] + 1) - cluster_counts(assignment, count)
    return need.argsort(dim=1, stable=True)


def nearest_to_centres(
    pool: Pool, distances: Float[Tensor, "episode cluster pool"], budget: int
) -> Int[Tensor, "episode budget"]:
    """Each centre in turn takes its nearest unused example.

    Once there are labels, there are more centres than picks, and the neediest clusters go first.
    """
    closeness = distances.neg()
    if pool.labelled.shape[1]:
        order = neediest_first(pool, first_max(closeness, 1), distances.shape[1])
        closeness = take(closeness, order[:, :budget])
        closeness.masked_fill_(pool.is_labelled()[:, None], -torch.inf)
    picks = first_max(closeness, 2)
    # Two centres seldom want one example, so only those episodes take turns.
    clashes = (picks.sort(dim=1).values.diff(dim=1) == 0).any(1).nonzero()[:, 0]
    if len(clashes):
        closeness = closeness[clashes]
        for centre in range(budget):
            picks[clashes, centre] = pick = closeness[:, centre].argmax(1)
            closeness[torch.arange(len(pick), device=pick.device), :, pick] = -torch.inf
    return picks
