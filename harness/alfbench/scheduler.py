"""Computes the blocks that the store lacks, one stage at a time."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cached_property
from time import perf_counter

import numpy as np
import torch

from alfbench.batch import Batch
from alfbench.cells import Cell, Stage
from alfbench.episodes import Shape
from alfbench.errors import SelectorError, describe
from alfbench.geometry import Geometry
from alfbench.hashing import code_digest, digest, weights_digest
from alfbench.head import Head
from alfbench.measures import Accuracy, Measures
from alfbench.store import Store
from alfbench.tensors import resident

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
        self.material = material = stage.source.load(device, progress)
        self.lens = stage.lens.load(device, progress) if stage.lens else None
        self.bank, self.validation_bank = material.bank, (self.lens or material).validation
        self.batch_size = batch_size(stage.shape, self.bank.features.shape[1])
        self.blocks = _pieces(range(episodes), min(BLOCK_EPISODES, BLOCK_BATCHES * self.batch_size))
        self.failures: dict[Cell, str] = {}
        modules = {
            type(part).__module__ for part in material.head.modules() if isinstance(part, Head)
        }
        self._key = digest(
            self.bank.digest,
            self.validation_bank and self.validation_bank.digest,
            asdict(stage.shape),
            seed,
            self.lens and self.lens.bank.digest,
            material.images and material.images.digest,
            stage.source.chosen.head_key,
            stage.source.chosen.options.transductive,
            weights_digest(material.head),
            [code_digest(name) for name in sorted(modules)],
            stage.source.model and stage.source.model.backbone.code,
            code_digest("alfbench.measures"),
            (self.batch_size, VALIDATION_POOLS, torch.__version__, device.type),
        )

    def key(self, cell: Cell) -> str:
        parameters = {name: repr(value) for name, value in cell.method.parameters.items()}
        return digest(
            self._key, cell.method.code, parameters, repr(cell.measure), bool(cell.method.sweep)
        )

    def missing(self, cells: list[Cell], fresh: bool) -> Iterator[tuple[range, list[Cell]]]:
        keys = {cell: self.key(cell) for cell in cells}
        for block in self.blocks:
            if due := [cell for cell in cells if fresh or not self.store.read(keys[cell], block)]:
                yield block, due

    def compute(self, block: range, cells: list[Cell], advance: Callable[[int], None]) -> None:
        parts: dict[Cell, list[Measures]] = {cell: [] for cell in cells}
        for batch in self.batches(block):
            for cell in cells:
                if cell not in self.failures:
                    try:
                        parts[cell].append(_measure(cell, batch))
                    except (Exception, SystemExit) as error:
                        self.failures[cell] = _failure(cell, batch.numbers, error)
                advance(len(batch.numbers))
        for cell in cells:
            if cell not in self.failures:
                self.store.write(self.key(cell), block, _joined(parts[cell]))

    def measures(self, cell: Cell) -> Measures:
        key = self.key(cell)
        blocks = [self.store.read(key, block) for block in self.blocks]
        if None in blocks:
            raise OSError(f"results vanished from {self.store.folder} meanwhile; run again")
        return _joined([block for block in blocks if block])

    def batches(self, numbers: range) -> Iterator[Batch]:
        for piece in _pieces(numbers, self.batch_size):
            yield replace(self._template, numbers=piece)

    @cached_property
    def _template(self) -> Batch:
        material, device = self.material, self.device
        images, features = material.images, resident(self.bank.features, device)
        pixels = resident(images.pixels, device) if images and material.reads_images else None
        return Batch(
            inputs=features if pixels is None else pixels,
            class_sizes=self.bank.class_sizes,
            head=material.head.to(device),
            shape=self.stage.shape,
            seed=self.seed,
            numbers=range(0),
            device=device,
            validation=self._validation(),
            features=None if pixels is None else features,
            lens=resident(self.lens.bank.features, device) if self.lens else None,
            targets=resident(images.targets, device)
            if images and images.targets is not None
            else None,
        )

    def _validation(self) -> Geometry | None:
        """Pools like the test ones, as far as the validation classes allow."""
        bank, shape = self.validation_bank, self.stage.shape
        if bank is None:
            return None
        ways, pool = min(shape.ways, len(bank.class_sizes)), min(shape.pool, bank.class_sizes.min())
        features, numbers = (
            torch.as_tensor(bank.features),
            range(min(VALIDATION_POOLS, self.batch_size)),
        )
        shape, head = Shape(ways, int(pool), queries=0), self.material.head
        return Batch(features, bank.class_sizes, head, shape, self.seed, numbers, self.device).plain


def _measure(cell: Cell, batch: Batch) -> Measures:
    """A cell is timed on its first batch, of which it gets a copy that has nothing worked out."""
    if batch.numbers.start or not isinstance(cell.measure, Accuracy):
        return cell.measure(batch, cell.method) | {"seconds": np.full(len(batch.numbers), np.nan)}
    private = replace(batch)
    private.episodes, private.pool, private.queries = batch.episodes, batch.pool, batch.queries
    start = perf_counter()
    measures = cell.measure(private, cell.method)
    seconds = (perf_counter() - start) / len(batch.numbers)
    return measures | {"seconds": np.full(len(batch.numbers), seconds)}


def _pieces(numbers: range, size: int) -> list[range]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def _joined(parts: list[Measures]) -> Measures:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _failure(cell: Cell, numbers: range, error: BaseException) -> str:
    row = error.row if isinstance(error, SelectorError) else None
    where = f"episodes {numbers[0]} to {numbers[-1]}" if row is None else f"episode {numbers[row]}"
    cause = error if isinstance(error, SelectorError) else describe(error)
    return f"{cell.method.label}, {where}: {cause}"
