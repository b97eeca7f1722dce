"""Computes the blocks that the store lacks, one stage at a time."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch

from alfbench.batch import Batch
from alfbench.cells import Cell, Stage
from alfbench.data.banks import Bank
from alfbench.episodes import Shape
from alfbench.errors import SelectorError, describe
from alfbench.geometry import Geometry
from alfbench.hashing import code_digest, digest
from alfbench.measures import Measures
from alfbench.store import Store

BATCH_NUMBERS = 5_200_000  # pool features in a batch: about what a processor's caches hold
BATCH_SIZES = (2, 5, 10, 25, 50, 100, 200)  # round, so that usual runs end on a whole batch
BLOCK_EPISODES = 200  # at most
BLOCK_BATCHES = 4  # at most
VALIDATION_POOLS = 25


def batch_size(shape: Shape, dim: int) -> int:
    """It depends on sizes alone, so that every machine cuts a run into the same pieces."""
    pool = shape.ways * shape.pool
    cost = max(pool, shape.ways * shape.queries) * max(dim, pool // 2)
    return max((size for size in BATCH_SIZES if size * cost <= BATCH_NUMBERS), default=1)


class StageRun:
    """The cells of one stage, with its banks loaded."""

    def __init__(
        self,
        stage: Stage,
        store: Store,
        seed: int,
        episodes: int,
        device: torch.device,
        progress: bool,
    ) -> None:
        self.stage, self.store, self.seed, self.device = stage, store, seed, device
        self.bank, self.validation_bank = stage.source.load(device, progress)
        self.batch_size = batch_size(stage.shape, self.bank.features.shape[1])
        self.blocks = _pieces(range(episodes), min(BLOCK_EPISODES, BLOCK_BATCHES * self.batch_size))
        self.failures: dict[Cell, str] = {}
        self._key = digest(
            self.bank.digest,
            self.validation_bank and self.validation_bank.digest,
            asdict(stage.shape),
            seed,
            stage.learner.head_name,
            code_digest(type(stage.learner.head).__module__),
            code_digest("alfbench.measures"),
            (self.batch_size, VALIDATION_POOLS, torch.__version__, device.type),
        )

    def key(self, cell: Cell) -> str:
        parameters = {name: repr(value) for name, value in cell.method.parameters.items()}
        return digest(self._key, cell.method.code, parameters, repr(cell.measure))

    def missing(self, cells: list[Cell], fresh: bool) -> Iterator[tuple[range, list[Cell]]]:
        keys = {cell: self.key(cell) for cell in cells}
        for block in self.blocks:
            if due := [cell for cell in cells if fresh or not self.store.read(keys[cell], block)]:
                yield block, due

    def compute(self, block: range, cells: list[Cell], advance: Callable[[int], None]) -> None:
        parts: dict[Cell, list[Measures]] = {cell: [] for cell in cells}
        for numbers in _pieces(block, self.batch_size):
            batch = self._batch(
                self.bank, self._features, self.stage.shape, numbers, self._validation
            )
            for cell in cells:
                if cell not in self.failures:
                    try:
                        parts[cell].append(cell.measure(batch, cell.method))
                    except (Exception, SystemExit) as error:
                        self.failures[cell] = _failure(cell, numbers, error)
                advance(len(numbers))
        for cell in cells:
            if cell not in self.failures:
                self.store.write(self.key(cell), block, _joined(parts[cell]))

    def measures(self, cell: Cell) -> Measures:
        key = self.key(cell)
        blocks = [self.store.read(key, block) for block in self.blocks]
        if None in blocks:
            raise OSError(f"results vanished from {self.store.folder} meanwhile; run again")
        return _joined([block for block in blocks if block])

    @cached_property
    def _features(self) -> torch.Tensor:
        return torch.as_tensor(self.bank.features, device=self.device)

    @cached_property
    def _validation(self) -> Geometry | None:
        """Pools like the test ones, as far as the validation classes allow."""
        bank, shape = self.validation_bank, self.stage.shape
        if bank is None:
            return None
        ways, pool = min(shape.ways, len(bank.class_sizes)), min(shape.pool, bank.class_sizes.min())
        features = torch.as_tensor(bank.features, device=self.device)
        numbers = range(min(VALIDATION_POOLS, self.batch_size))
        return self._batch(bank, features, Shape(ways, int(pool), queries=0), numbers, None).mixed

    def _batch(
        self,
        bank: Bank,
        features: torch.Tensor,
        shape: Shape,
        numbers: range,
        validation: Geometry | None,
    ) -> Batch:
        head = self.stage.learner.head
        return Batch(features, bank.class_sizes, head, shape, self.seed, numbers, validation)


def _pieces(numbers: range, size: int) -> list[range]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def _joined(parts: list[Measures]) -> Measures:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _failure(cell: Cell, numbers: range, error: BaseException) -> str:
    row = error.row if isinstance(error, SelectorError) else None
    where = f"episodes {numbers[0]} to {numbers[-1]}" if row is None else f"episode {numbers[row]}"
    cause = error if isinstance(error, SelectorError) else describe(error)
    return f"{cell.method.label}, {where}: {cause}"
