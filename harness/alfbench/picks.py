"""The contract that every pick is held to: the exact budget, distinct, unlabelled, in the pool."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Int
from numpy.typing import NDArray
from torch import Tensor

from alfbench.errors import SelectorError


def fault_in_picks(picks: NDArray[Any], budget: int, size: int) -> str | None:
    """What is wrong with one episode's picks, if anything."""
    if picks.shape != (budget,):
        got = f"shape {picks.shape}" if picks.ndim else repr(picks.item())
        return f"returned {got} where {budget} positions were due"
    if picks.dtype.kind not in "iu":
        return f"returned {picks.dtype} values where whole numbers were due"
    if outside := picks[(picks < 0) | (picks >= size)].tolist():
        return f"picked position {outside[0]} of a pool that runs from 0 to {size - 1}"
    positions, uses = np.unique(picks, return_counts=True)
    if repeated := positions[uses > 1].tolist():
        return f"picked position {repeated[0]} more than once"
    return None


def validated(
    returned: Any, labelled: Int[Tensor, "episode labelled"], budget: int, size: int
) -> Int[Tensor, "episode budget"]:
    picks = np.asarray(returned.cpu() if isinstance(returned, Tensor) else returned)
    if picks.shape != (len(labelled), budget):
        raise SelectorError(f"returned shape {picks.shape} where {len(labelled), budget} was due")
    known = labelled.cpu().numpy()
    rows = [0]
    if picks.dtype.kind in "iu":
        together = np.sort(np.hstack([known, picks.astype(np.int64)]))
        repeats = (together[:, 1:] == together[:, :-1]).any(1)
        rows = np.flatnonzero(repeats | (together[:, 0] < 0) | (together[:, -1] >= size)).tolist()
    if rows:
        fault = fault_in_picks(picks[rows[0]], budget, size)
        raise SelectorError(fault or "picked an example that already has a label", rows[0])
    return torch.as_tensor(picks.astype(np.int64), device=labelled.device)
