"""Oracles that improve the greedy set by exchanging one pick at a time."""

from collections.abc import Iterator
from typing import Annotated

import torch
from pydantic import Field

from alfbench.batch import Support
from alfbench.lookahead import Examples, Lookahead
from alfbench.oracles.beam import greedy
from alfbench.oracles.search import Search
from alfbench.selector_traits import traits

Sweeps = Annotated[int, Field(ge=0, le=1000)]


@traits(sees_queries=True)
def oracle_swap(search: Search, *, sweeps: Sweeps = 20) -> Iterator[Support]:
    """Local search for accuracy on the queries, from `oracle-single`'s set and never below it."""
    return _improved(search, search.batch.query_lookahead, search.batch.queries, sweeps)


def oracle_pool(search: Search, *, sweeps: Sweeps = 2) -> Iterator[Support]:
    """Maximises accuracy on the pool, whose labels it knows. It never sees a query."""
    return _improved(search, search.batch.pool_lookahead, search.batch.pool, sweeps)


def _improved(
    search: Search, lookahead: Lookahead, targets: Examples, sweeps: int
) -> Iterator[Support]:
    for start in greedy(search, lookahead):
        support = start
        for _ in range(sweeps):
            before, support = support, _sweep(search, lookahead, support)
            if torch.equal(before, support):
                break
        # A closed form may round a near tie the other way, so the head has the last word.
        better = search.batch.points(support, targets) >= search.batch.points(start, targets)
        yield torch.where(better[:, None], support, start)


def _sweep(search: Search, lookahead: Lookahead, support: Support) -> Support:
    """Exchange each bought pick, in turn, for the best candidate that strictly beats it."""
    support, size = support.clone(), support.shape[1]
    for slot in range(search.batch.initial.shape[1], size):
        others = torch.cat([support[:, :slot], support[:, slot + 1 :]], dim=1)
        counts = search.options(lookahead, others, size)
        best, candidate = counts.max(1)
        gains = best > counts.gather(1, support[:, slot, None])[:, 0]
        support[:, slot] = torch.where(gains, candidate, support[:, slot])
    return support
