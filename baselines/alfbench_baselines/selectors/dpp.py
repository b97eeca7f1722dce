"""An exact sample from a k-DPP whose kernel is the features' Gram matrix.

The sampler is Kulesza and Taskar's (2011). Later rounds condition on the examples already
labelled. Where the budget exceeds the kernel's rank, a tiny ridge is added, as a counted fallback.
"""

from typing import Annotated

import torch
from jaxtyping import Float, Int
from pydantic import Field
from torch import Tensor

from alfbench import Geometry, Pool, take, traits
from alfbench_baselines.toolbox.determinantal import Spectrum, sample_k_dpp

FALLBACK_RIDGE = 1e-6
RESOLVED = 1e-5  # eigenvalues below this share of the largest are not to be trusted in float32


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
    uniform, candidates = pool.uniform(2, budget), pool.unlabelled()
    picks = candidates.new_zeros(len(candidates), budget)
    careful = torch.ones_like(pool.fell_back)
    if ridge == 0 and pool.labelled.shape[1] == 0 and budget <= pool.features.shape[2]:
        spectrum = pool.geometry.shared(_spectrum)
        careful = spectrum.values[:, -budget] <= RESOLVED * spectrum.values[:, -1]
        picks = sample_k_dpp(spectrum, uniform)
    if careful.any():
        features = take(_beyond_labelled(pool.features, pool.labelled), candidates)[careful]
        scale = pool.features[careful].double().square().sum(2).mean(1, keepdim=True)
        spectrum, short = _ridged_spectrum(features, scale, ridge, budget)
        picks[careful] = sample_k_dpp(spectrum, uniform[careful])
        pool.note_fallback(careful.masked_scatter(careful, short))
    return candidates.gather(1, picks)


def _spectrum(geometry: Geometry) -> Spectrum:
    return Spectrum.of_smaller_side(geometry.features)


def _beyond_labelled(features: Tensor, labelled: Tensor) -> Tensor:
    """Each feature less its projection on the span of the labelled ones, in float64."""
    features = features.double()
    known = take(features, labelled)
    return features - features @ torch.linalg.pinv(known) @ known


def _ridged_spectrum(
    features: Tensor, scale: Tensor, ridge: float, budget: int
) -> tuple[Spectrum, Tensor]:
    """The kernel's whole spectrum plus the ridge, and which episodes were short of rank."""
    spectrum = Spectrum.of_gram(features)
    scale = scale.masked_fill(scale == 0, 1)
    values = spectrum.values + ridge * scale
    noise = features.shape[1] * torch.finfo(values.dtype).eps * values[:, -1:].maximum(scale)
    short = values[:, -budget, None] <= noise
    return Spectrum(values + short * FALLBACK_RIDGE * scale, spectrum.vectors), short[:, 0]
