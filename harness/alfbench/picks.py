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
    """Good picks that come as a tensor are checked where they are, and never leave the device."""
    picks = returned if isinstance(returned, Tensor) else np.asarray(returned)
    if (shape := tuple(picks.shape)) != (len(labelled), budget):
        raise SelectorError(f"returned shape {shape} where {len(labelled), budget} was due")
    if not (isinstance(picks, Tensor) and picks.dtype == torch.int64):
        picks = np.asarray(picks.cpu() if isinstance(picks, Tensor) else picks)
        if picks.dtype.kind not in "iu":
            raise SelectorError(str(fault_in_picks(picks[0], budget, size)), 0)
        picks = torch.as_tensor(picks.astype(np.int64))
    picks = picks.to(labelled.device, copy=True)
    together = torch.cat([labelled, picks], dim=1).sort(dim=1).values
    bad = (together.diff(dim=1) == 0).any(1) | (together[:, 0] < 0) | (together[:, -1] >= size)
    if bad.any():
        row = int(bad.nonzero()[0])
        fault = fault_in_picks(picks[row].cpu().numpy(), budget, size)
        raise SelectorError(fault or "picked an example that already has a label", row)
    return picks
