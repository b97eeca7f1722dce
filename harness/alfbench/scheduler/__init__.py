"""Computes the blocks that the store lacks: in this process, in a child, or on a cluster."""

from alfbench.scheduler.sizes import batch_size
from alfbench.scheduler.stage_run import StageRun

__all__ = ["StageRun", "batch_size"]
