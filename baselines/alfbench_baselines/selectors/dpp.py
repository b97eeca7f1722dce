"""An exact sample from a k-DPP whose kernel is the features' Gram matrix.

Later rounds condition on the examples already labelled. Where the budget exceeds the kernel's rank,
a tiny ridge is added, as a counted fallback.
"""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor

from alfbench import Pool, take, traits
from alfbench_baselines.toolbox.determinantal import (
    roughly_orthogonal,
    sample_by_rejection,
    sample_projection,
)
from alfbench_baselines.toolbox.spectrum import Spectrum

FALLBACK_RIDGE = 1e-6
# Less than these shares of the kernel's trace are not to be trusted in float32.
RESOLVED_ROW, RESOLVED_EIGENVALUE = 1e-7, 2e-6
DEPENDENT = 1e-9  # a labelled example with less of its length outside the others' span adds nothing
ATTEMPTS = 40  # after as many rejections, eigenvectors are taken, which are slow but never rejected
MOST_BY_REJECTION = 50  # larger samples are rejected too often


def novelty(pool: Pool, *, ridge: float) -> Float[Tensor, "episode pool"]:
    """Proportional to the chance of being the one next pick."""
    return _beyond_labelled(pool.features, pool.labelled).square().sum(2)


@traits(read_only=True, pairwise=True, scores=novelty)
def dpp(
    pool: Pool, budget: int, *, ridge: Annotated[float, Field(ge=0, le=1e6)] = 0.0
) -> Int[Tensor, "episode budget"]:
    """A random set, with probability proportional to the squared volume that it spans.

    `ridge`, as a share of the kernel's mean diagonal, is added to that diagonal.
    """
    uniform, candidates, features = pool.uniform(2, budget), pool.unlabelled(), pool.features
    scale = torch.linalg.vector_norm(features, dim=2).double().square().mean(1, keepdim=True)
    if pool.labelled.shape[1]:
        features = take(_beyond_labelled(features, pool.labelled), candidates)

    quick = features.to(pool.features.dtype)
    if ridge or budget <= MOST_BY_REJECTION or budget > quick.shape[2]:
        vectors, found = _by_rejection(quick, scale, ridge, pool.uniform(ATTEMPTS, budget + 1))
    else:
        spectrum = Spectrum.of_smaller_side(quick)
        vectors = spectrum.sample(uniform[:, 0])
        found = spectrum.values[:, -budget] > RESOLVED_EIGENVALUE * scale[:, 0] * quick.shape[1]

    if len(rows := (~found).nonzero()[:, 0]):
        spectrum, short = _ridged_spectrum(features[rows].double(), scale[rows], ridge, budget)
        vectors[rows] = spectrum.sample(uniform[rows, 0]).to(vectors.dtype)
        pool.note_fallback(torch.zeros_like(found).index_copy_(0, rows, short))
    return candidates.gather(1, sample_projection(vectors, uniform[:, 1]))


def _by_rejection(
    features: Tensor, scale: Tensor, ridge: float, uniform: Tensor
) -> tuple[Tensor, Tensor]:
    factor, size = roughly_orthogonal(features, uniform.shape[2] - 1), features.shape[1]
    if ridge:
        diagonal = (ridge * scale).sqrt().to(factor.dtype).expand(-1, size)
        factor = torch.cat([factor, diagonal.diag_embed()], dim=1)
    return sample_by_rejection(factor, uniform, RESOLVED_ROW * scale * size)


def _beyond_labelled(features: Tensor, labelled: Tensor) -> Tensor:
    """Each feature less its projection on the span of the labelled ones, in float64."""
    features = features.double()
    basis = take(features, labelled)
    least = DEPENDENT * torch.linalg.vector_norm(basis, dim=2)
    for index in range(labelled.shape[1]):  # Gram–Schmidt: a GPU takes a batch's SVDs in turn
        axis, later = basis[:, index, None], basis[:, index + 1 :]
        length = torch.linalg.vector_norm(axis, dim=2, keepdim=True)
        axis /= length.where(length > least[:, index, None, None], torch.inf)
        later -= (later @ axis.mT) * axis
    return features.baddbmm(features @ basis.mT, basis, alpha=-1)


def _ridged_spectrum(
    features: Tensor, scale: Tensor, ridge: float, budget: int
) -> tuple[Spectrum, Tensor]:
    """The kernel's spectrum plus the ridge, and which episodes were short of rank."""
    scale = scale.masked_fill(scale == 0, 1)

    def is_short(values: Tensor) -> Tensor:
        noise = features.shape[1] * torch.finfo(values.dtype).eps * values[:, -1:].maximum(scale)
        return values[:, -budget, None] <= noise

    if ridge == 0 and budget <= features.shape[2] < features.shape[1]:
        spectrum = Spectrum.of_smaller_side(features)
        if not (short := is_short(spectrum.values)).any():
            return spectrum, short[:, 0]
    spectrum = Spectrum.of_gram(features)
    values = spectrum.values + ridge * scale
    short = is_short(values)
    return Spectrum(values + short * FALLBACK_RIDGE * scale, spectrum.vectors), short[:, 0]
