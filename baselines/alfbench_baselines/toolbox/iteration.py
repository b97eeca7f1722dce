"""Iterating a batch in which each episode converges in its own time."""

from collections.abc import Callable

import torch
from torch import Tensor

State = tuple[Tensor, ...]  # each with a row per episode


def until_converged(
    step: Callable[..., tuple[State, Tensor]], data: State, state: State, limit: int
) -> State:
    """Repeat `state, done = step(*data, *state)`; return each episode's state when first done.

    Finished episodes leave the batch, but only several at a time: that means copying `data`.
    """
    final = tuple(torch.empty_like(part) for part in state)
    episodes = torch.arange(len(state[0]), device=state[0].device)
    running = torch.ones_like(episodes, dtype=torch.bool)
    for iteration in range(1, limit + 1):
        state, done = step(*data, *state)
        finished = (running if iteration == limit else running & done).nonzero()[:, 0]
        if len(finished) == 0:
            continue
        for whole, part in zip(final, state, strict=True):
            whole.index_copy_(0, episodes[finished], part.index_select(0, finished))
        running[finished] = False
        left = running.nonzero()[:, 0]
        if len(left) == 0:
            break
        if len(left) <= 0.6 * len(running):
            data = tuple(part.index_select(0, left) for part in data)
            state = tuple(part.index_select(0, left) for part in state)
            episodes, running = episodes[left], running[left]
    return final
