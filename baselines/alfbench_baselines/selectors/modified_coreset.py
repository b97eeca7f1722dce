"""Coreset under Simple CNAPS's Mahalanobis distance (Pezeshkpour, Zhao and Singh, 2020).

The paper does not say which covariance. Here a labelled centre uses that of its class, and a pick
whose label is not yet known uses the whole support's, plus the identity.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Geometry, Pool, take, traits
from alfbench_baselines.toolbox.covariance import Scatter
from alfbench_baselines.toolbox.farthest import farthest_first, open_picks


def remoteness(pool: Pool) -> Float[Tensor, "episode pool"]:
    """The squared distance to the nearest labelled example, and -1 at those."""
    nearest = torch.full_like(pool.geometry.norms, torch.inf)
    if pool.labelled.shape[1] == 0:
        return nearest
    scatter = _scatter(pool)
    inside, outside = scatter.split(pool.features)
    beyond = Geometry(outside, pool.rng).distances_from(pool.labelled)
    for label, whiten in enumerate(scatter.whitener(scatter.class_covariances()).unbind(1)):
        foreign, order = (pool.labels != label).sort(dim=1, stable=True)
        most = int((~foreign).sum(1).max())
        if most:
            centres = pool.labelled.gather(1, order[:, :most])
            distances = Geometry(inside @ whiten, pool.rng).distances_from(centres)
            distances += take(beyond, order[:, :most])
            distances.masked_fill_(foreign[:, :most, None], torch.inf)
            nearest = torch.minimum(nearest, distances.amin(1))
    return nearest.scatter_(1, pool.labelled, -1)


@traits(read_only=True, scores=remoteness)
def modified_coreset(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """Coreset, by Mahalanobis distance."""
    geometry = pool.geometry
    if pool.labelled.shape[1] > 1 and budget > 1:
        scatter = _scatter(pool)
        inside, outside = scatter.split(pool.features)
        whitened = inside @ scatter.whitener(scatter.total / (scatter.size - 1))[:, 0]
        geometry = Geometry(torch.cat([whitened, outside], dim=2), pool.rng)
    return farthest_first(geometry, remoteness(pool), open_picks(pool, budget))


def _scatter(pool: Pool) -> Scatter:
    return Scatter(take(pool.features, pool.labelled), pool.labels, pool.ways)
