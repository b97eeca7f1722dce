"""A stage as the driver knows it: what its blocks are stored under, and which are missing."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache, cached_property, partial
from typing import Any

import torch

from alfbench.batch import Batch
from alfbench.cells import Cell, Stage
from alfbench.data.banks import Bank
from alfbench.errors import InputError
from alfbench.hashing import code_digest, digest, weights_digest
from alfbench.measures import Measures
from alfbench.method import Method
from alfbench.scheduler.bench import Bench
from alfbench.scheduler.jobs import Failure, Parcel, Setup, Supplies, Trial, joined
from alfbench.scheduler.materials import bank_facts, head_code, head_modules, load_material
from alfbench.scheduler.sizes import batch_size, block_size, blocks
from alfbench.source import Material, Source
from alfbench.store import Store


class StageRun:
    """It holds no bank: `load` is asked whenever one is needed, and decides what stays in memory.

    `device` is where blocks are computed. `share` is the episodes of this shard, if not all.
    """

    def __init__(
        self,
        stage: Stage,
        store: Store,
        seed: int,
        episodes: int,
        device: torch.device,
        progress: bool,
        *,
        share: range | None = None,
        load: Callable[[Source], Material] | None = None,
    ) -> None:
        self.stage, self.store, self.device = stage, store, device
        self._load = load or cache(partial(load_material, device=device, progress=progress))
        self.numbers = range(episodes) if share is None else share
        self.failures: dict[Cell, Failure] = {}
        material, (supplies, _) = self._load(stage.source), self._supplies()
        self.facts, self.file_rows = bank_facts(material), material.bank.file_rows
        self.packages = {name.partition(".")[0] for name in head_modules(material.head)}
        self.dim = material.bank.features.shape[1]
        batch = batch_size(stage.shape, self.dim)
        self.setup = Setup(supplies, stage.shape, seed, batch)

        # On a CPU a shard computes whole batches, so that its figures are those of a whole run.
        step = batch if device.type == "cpu" else 1
        start, stop = self.numbers.start // step * step, -(-self.numbers.stop // step) * step
        size = block_size(batch, device.type, material.reads_images)
        self.blocks = blocks(range(start, min(stop, episodes)), size)
        engine = code_digest(Bench.__module__), torch.__version__
        self._key = digest(asdict(self.setup), engine, device.type)

    @property
    def bank(self) -> Bank:
        return self._load(self.stage.source).bank

    def trial(self, cell: Cell) -> Trial:
        method = _method_digest(cell.method)
        return Trial(digest(self._key, method, repr(cell.measure)), method, cell.measure)

    def parcels(self) -> dict[str, Parcel]:
        supplies, contents = self._supplies()
        if supplies != self.setup.supplies:
            raise InputError(f"{self.stage.source.origin}: changed during the run; run again")
        return {
            name: Parcel(content) for name, content in zip(supplies, contents, strict=True) if name
        }

    def measures(self, cell: Cell) -> Measures:
        """With a row for each of `numbers`."""
        key = self.trial(cell).key
        stored = [self.store.read(key, block) for block in self.blocks]
        if None in stored:
            raise OSError(f"results vanished from {self.store.folder} meanwhile; run again")
        whole, skipped = joined([b for b in stored if b]), self.numbers[0] - self.blocks[0][0]
        return {name: values[skipped:][: len(self.numbers)] for name, values in whole.items()}

    def batches(self, numbers: range) -> Iterator[Batch]:
        return map(self._bench.batch, self._bench.cut(numbers))

    @cached_property
    def _bench(self) -> Bench:
        return Bench(self.setup, self.parcels(), self.device)

    def _supplies(self) -> tuple[Supplies, tuple[Any, ...]]:
        """The name of each by its content, and the things themselves."""
        source, lens = self.stage.source, self.stage.lens and self._load(self.stage.lens)
        material = self._load(source)
        images, validation = material.images, (lens or material).validation
        pixels = images.pixels if images and material.reads_images else None
        targets = images.targets if images else None
        names = Supplies(
            bank=material.bank.digest,
            head=_head_digest(source, material),
            validation=validation.digest if validation else None,
            lens=lens.bank.digest if lens else None,
            pixels=f"{images.digest}-pixels" if images and pixels is not None else None,
            targets=f"{images.digest}-targets" if images and targets is not None else None,
        )
        seen = lens and lens.bank
        return names, (material.bank, material.head, validation, seen, pixels, targets)


def _method_digest(method: Method) -> str:
    parameters = {name: repr(value) for name, value in method.parameters.items()}
    return digest(method.code, parameters, bool(method.sweep))


def _head_digest(source: Source, material: Material) -> str:
    return digest(
        source.chosen.head_key,
        source.chosen.options.transductive,
        source.metric,
        weights_digest(material.head),
        material.validation and material.validation.digest,  # it may be calibrated on that
        head_code(material.head),
        source.model and source.model.backbone.code,
    )
