"""A stage set up on a device, where its blocks are computed."""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from time import perf_counter
from typing import Any, cast
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from alfbench.batch import Batch
from alfbench.data.banks import Bank
from alfbench.episodes import Shape
from alfbench.geometry import Geometry
from alfbench.head import Head
from alfbench.measures import Accuracy, Measures
from alfbench.method import Method
from alfbench.scheduler.jobs import Failure, Outcomes, Parcels, Setup, Trial, joined
from alfbench.scheduler.sizes import episode_numbers, free_memory, gpu_batches, pieces
from alfbench.tensors import resident
from alfbench.training.convolutions import exact_convolutions
from alfbench.watchdog import watchdog

VALIDATION_POOLS = 25

Advance = Callable[[int], None]  # told of each cell's episodes as they are done

_resident: WeakValueDictionary[tuple[str, torch.device], Tensor] = WeakValueDictionary()


class Bench:
    """Benches that exist at the same time share their banks on the device."""

    def __init__(self, setup: Setup, parcels: Parcels, device: torch.device) -> None:
        self.setup, self.device, names = setup, device, setup.supplies
        self._too_many: dict[Trial, int] = {}  # episodes with which it has run out of memory

        def table(name: str | None) -> Tensor | None:
            return self._shared(name, parcels[name].open()) if name else None

        bank, head = parcels[names.bank].open(), parcels[names.head].open()
        head = head if device.type == "cpu" else deepcopy(head).to(device)
        features, pixels = self._shared(names.bank, bank), table(names.pixels)
        validation = parcels[names.validation].open() if names.validation else None
        self._template = Batch(
            inputs=features if pixels is None else pixels,
            class_sizes=bank.class_sizes,
            head=head,
            shape=setup.shape,
            seed=setup.seed,
            numbers=range(0),
            device=device,
            validation=validation and self._validation(validation, head),
            features=None if pixels is None else features,
            lens=table(names.lens),
            targets=table(names.targets),
        )

    def batch(self, numbers: range) -> Batch:
        return replace(self._template, numbers=numbers)

    def cut(self, block: range) -> list[range]:
        if self.device.type == "cpu":
            return pieces(block, self.setup.batch_size)
        tables = (self._template.inputs, self._template.features, self._template.lens)
        dim = max(table[0].nbytes // 4 for table in tables if table is not None)
        return gpu_batches(block, episode_numbers(self.setup.shape, dim), free_memory(self.device))

    def compute(self, block: range, methods: Mapping[Trial, Method], advance: Advance) -> Outcomes:
        return self._in_turn(self.cut(block), methods, advance)

    def _in_turn(
        self, batches: list[range], methods: Mapping[Trial, Method], advance: Advance
    ) -> Outcomes:
        parts: dict[Trial, list[Measures]] = {trial: [] for trial in methods}
        failures: Outcomes = {}
        for numbers in batches:
            alive = {trial: methods[trial] for trial in parts}
            for trial, outcome in self._together(numbers, alive, advance).items():
                if isinstance(outcome, Failure):
                    failures[trial] = outcome
                    del parts[trial]
                else:
                    parts[trial].append(outcome)
        return failures | {trial: joined(measures) for trial, measures in parts.items()}

    def _together(
        self, numbers: range, methods: Mapping[Trial, Method], advance: Advance
    ) -> Outcomes:
        """The cells that run out of memory go again in halves, once the others are done."""
        batch = self.batch(numbers)
        outcomes: Outcomes = {}
        for trial, method in methods.items():
            if len(numbers) >= self._too_many.get(trial, np.inf):
                continue
            watchdog.begin(numbers)
            try:
                outcomes[trial] = _measure(trial, method, batch)
            except (Exception, SystemExit) as error:
                if len(numbers) > 1 and _is_out_of_memory(error):
                    self._too_many[trial] = len(numbers)
                    continue
                outcomes[trial] = Failure.of(error, numbers)
            advance(len(numbers))
        del batch
        if hungry := {trial: methods[trial] for trial in methods if trial not in outcomes}:
            torch.cuda.empty_cache()
            halves = [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]]
            outcomes |= self._in_turn(halves, hungry, advance)
        return outcomes

    def _shared(self, name: str, table: Bank | NDArray[Any]) -> Tensor:
        if (tensor := _resident.get((name, self.device))) is None:
            torch.cuda.empty_cache()  # so that the last stage's batches do not count as taken
            array = table.features if isinstance(table, Bank) else table
            _resident[name, self.device] = tensor = resident(array, self.device)
        return tensor

    def _validation(self, bank: Bank, head: Head) -> Geometry:
        """Pools like the test ones and seen like them, as far as the validation classes allow."""
        setup, sizes = self.setup, bank.class_sizes
        ways, pool = min(setup.shape.ways, len(sizes)), min(setup.shape.pool, int(sizes.min()))
        features, shape = torch.as_tensor(bank.features), Shape(ways, pool, queries=0)
        numbers = range(min(VALIDATION_POOLS, setup.batch_size))
        head = cast(Head, head.head) if setup.supplies.pixels else head  # these are not images
        batch = Batch(features, sizes, head, shape, setup.seed, numbers, self.device)
        return batch.plain if setup.supplies.lens else batch.mixed


@exact_convolutions()
def _measure(trial: Trial, method: Method, batch: Batch) -> Measures:
    """A cell is timed on its first batch, of which it gets a copy that has nothing worked out."""
    if batch.numbers.start or not isinstance(trial.measure, Accuracy):
        return trial.measure(batch, method) | {"seconds": np.full(len(batch.numbers), np.nan)}
    private = replace(batch)
    private.episodes, private.pool, private.queries = batch.episodes, batch.pool, batch.queries
    start = perf_counter()
    measures = trial.measure(private, method)
    seconds = (perf_counter() - start) / len(batch.numbers)
    return measures | {"seconds": np.full(len(batch.numbers), seconds)}


def _is_out_of_memory(error: BaseException) -> bool:
    """On a GPU. cuBLAS and cuSOLVER allocate for themselves, and say so in their own words."""
    causes = (error, error.__cause__)
    return any(isinstance(cause, torch.OutOfMemoryError) for cause in causes) or bool(
        re.search("CUDA error: out of memory|_STATUS_ALLOC_FAILED", str(error))
    )
