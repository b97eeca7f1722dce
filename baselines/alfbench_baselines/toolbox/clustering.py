"""From clusters to picks."""

import torch
from jaxtyping import Float, Int, Shaped
from torch import Tensor

from alfbench import Pool, first_max, one_hot, take
from alfbench_baselines.toolbox.iteration import is_queued


def cluster_totals(
    assignment: Int[Tensor, "episode example"],
    values: Shaped[Tensor, "episode example"],
    count: int,
) -> Shaped[Tensor, "episode cluster"]:
    if is_queued(values) and values.is_floating_point():  # a scatter would add in any order
        return (one_hot(assignment, count, torch.bool) * values[:, None]).sum(2)
    return values.new_zeros(len(values), count).scatter_add_(1, assignment, values)


def cluster_counts(
    assignment: Int[Tensor, "episode example"], count: int
) -> Int[Tensor, "episode cluster"]:
    return cluster_totals(assignment, torch.ones_like(assignment), count)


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
    return closest_unused(pool, closeness)


def closest_unused(
    pool: Pool, closeness: Float[Tensor, "episode budget pool"]
) -> Int[Tensor, "episode budget"]:
    """Each row in turn takes its highest unused example. This overwrites `closeness`."""
    if pool.labelled.shape[1]:
        closeness.masked_fill_(pool.is_labelled()[:, None], -torch.inf)
    picks = first_max(closeness, 2)
    # Two centres seldom want one example, so only those episodes take turns.
    clashes = (picks.sort(dim=1).values.diff(dim=1) == 0).any(1).nonzero()[:, 0]
    if len(clashes):
        taken = picks[clashes, :0]
        for row in closeness[clashes].unbind(1):
            pick = row.scatter_(1, taken, -torch.inf).argmax(1, keepdim=True)
            taken = torch.cat([taken, pick], dim=1)
        picks[clashes] = taken
    return picks
