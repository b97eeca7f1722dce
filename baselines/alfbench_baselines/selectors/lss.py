"""LSS (Abdali, Gripon, Drumetz and Boguslawski, 2022): soft k-means on graph-smoothed features.

Each of the `ways` clusters gives its surest example first, and its least sure ones afterwards. The
authors label one example a cluster in each round; a larger round here visits the clusters in turn.
Centres are kept as weights on the examples, so that only inner products are needed.
"""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from alfbench import Geometry, Pool, first_max, one_hot, take, traits
from alfbench_baselines.toolbox.clustering import closest_unused

STARTS, ITERATIONS, SHARPNESS = 10, 30, 5

Gram = Float[Tensor, "episode pool pool"]
ByCluster = Float[Tensor, "episode start cluster pool"]


@traits(read_only=True, pairwise=True)
def lss(
    pool: Pool, budget: int, *, neighbours: Annotated[int, Field(ge=1)] = 20
) -> Int[Tensor, "episode budget"]:
    """The surest example of each soft k-means cluster, and then the least sure."""
    gram, known = (
        pool.geometry.shared(_smoothed, pool.validation, neighbours),
        pool.labelled.shape[1],
    )
    distances = (_from_labels if known else _from_random_starts)(pool, gram)[:, 0].double()
    count = distances.shape[1]
    members = one_hot(first_max(-distances, 1), count, torch.bool)
    doubt = (
        distances / distances.sum(1, keepdim=True)
    ).nan_to_num_()  # the paper's ratio, inverted
    turns = torch.arange(known, known + budget, device=gram.device)
    signs = torch.where(turns < count, -1, 1)[:, None]
    members, doubt = members[:, turns % count], doubt[:, turns % count]
    picks = closest_unused(pool, signs * doubt + 3 * members)
    pool.note_fallback(~members.gather(2, picks[..., None]).all(1)[:, 0])
    return picks


def _smoothed(geometry: Geometry, validation: Geometry | None, neighbours: int) -> Gram:
    """Of (2I + E)³ Z, where E is the normalised graph of nearest neighbours."""
    centred = geometry.points
    if validation is not None:  # in place of the base classes, whose features a selector lacks
        centred = geometry.features - validation.features.mean((0, 1))
    points = normalize(centred, dim=2, eps=1e-30)
    gram = points @ points.mT
    others = gram.clone()
    others.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
    nearest = others.topk(min(neighbours, gram.shape[1] - 1), sorted=False).indices
    graph = torch.zeros_like(gram).scatter_(2, nearest, 1)
    graph = torch.maximum(graph, graph.mT)
    scale = graph.sum(2, keepdim=True).clamp_(min=1).rsqrt_()
    graph.mul_(scale).mul_(scale.mT).diagonal(dim1=1, dim2=2).add_(2)
    if points.shape[2] < points.shape[1]:
        smoothed = graph @ (graph @ (graph @ points))
        return smoothed @ smoothed.mT
    smoother = torch.linalg.matrix_power(graph, 3)
    return smoother @ gram @ smoother


def _from_random_starts(pool: Pool, gram: Gram) -> ByCluster:
    """The start whose examples lie nearest to the plain means of their clusters."""
    size = gram.shape[1]
    count = min(pool.ways, size)
    seeds = pool.uniform(STARTS, size).topk(count).indices
    distances = _soft_k_means(gram, one_hot(seeds, size, gram.dtype).mT)
    members = one_hot(first_max(-distances, 2), count, gram.dtype)
    spread = (_distances(gram, members).sqrt_() * members).sum((2, 3))
    # Starts that reach the same clusters differ by rounding alone; the first of them is kept.
    is_best = spread <= spread.amin(1, keepdim=True) * (1 + 1e-5)
    return take(distances, first_max(is_best.to(gram.dtype), 1)[:, None])


def _from_labels(pool: Pool, gram: Gram) -> ByCluster:
    """A class with no label starts at the origin, as in the authors' code."""
    own = one_hot(pool.labels, pool.ways, gram.dtype)
    places = pool.labelled[:, None].expand_as(own)
    blank = gram.new_zeros(len(gram), pool.ways, gram.shape[1])
    pins = blank.scatter(2, places, (1 - own) * -1e30)  # far below any other logit
    absent = 1 - own.amax(2)
    classes = torch.arange(pool.ways, device=gram.device)
    twins = torch.where(absent > 0, first_max(absent, 1)[:, None], classes)
    return _soft_k_means(gram, blank.scatter(2, places, own)[:, None], pins[:, None], twins)


def _soft_k_means(
    gram: Gram, weights: ByCluster, pins: Tensor | float = 0, twins: Tensor | None = None
) -> ByCluster:
    """Squared distances from the final centres.

    Centres that start together take those of their first twin, or rounding alone would part them.
    """

    def distances() -> ByCluster:
        found = _distances(gram, weights)
        return found if twins is None else take(found[:, 0], twins)[:, None]

    for _ in range(ITERATIONS):
        shares = distances().mul_(-SHARPNESS).add_(pins)
        shares -= shares.amax(2, keepdim=True)
        shares -= shares.clamp(min=-50).exp_().sum(2, keepdim=True).log_()  # no denormal numbers
        weights = shares.sub_(shares.amax(3, keepdim=True)).clamp_(min=-50).exp_()
    return distances()


def _distances(gram: Gram, weights: ByCluster) -> ByCluster:
    weights = weights / weights.sum(3, keepdim=True).clamp(min=1)
    products = (weights.flatten(1, 2) @ gram).view(weights.shape)
    lengths = (products * weights).sum(3, keepdim=True)
    norms = gram.diagonal(dim1=1, dim2=2).contiguous()[:, None, None]
    return products.mul_(-2).add_(lengths).add_(norms).clamp_(min=0)
