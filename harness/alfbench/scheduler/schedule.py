"""The jobs of a run, costly ones first, and what becomes of their outcomes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial

import torch

from alfbench.cells import Cell, Plan, Stage
from alfbench.measures import Accuracy
from alfbench.scheduler.jobs import METHODS, Failure, Job, Outcomes, Parcel, Parcels, Trial
from alfbench.scheduler.materials import load_material
from alfbench.scheduler.portable import Portable
from alfbench.scheduler.sizes import episode_numbers
from alfbench.scheduler.stage_run import StageRun
from alfbench.store import Store

# Rough, as they decide only the order.
BOUND_COST, PAIRWISE_COST, IMAGE_COST = 10, 4, 1000


class Schedule:
    """Making it trains and embeds whatever is missing, on the driver's device."""

    def __init__(
        self,
        plan: Plan,
        store: Store,
        driver: torch.device,
        device: torch.device,
        share: range | None,
        fresh: bool,
        progress: bool,
    ) -> None:
        cells: dict[Stage, list[Cell]] = defaultdict(list)
        for cell in plan.cells + plan.probes:
            cells[cell.stage].append(cell)
        # Two, for a learner's features and those that its selectors see.
        load = lru_cache(2)(partial(load_material, device=driver, progress=progress))
        seed, episodes = plan.suite.seed, plan.suite.episodes
        self.runs = {
            stage: StageRun(stage, store, seed, episodes, device, progress, share=share, load=load)
            for stage in cells
        }
        self._store, self._failed = store, set[Trial]()
        self._cells: dict[Trial, list[Cell]] = defaultdict(list)  # several may be the same work
        self._due: dict[StageRun, list[Job]] = {}
        for stage, run in self.runs.items():
            self._add(run, cells[stage], fresh)
        self.methods = {trial.method: alike[0].method for trial, alike in self._cells.items()}

    @property
    def total(self) -> int:
        """Episodes to compute, counted once for each cell."""
        return sum(len(job.block) * len(job.trials) for jobs in self._due.values() for job in jobs)

    def jobs(self) -> Iterator[tuple[Job, Parcels]]:
        """Stages on one bank stay together, so that it is loaded, and sent, only once."""
        methods = Parcel({name: Portable.of(method) for name, method in self.methods.items()})
        by_bank = defaultdict(list)
        for run in sorted(self._due, key=self._cost, reverse=True):
            by_bank[run.setup.supplies.bank].append(run)
        for run in (run for runs in by_bank.values() for run in runs):
            parcels = run.parcels() | {METHODS: methods}
            for job in self._due[run]:
                if trials := tuple(trial for trial in job.trials if trial not in self._failed):
                    yield Job(job.setup, job.block, trials), parcels

    def record(self, job: Job, outcomes: Outcomes) -> None:
        for trial, outcome in outcomes.items():
            if not isinstance(outcome, Failure):
                self._store.write(trial.key, job.block, outcome)
                continue
            self._failed.add(trial)
            for cell in self._cells[trial]:  # the earliest, in whatever order workers report
                failures = self.runs[cell.stage].failures
                failures[cell] = min(outcome, failures.get(cell, outcome))

    def _add(self, run: StageRun, cells: list[Cell], fresh: bool) -> None:
        trials = []
        for cell in cells:
            if (trial := run.trial(cell)) not in self._cells:
                trials.append(trial)
            self._cells[trial].append(cell)
        everything = tuple(trials)
        for block in run.blocks:
            due = tuple(t for t in trials if fresh or not self._store.read(t.key, block))
            if due:
                job = Job(run.setup, block, everything if due == everything else due)
                self._due.setdefault(run, []).append(job)

    def _cost(self, run: StageRun) -> int:
        """Of its first job."""
        job, calls = self._due[run][0], 0
        for trial in job.trials:
            method = self.methods[trial.method]
            each = BOUND_COST if method.is_bound else PAIRWISE_COST if method.traits.pairwise else 1
            calls += each * (trial.measure.sizes[-1] if isinstance(trial.measure, Accuracy) else 1)
        size = episode_numbers(job.setup.shape, run.dim)
        return len(job.block) * calls * size * (IMAGE_COST if job.setup.supplies.pixels else 1)
