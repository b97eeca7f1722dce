"""Iterating a batch in which each episode converges in its own time."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

State = tuple[Tensor, ...]  # each with a row per episode

# These devices work through a queue, which must drain before the host can read a result. To find
# out what work can be skipped then costs more than to do it.
QUEUED = {"cuda"}
STEPS_BETWEEN_WAITS = 4


def is_queued(tensor: Tensor) -> bool:
    return tensor.device.type in QUEUED


def until_converged(
    step: Callable[..., tuple[State, Tensor]], data: State, state: State, limit: int
) -> State:
    """Repeat `state, done = step(*data, *state)`; return each episode's state when first done.

    A finished episode gives its place to one from the end of the batch, so that `data`, which is
    large, is copied whole only once.
    """
    final, device = tuple(torch.empty_like(part) for part in state), state[0].device
    episodes = torch.arange(len(state[0]), device=device)
    stride = STEPS_BETWEEN_WAITS if is_queued(episodes) else 1
    for taken in range(0, limit, stride):
        state, flags = _steps(step, data, state, min(stride, limit - taken))
        done = flags.cpu().numpy() | (taken + stride >= limit)
        if not done.any():
            continue
        left = int((~done).sum())
        order, holes = np.arange(left), np.flatnonzero(done[:left])
        order[holes] = left + np.flatnonzero(~done[left:])
        finished, kept, freed, movers = (
            torch.from_numpy(rows).to(device, non_blocking=True)
            for rows in (np.flatnonzero(done), order, holes, order[holes])
        )
        for whole, part in zip(final, state, strict=True):
            whole.index_copy_(0, episodes[finished], part.index_select(0, finished))
        if left == 0:
            break
        if len(episodes) == len(final[0]) or any(part.requires_grad for part in data):
            data = tuple(part.index_select(0, kept) for part in data)
        else:
            data = tuple(p.index_copy_(0, freed, p.index_select(0, movers))[:left] for p in data)
        state, episodes = tuple(part.index_select(0, kept) for part in state), episodes[kept]
    return final


def _steps(
    step: Callable[..., tuple[State, Tensor]], data: State, state: State, count: int
) -> tuple[State, Tensor]:
    """An episode that is done before the last of them keeps the state that it had then."""
    state, done = step(*data, *state)
    for _ in range(count - 1):
        stepped, newly = step(*data, *state)
        state = tuple(
            old.where(done.view(-1, *[1] * (old.ndim - 1)), new)
            for old, new in zip(state, stepped, strict=True)
        )
        done = done | newly
    return state, done
