"""The oracles of Pezeshkpour, Zhao and Singh (2020), which add whatever helps the queries most."""

from collections.abc import Iterator
from typing import Annotated

import torch
from jaxtyping import Int
from pydantic import Field
from torch import Tensor

from alfbench.batch import Batch, Support
from alfbench.lookahead import Lookahead
from alfbench.oracles.search import Search
from alfbench.selector_traits import traits
from alfbench.streams import Streams
from alfbench.tensors import take


@traits(sees_queries=True)
def oracle_single(search: Search) -> Iterator[Support]:
    """Adds, one at a time, the example that most raises accuracy on the queries."""
    return greedy(search, search.batch.query_lookahead)


@traits(sees_queries=True)
def oracle_batch(
    search: Search, *, width: Annotated[int, Field(ge=1, le=4096)] = 2
) -> Iterator[Support]:
    """Beam search for accuracy on the queries. The beam lives on from round to round."""
    beams = search.batch.initial[:, None]
    for size in search.sizes:
        while beams.shape[2] < size:
            lookahead = search.batch.query_lookahead
            counts = [search.options(lookahead, support, size) for support in beams.unbind(1)]
            beams = _best_extensions(beams, torch.stack(counts, dim=1), width)
        yield beams[:, 0]


def held_fixed_points(batch: Batch, support: Support) -> Int[Tensor, "episode pool"]:
    return _held_fixed(batch, support)(support)


@traits(sees_queries=True, scores=held_fixed_points)
def oracle_approximate(search: Search) -> Iterator[Support]:
    """Approximates `oracle-single`: a learner's features stay fixed within each round."""
    support = search.batch.initial
    for size in search.sizes:
        support = _extended(search, _held_fixed(search.batch, support), support, size)
        yield support


def _held_fixed(batch: Batch, support: Support) -> Lookahead:
    labelled, ways = batch.labelled(support), batch.shape.ways
    return batch.head.lookahead_held_fixed(labelled, batch.pool, batch.queries, ways)


def greedy(search: Search, lookahead: Lookahead) -> Iterator[Support]:
    support = search.batch.initial
    for size in search.sizes:
        support = _extended(search, lookahead, support, size)
        yield support


def _extended(search: Search, lookahead: Lookahead, support: Support, size: int) -> Support:
    """Ties go to the lowest position of the shuffled pool."""
    while support.shape[1] < size:
        best = search.options(lookahead, support, size).argmax(1, keepdim=True)
        support = torch.cat([support, best], dim=1)
    return support


def _best_extensions(
    beams: Int[Tensor, "episode beam support"], counts: Int[Tensor, "episode beam pool"], width: int
) -> Int[Tensor, "episode kept extended"]:
    """The best distinct sets, best first. Where there are too few, copies of the best fill in."""
    size, counts = counts.shape[2], counts.flatten(1)
    total = counts.shape[1]
    # A set is reached once from each of its members at most, so this many hold `width` distinct.
    shortlist = min(total, width * (beams.shape[2] + 1), width * beams.shape[1])
    ranked = (counts * total - torch.arange(total, device=counts.device)).topk(shortlist).indices
    parents, added = ranked // size, ranked % size

    # A sum of random 64-bit tags names a set whatever the order of its members.
    tags = Streams.of([0], "sets").bits_on(beams.device, size)[0]
    names, order = (tags[beams].sum(2).gather(1, parents) + tags[added]).sort(dim=1, stable=True)
    repeated = torch.zeros_like(order, dtype=torch.bool)
    repeated.scatter_(1, order[:, 1:], names[:, 1:] == names[:, :-1])

    unusable, kept = (repeated | (counts.gather(1, ranked) < 0)).sort(dim=1, stable=True)
    kept = kept.masked_fill(unusable, 0)[:, :width]
    return torch.cat([take(beams, parents.gather(1, kept)), added.gather(1, kept)[..., None]], 2)
