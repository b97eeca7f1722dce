"""Computes jobs on one device."""

import torch

from alfbench.scheduler.bench import Advance, Bench
from alfbench.scheduler.jobs import METHODS, Job, Outcomes, Parcels
from alfbench.tensors import keep_freed_memory


class Worker:
    """It keeps one stage on the device at a time."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._bench: Bench | None = None
        keep_freed_memory()

    def compute(self, job: Job, parcels: Parcels, advance: Advance) -> Outcomes:
        if not (self._bench and self._bench.setup == job.setup):
            self._bench = Bench(job.setup, parcels, self.device)
        methods = {trial: parcels[METHODS].open()[trial.label].open() for trial in job.trials}
        return self._bench.compute(job.block, methods, advance)
