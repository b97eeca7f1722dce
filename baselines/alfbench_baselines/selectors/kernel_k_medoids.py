"""Kernel k-medoids (Bae, Noh and Sutherland, 2024): MaxHerding's coverage, not raised greedily.

The search is alfbench's choice: start from MaxHerding's picks, and make the best exchange of a new
pick for an unused example until none helps. Labelled examples stay.
"""

from functools import partial

import torch
from jaxtyping import Int
from torch import Tensor
from torch.nn.functional import pad

from alfbench import Pool, chunks, first_max, one_hot, take, traits
from alfbench_baselines.toolbox.coverage import Coverage, Width, gaussian_kernel
from alfbench_baselines.toolbox.iteration import State, until_converged

LEAST_GAIN = 1e-6  # of mean coverage: less may be rounding, and could go round in a circle
MAX_EXCHANGES = 1000


@traits(read_only=True, pairwise=True)
def kernel_k_medoids(
    pool: Pool, budget: int, *, sigma: Width = 1.0, normalise: bool = True
) -> Int[Tensor, "episode budget"]:
    """MaxHerding's picks, exchanged one at a time for as long as coverage rises."""
    kernel = gaussian_kernel(pool.geometry.normalised(normalise), sigma)
    picks, _ = Coverage(kernel, pool.labelled).extend(budget)
    medoids, fixed = torch.cat([pool.labelled, picks], dim=1), pool.labelled.shape[1]
    exchange = partial(_best_exchange, fixed=fixed)
    for span in chunks(len(kernel), kernel[0].numel(), kernel.device):
        (medoids[span],) = until_converged(
            exchange, (kernel[span],), (medoids[span],), MAX_EXCHANGES
        )
    return medoids[:, fixed:]


def _best_exchange(kernel: Tensor, medoids: Tensor, *, fixed: int) -> tuple[State, Tensor]:
    """A candidate gains the same whichever medoid leaves, less what that medoid's examples lose."""
    size, count = kernel.shape[1], medoids.shape[1]
    similarity, owners = pad(take(kernel, medoids), (0, 0, 0, 1)).topk(2, dim=1)
    best, second = similarity[:, 0, :, None], similarity[:, 1, :, None]
    change = kernel - best
    gains = change.relu().sum(1, keepdim=True)
    losses = torch.maximum(change.clamp_(max=0), second - best, out=change)
    gains = gains.baddbmm(one_hot(owners[:, 0], count, kernel.dtype)[:, fixed:], losses)
    gains = gains.scatter_(2, medoids[:, None].expand(-1, count - fixed, -1), 0).flatten(1)

    move = first_max(gains, 1)[:, None]
    helps = gains.gather(1, move) > LEAST_GAIN * size
    exchanged = medoids.scatter(1, fixed + move // size, move % size)
    return (torch.where(helps, exchanged, medoids),), ~helps[:, 0]
