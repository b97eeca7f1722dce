"""A batch of episodes with their features gathered: what all the cells of a bank work on."""

from dataclasses import dataclass
from functools import cached_property

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench.episodes import Episodes, Rows, Shape, draw_episodes
from alfbench.geometry import Geometry
from alfbench.learner import Head
from alfbench.lookahead import Examples, Lookahead
from alfbench.streams import Streams
from alfbench.tensors import first_max, take


@dataclass
class Batch:
    """It holds hidden labels and queries, so a selector is never given it."""

    features: Float[Tensor, "row dim"]
    class_sizes: Rows
    head: Head
    shape: Shape
    seed: int
    numbers: range
    validation: Geometry | None = None

    @cached_property
    def episodes(self) -> Episodes:
        return draw_episodes(self.class_sizes, self.shape, self.seed, self.numbers)

    @cached_property
    def pool(self) -> Examples:
        return Examples(self._gather(self.episodes.pool), self._tensor(self.episodes.pool_labels))

    @cached_property
    def queries(self) -> Examples:
        return self._class_by_class(self.episodes.queries)

    @cached_property
    def heldout(self) -> Examples:
        return self._class_by_class(self.episodes.heldout)

    @cached_property
    def initial(self) -> Int[Tensor, "episode initial"]:
        return self._tensor(self.episodes.initial)

    @cached_property
    def mixed(self) -> Geometry:
        return Geometry(self.pool.features, Streams.of(self.numbers, "selection", self.seed))

    @cached_property
    def class_positions(self) -> Int[Tensor, "episode ways member"]:
        """Where each class sits in a balanced pool, still in shuffled order."""
        order = self.pool.labels.argsort(dim=1, stable=True)
        return order.view(len(order), self.shape.ways, -1)

    @cached_property
    def by_class(self) -> Geometry:
        """Each true class as a pool of its own: `ways` pools for every episode."""
        features = take(self.pool.features, self.class_positions).flatten(0, 1)
        keys = self.mixed.rng.fork("class").bits(self.shape.ways)
        return Geometry(features, Streams(keys.ravel()))

    @cached_property
    def query_lookahead(self) -> Lookahead:
        return self.head.lookahead(self.pool, self.queries, self.shape.ways)

    @cached_property
    def pool_lookahead(self) -> Lookahead:
        return self.head.lookahead(self.pool, self.pool, self.shape.ways)

    def logits(
        self, support: Int[Tensor, "episode support"], targets: Examples
    ) -> Float[Tensor, "episode target ways"]:
        labelled = self.pool.at(support)
        ways = self.shape.ways
        return self.head.logits(labelled.features, labelled.labels, targets.features, ways)

    def correct(
        self, support: Int[Tensor, "episode support"], targets: Examples
    ) -> Int[Tensor, " episode"]:
        return (first_max(self.logits(support, targets), 2) == targets.labels).sum(1)

    def _class_by_class(self, rows: Rows) -> Examples:
        labels = torch.arange(self.shape.ways, device=self.features.device)
        labels = labels.repeat_interleave(rows.shape[1] // self.shape.ways)
        return Examples(self._gather(rows), labels.repeat(len(rows), 1))

    def _gather(self, rows: Rows) -> Tensor:
        return torch.nn.functional.embedding(self._tensor(rows), self.features)

    def _tensor(self, rows: Rows) -> Tensor:
        return torch.as_tensor(rows, device=self.features.device)
