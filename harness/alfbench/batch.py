"""A batch of episodes with their examples gathered: what all the cells of a bank work on."""

from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from jaxtyping import Float, Int, Shaped, UInt8
from torch import Tensor

from alfbench.episodes import Episodes, Rows, Shape, draw_episodes
from alfbench.geometry import Geometry
from alfbench.head import Head
from alfbench.lookahead import Examples, Lookahead
from alfbench.streams import Streams
from alfbench.tensors import gather_rows, take

Support = Int[Tensor, "episode support"]  # positions in the mixed pool


@dataclass
class Batch:
    """It holds hidden labels and queries, so a selector is never given it."""

    inputs: Float[Tensor, "row dim"] | UInt8[Tensor, "row height width channel"]  # for the head
    class_sizes: Rows
    head: Head
    shape: Shape
    seed: int
    numbers: range
    device: torch.device = field(default=torch.device("cpu"))
    validation: Geometry | None = None
    features: Float[Tensor, "row dim"] | None = None  # the learner's, if its inputs are images
    lens: Float[Tensor, "row other"] | None = None  # what selectors see, if not the learner's
    targets: Float[Tensor, "row target"] | None = None  # the labels of a regression

    def __post_init__(self) -> None:
        self._class_geometries: WeakKeyDictionary[Geometry, Geometry] = WeakKeyDictionary()
        self._candidate_points: dict[int, Tensor] = {}

    @cached_property
    def episodes(self) -> Episodes:
        return draw_episodes(self.class_sizes, self.shape, self.seed, self.numbers, self.device)

    @cached_property
    def classes(self) -> Int[Tensor, "episode pool"]:
        return self.episodes.pool_labels

    @cached_property
    def labels(self) -> Shaped[Tensor, "episode pool ..."]:
        """What labelling each example of the pool would reveal."""
        return self._labels(self.episodes.pool, self.classes)

    @cached_property
    def pool(self) -> Examples:
        return Examples(self._gather(self.inputs, self.episodes.pool), self.labels)

    @cached_property
    def queries(self) -> Examples:
        return self._class_by_class(self.episodes.queries)

    @cached_property
    def heldout(self) -> Examples:
        return self._class_by_class(self.episodes.heldout)

    @cached_property
    def initial(self) -> Support:
        return self.episodes.initial

    def labelled(self, support: Support) -> Examples:
        """It leaves the rest of the pool where it is."""
        rows = self.episodes.pool.gather(1, support)
        return Examples(self._gather(self.inputs, rows), take(self.labels, support))

    @cached_property
    def plain(self) -> Geometry:
        """Each example of the pool as the learner embeds it alone."""
        if self.features is None:
            return self._geometry(self.pool.features.flatten(2))
        return self._geometry(self._gather(self.features, self.episodes.pool))

    @cached_property
    def mixed(self) -> Geometry:
        """The pool as selectors see it before any label."""
        if self.lens is not None:
            return self._geometry(self._gather(self.lens, self.episodes.pool))
        features = self.head.first_features(self.pool.features)
        return self.plain if features is None else self._geometry(features)

    def seen_with(self, support: Support) -> Geometry:
        """The pool as selectors see it, given these labels."""
        if self.lens is not None or support.shape[1] == 0:
            return self.mixed
        pool, ways = self.pool.features, self.shape.ways
        features = self.head.refreshed_features(self.labelled(support), pool, ways)
        return self.mixed if features is None else self._geometry(features)

    @cached_property
    def class_positions(self) -> Int[Tensor, "episode ways member"]:
        """Where each class sits in a balanced pool, still in shuffled order."""
        order = self.classes.argsort(dim=1, stable=True)
        return order.view(len(order), self.shape.ways, -1)

    def by_class(self, mixed: Geometry) -> Geometry:
        """Each true class as a pool of its own. It is cut only after the mixed pool is embedded."""
        if mixed not in self._class_geometries:
            features = take(mixed.features, self.class_positions).flatten(0, 1)
            keys = mixed.rng.fork("class").bits(self.shape.ways)
            self._class_geometries[mixed] = Geometry(features, Streams(keys.ravel()))
        return self._class_geometries[mixed]

    @cached_property
    def query_lookahead(self) -> Lookahead:
        return self.head.lookahead(self.pool, self.queries, self.shape.ways)

    def candidate_points(self, shots: int) -> tuple[Support, Int[Tensor, "episode pool"]]:
        """Random labels, `shots` of each class, and the queries' points with each example added."""
        support = self.class_positions[..., :shots].flatten(1)
        if shots not in self._candidate_points:
            self._candidate_points[shots] = self.query_lookahead(support)
        return support, self._candidate_points[shots]

    @cached_property
    def pool_lookahead(self) -> Lookahead:
        return self.head.lookahead(self.pool, self.pool, self.shape.ways)

    def logits(self, support: Support, targets: Examples) -> Float[Tensor, "episode target ways"]:
        labelled, ways = self.labelled(support), self.shape.ways
        given = labelled.features, labelled.labels, targets.features, ways
        if self.head.reads_pool:
            return self.head.logits_with_pool(*given, self.pool.features)
        return self.head.logits(*given)

    def score(self, support: Support, targets: Examples) -> Float[Tensor, " episode"]:
        return self.head.metric.score(self.logits(support, targets), targets.labels)

    def points(self, support: Support, targets: Examples) -> Int[Tensor, " episode"]:
        return self.head.metric.points(self.logits(support, targets), targets.labels)

    def _geometry(self, features: Tensor) -> Geometry:
        return Geometry(features.contiguous(), Streams.of(self.numbers, "selection", self.seed))

    def _class_by_class(self, rows: Tensor) -> Examples:
        classes = torch.arange(self.shape.ways, device=self.device)
        classes = classes.repeat_interleave(rows.shape[1] // self.shape.ways).repeat(len(rows), 1)
        return Examples(self._gather(self.inputs, rows), self._labels(rows, classes))

    def _labels(self, rows: Tensor, classes: Tensor) -> Tensor:
        return classes if self.targets is None else self._gather(self.targets, rows)

    def _gather(self, table: Tensor, rows: Tensor) -> Tensor:
        return gather_rows(table, rows, self.device)
