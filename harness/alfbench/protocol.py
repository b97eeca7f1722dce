"""The one protocol: start from the initial labels, then buy the rest in rounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from alfbench.batch import Batch, Support
from alfbench.errors import SelectorError
from alfbench.geometry import Geometry
from alfbench.head import Head
from alfbench.method import Method
from alfbench.picks import validated
from alfbench.pool import Pool
from alfbench.streams import Streams
from alfbench.tensors import take
from alfbench.watchdog import watchdog


@dataclass
class Labelling:
    """One selector at work on one batch."""

    batch: Batch
    selector: Method
    by_class: bool  # `full` stratification
    fell_back: Bool[Tensor, " episode"] = field(init=False)

    def __post_init__(self) -> None:
        self.fell_back = self.batch.initial.new_zeros(len(self.batch.numbers), dtype=torch.bool)

    def rounds(self, sizes: Sequence[int]) -> Iterator[Support]:
        """The support after each round, with `sizes` labels in all."""
        support = self.batch.initial
        for size in sizes:
            buy = self._buy_by_class if self.by_class else self._buy_mixed
            support = buy(support, size) if size > support.shape[1] else support
            yield support

    def mixed_pool(self, support: Support) -> Pool:
        batch = self.batch
        geometry, ways = self._geometry(support), batch.shape.ways
        labels, rng = batch.classes.gather(1, support), _round_rng(geometry, support)
        pool = Pool(geometry, ways, support, labels, rng, batch.validation)
        if self.selector.traits.predictions:
            pool.predict = partial(_predict, batch.head, batch.pool.features, ways)
        return pool

    def _geometry(self, support: Support) -> Geometry:
        return self.batch.plain if self.selector.traits.blind else self.batch.seen_with(support)

    def _logits(self, support: Support) -> Tensor | None:
        """On the mixed pool, so that no learner is ever shown a batch of one class."""
        batch, traits = self.batch, self.selector.traits
        if traits.predictions and support.shape[1]:
            return batch.logits(support, batch.pool)
        return batch.head.prior(batch.pool.features, batch.shape.ways) if traits.prior else None

    @property
    def _needs_seeds(self) -> bool:
        traits = self.selector.traits
        return traits.predictions and not (traits.cold_start or traits.prior)

    def _buy_mixed(self, support: Support, size: int) -> Support:
        pool, known = self.mixed_pool(support), support.shape[1]
        if not self._needs_seeds:
            pool.logits = self._logits(support)
            everyone = torch.arange(len(support), device=support.device)
            return torch.cat([support, self._select(pool, size - known, everyone)], dim=1)

        # Predictions mean nothing until two classes have a label, and that takes a different
        # number of random picks in each episode. Episodes that need as many go on together.
        support = torch.cat([support, pool.random(size - known)], dim=1)
        labels = self.batch.labels.gather(1, support)
        needed = ((labels == labels[:, :1]).cumprod(1).sum(1) + 1).clamp(known, size)
        for count in needed[needed < size].unique().tolist():
            rows = (needed == count).nonzero()[:, 0]
            group = _subset(pool, rows, support[rows, :count], labels[rows, :count])
            inputs = self.batch.pool.features
            inputs = inputs if len(rows) == len(inputs) else inputs.index_select(0, rows)
            group.predict = partial(_predict, self.batch.head, inputs, pool.ways)
            group.logits = group.predict(group.labelled, group.labels)
            support[rows, count:] = self._select(group, size - count, rows)
        return support

    def _buy_by_class(self, support: Support, size: int) -> Support:
        batch, ways = self.batch, self.batch.shape.ways
        pool = self._class_pools(support)
        if self._needs_seeds and support.shape[1] == 0:
            support = self._mixed_positions(pool.random(1))
            return support if size == ways else self._buy_by_class(support, size)
        if (logits := self._logits(support)) is not None:
            pool.logits = take(logits, batch.class_positions).flatten(0, 1)
        episodes = torch.arange(len(support), device=support.device).repeat_interleave(ways)
        picks = self._select(pool, (size - support.shape[1]) // ways, episodes)
        return torch.cat([support, self._mixed_positions(picks)], dim=1)

    def _class_pools(self, support: Support) -> Pool:
        batch, (episodes, ways, members) = self.batch, self.batch.class_positions.shape
        labels, order = batch.classes.gather(1, support).sort(dim=1, stable=True)
        place = batch.class_positions.flatten(1).argsort(dim=1) % members
        labelled = place.gather(1, support.gather(1, order))
        each = (episodes * ways, support.shape[1] // ways)
        geometry = batch.by_class(self._geometry(support))
        rng = _round_rng(geometry, support)
        return Pool(geometry, ways, labelled.view(each), labels.view(each), rng, batch.validation)

    def _mixed_positions(self, picks: Int[Tensor, "class_pool pick"]) -> Support:
        positions = self.batch.class_positions
        return positions.gather(2, picks.view(*positions.shape[:2], -1)).flatten(1)

    def _select(self, pool: Pool, budget: int, owners: Tensor) -> Tensor:
        """Ask the selector. `owners` says which episode of the batch each pool belongs to."""
        given = pool_for(self.selector, pool)
        watchdog.expect(owners)
        try:
            picks = self.selector(given, budget)
            picks = validated(picks, pool.labelled, budget, pool.features.shape[1])
        except SelectorError as error:
            error.row = None if error.row is None else int(owners[error.row])
            raise
        fallbacks = owners.new_zeros(len(self.fell_back))
        self.fell_back |= fallbacks.index_add_(0, owners, given.fell_back.long()) > 0
        return picks


def _predict(head: Head, pool: Tensor, ways: int, labelled: Tensor, labels: Tensor) -> Tensor:
    return head.logits_with_pool(take(pool, labelled), labels, pool, ways, pool)


def _round_rng(geometry: Geometry, support: Support) -> Streams:
    return geometry.rng.fork("round", support.shape[1])


def _subset(pool: Pool, rows: Tensor, labelled: Tensor, labels: Tensor) -> Pool:
    geometry, kept = pool.geometry, rows.cpu().numpy()
    if len(rows) < len(pool.features):
        geometry = Geometry(pool.features.index_select(0, rows), geometry.rng[kept])
    return replace(pool, geometry=geometry, labelled=labelled, labels=labels, rng=pool.rng[kept])


def pool_for(selector: Method, pool: Pool) -> Pool:
    """A selector that may write to its pool gets a copy, so that no other cell is harmed."""
    if selector.traits.read_only:
        return pool

    def copied(geometry: Geometry) -> Geometry:
        return Geometry(geometry.features.clone(), geometry.rng[:])

    return replace(
        pool,
        geometry=copied(pool.geometry),
        labelled=pool.labelled.clone(),
        labels=pool.labels.clone(),
        validation=pool.validation and copied(pool.validation),
    )
