"""From a suite's sizes to an episode's shape, refusing what the data cannot supply."""

import numpy as np

from alfbench.episodes import Shape
from alfbench.errors import InputError
from alfbench.source import Source
from alfbench.suite.schema import DatasetEntry, Suite

SIZES = ("ways", "pool", "queries", "heldout", "imbalance", "spearman")
MAX_EXAMPLES = 200_000  # in the pool or the queries of one episode


def episode_shape(suite: Suite, entry: DatasetEntry, source: Source) -> Shape:
    own = entry.model_dump(include=set(SIZES), exclude_none=True)
    # In regression, an episode is one object and its views.
    one_object = {"ways": 1, "imbalance": None} if source.chosen.head().regresses else {}
    sizes = suite.model_copy(update=own | one_object)
    if len(source.class_names) < sizes.ways:
        raise InputError(f"{sizes.ways} ways are asked of {len(source.class_names)} classes")
    if sizes.pool == sizes.queries == "all":
        raise InputError("`pool` and `queries` cannot both be `all`")

    present, heldout = int(source.class_sizes.min()), sizes.heldout or 0
    stated = sum(size for size in (sizes.pool, sizes.queries) if isinstance(size, int))
    rest = max(present - stated - heldout, 1)
    pool, queries = (
        size if isinstance(size, int) else rest for size in (sizes.pool, sizes.queries)
    )
    if pool + queries + heldout > present:
        name = source.class_names[source.class_sizes.argmin()]
        parts = f"pool {pool} + queries {queries}" + (f" + heldout {heldout}" if heldout else "")
        raise InputError(
            f"class {name!r} is too small: {pool + queries + heldout} examples needed ({parts}), "
            f"{present} present"
        )
    if sizes.ways * max(pool, queries, heldout) > MAX_EXAMPLES:
        raise InputError(f"an episode's pool and its queries are limited to {MAX_EXAMPLES:,} each")
    if (shots := max(*suite.shots, sizes.spearman or 0)) > pool:
        raise InputError(f"{shots} shots cannot be bought from a pool of {pool} per class")
    if sizes.heldout is None:
        heldout = min(queries, present - pool - queries)
    spare = int(np.median(source.class_sizes)) - queries - heldout
    if sizes.imbalance and spare < 2 * pool:  # or the classes' sizes would flatten the shares
        raise InputError(
            f"an imbalanced pool needs classes with twice `pool` to spare; they have {spare}, "
            f"so set `pool` to {spare // 2} or less"
        )
    return Shape(sizes.ways, pool, queries, heldout, suite.initial, sizes.imbalance)
