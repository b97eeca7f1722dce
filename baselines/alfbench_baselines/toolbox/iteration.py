"""Iterating a batch in which each episode converges in its own time."""

from collections.abc import Callable

import torch
from torch import Tensor

State = tuple[Tensor, ...]  # each with a row per episode


def until_converged(
    step: Callable[..., tuple[State, Tensor]], data: State, state: State, limit: int
) -> State:
    """Repeat `state, done = step(*data, *state)`; return each episode's state when first done.

    A finished episode gives its place to one from the end of the batch, so that `data`, which is
    large, is copied whole only once.
    """
    final = tuple(torch.empty_like(part) for part in state)
    episodes = torch.arange(len(state[0]), device=state[0].device)
    for iteration in range(1, limit + 1):
        state, done = step(*data, *state)
        finished = (done | (iteration == limit)).nonzero()[:, 0]
        if len(finished) == 0:
            continue
        for whole, part in zip(final, state, strict=True):
            whole.index_copy_(0, episodes[finished], part.index_select(0, finished))
        left = len(episodes) - len(finished)
        if left == 0:
            break
        order = torch.arange(left, device=episodes.device)
        holes, movers = finished[finished < left], left + (~done[left:]).nonzero()[:, 0]
        order[holes] = movers
        if len(episodes) == len(final[0]):
            data = tuple(part.index_select(0, order) for part in data)
        else:
            data = tuple(p.index_copy_(0, holes, p.index_select(0, movers))[:left] for p in data)
        state, episodes = tuple(part.index_select(0, order) for part in state), episodes[order]
    return final
