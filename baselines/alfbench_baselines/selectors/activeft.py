"""ActiveFT (Xie et al., 2023): learn unit vectors that are near the pool and far from each other.

The paper has one round. In later ones, each labelled example is one more vector, which stays put.
The gradient is written out, since an example pulls only on its nearest vector.
"""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor
from torch.nn.functional import embedding_bag

from alfbench import Pool, chunks, first_max, take, traits
from alfbench_baselines.toolbox.clustering import closest_unused, cluster_totals

Vectors = Float[Tensor, "episode vector dim"]


@traits(read_only=True)
def activeft(
    pool: Pool,
    budget: int,
    *,
    temperature: Annotated[float, Field(ge=1e-3, le=1e3)] = 0.07,
    steps: Annotated[int, Field(ge=0, le=10_000)] = 300,
    rate: Annotated[float, Field(gt=0, le=1)] = 1e-3,
) -> Int[Tensor, "episode budget"]:
    """The example most like each of a set of learnt vectors, which start at random examples."""
    points = pool.geometry.normalised().features
    vectors, fixed = take(points, pool.random(budget)), take(points, pool.labelled)
    for span in chunks(len(points), points[0].numel(), points.device):
        _adam(vectors[span], points[span], fixed[span], temperature, steps, rate)
    return closest_unused(pool, vectors @ points.mT)


def _adam(
    vectors: Vectors, points: Tensor, fixed: Vectors, temperature: float, steps: int, rate: float
) -> None:
    """In place, with PyTorch's default constants."""
    mean, square = torch.zeros_like(vectors), torch.zeros_like(vectors)
    known = (fixed @ points.mT).amax(1, keepdim=True) if fixed.shape[1] else None
    for step in range(1, steps + 1):
        gradient = _gradient(vectors, points, fixed, known, temperature)
        mean.lerp_(gradient, 0.1)
        square.lerp_(gradient.square_(), 0.001)
        scale = (square / (1 - 0.999**step)).sqrt_().add_(1e-8)
        vectors.addcdiv_(mean, scale, value=-rate / (1 - 0.9**step))


def _gradient(
    vectors: Vectors, points: Tensor, fixed: Vectors, known: Tensor | None, temperature: float
) -> Vectors:
    """Of -mean log(A / (A + S)). A is exp(similarity / temperature) of an example and its nearest
    vector, and S is the sum of the same between that vector and each vector, held constant.
    """
    (episodes, size, _), count = points.shape, vectors.shape[1]
    lengths = torch.linalg.vector_norm(vectors, dim=2, keepdim=True).clamp_(min=1e-6)
    unit = vectors / lengths
    similarity = unit @ points.mT
    nearest, best = first_max(similarity, 1), similarity.amax(1)
    everyone = torch.cat([unit, fixed], dim=1)
    crowding = unit @ everyone.mT / temperature
    pulls = torch.sigmoid(crowding.logsumexp(2).gather(1, nearest) - best / temperature)
    if known is not None:
        pulls *= best > known[:, 0]

    bags, order = (nearest + count * torch.arange(episodes).to(nearest)[:, None]).flatten().sort()
    starts = torch.searchsorted(bags, torch.arange(episodes * count).to(bags))
    attraction = embedding_bag(
        order, points.flatten(0, 1), starts, mode="sum", per_sample_weights=pulls.flatten()[order]
    )
    repulsion = cluster_totals(nearest, pulls, count)[..., None] * crowding.softmax(2) @ everyone
    gradient = repulsion.sub_(attraction.view_as(unit))
    along = (gradient * unit).sum(2, keepdim=True)
    return gradient.addcmul_(along, unit, value=-1).div_(lengths * (size * temperature))
