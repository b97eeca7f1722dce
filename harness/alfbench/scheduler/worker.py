"""Computes jobs on one device: the built-in methods itself, and users' selectors in a sandbox."""

from dataclasses import replace

import torch

from alfbench.scheduler.bench import Advance, Bench
from alfbench.scheduler.jobs import METHODS, Failure, Job, Outcomes, Parcels, Trial
from alfbench.scheduler.portable import Portable
from alfbench.scheduler.sandbox import Sandbox
from alfbench.scheduler.schedule import Schedule
from alfbench.tensors import keep_freed_memory


class Worker:
    """It keeps one stage on the device at a time. With no `time_limit`, it needs no sandbox."""

    def __init__(self, device: torch.device, time_limit: float) -> None:
        self.device, self.time_limit = device, time_limit
        self._bench: Bench | None = None
        self._sandbox: Sandbox | None = None
        self._failures: dict[Trial, Failure] = {}
        keep_freed_memory()

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "cpu"

    def complete(self, schedule: Schedule, advance: Advance) -> None:
        for job, parcels in schedule.jobs():
            schedule.record(job, self.compute(job, parcels, advance))

    def compute(self, job: Job, parcels: Parcels, advance: Advance) -> Outcomes:
        """A cell is not tried again after a failure, which may have taken the whole time limit."""
        methods: dict[str, Portable] = parcels[METHODS].open()
        known = {trial: self._failures.get(trial) for trial in job.trials}
        outcomes: Outcomes = {t: f for t, f in known.items() if f and f.first < job.block.start}
        due = [trial for trial in job.trials if trial not in outcomes]
        apart = [trial for trial in due if self.time_limit and methods[trial.method].foreign]
        if here := {trial: methods[trial.method].method for trial in due if trial not in apart}:
            if not (self._bench and self._bench.setup == job.setup):
                self._bench = Bench(job.setup, parcels, self.device)
            outcomes |= self._bench.compute(job.block, here, advance)
        for trial in apart:
            torch.cuda.empty_cache()  # the child's turn on the card
            outcomes |= self._live_sandbox().compute(replace(job, trials=(trial,)), parcels)
            advance(len(job.block))
        self._failures |= {t: f for t, f in outcomes.items() if isinstance(f, Failure)}
        return outcomes

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        self._bench = self._sandbox = None

    def _live_sandbox(self) -> Sandbox:
        if self._sandbox and not self._sandbox.alive:
            self._sandbox.close()
            self._sandbox = None
        self._sandbox = self._sandbox or Sandbox(self.device, self.time_limit)
        return self._sandbox
