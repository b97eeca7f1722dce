"""Means, intervals and rank correlations of plain arrays. Episodes run along the first axis."""

import zlib

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Array = NDArray[np.float64]

RESAMPLES = 2000


def mean_and_ci95(values: Array) -> tuple[Array, Array]:
    """The mean, and the half-width of its 95% interval by Student's t."""
    count = len(values)
    if count < 2:
        unknown = np.full(values.shape[1:], np.nan)
        return values[0] if count else unknown, unknown
    return values.mean(0), stdtrit(count - 1, 0.975) * values.std(0, ddof=1) / np.sqrt(count)


def bootstrap_means(values: Array, population: str) -> Array:
    """Means of resampled episodes, as `[resample, column]`.

    Columns are resampled together, and so are all arrays of one `population`: pairs stay paired.
    """
    rng, count = np.random.default_rng(zlib.crc32(population.encode())), len(values)
    draws = (rng.integers(count, size=count) for _ in range(RESAMPLES))
    return np.array([np.bincount(draw, minlength=count) @ values for draw in draws]) / count


def percentile_interval(replicates: Array) -> tuple[float, float]:
    """The middle 95% of the replicates that are defined."""
    defined = replicates[~np.isnan(replicates)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
    return float(low), float(high)


def spearman(first: Array, second: Array) -> Array:
    """Along the last axis, with average ranks for ties. NaN where either side is constant."""
    a, b = _centred_ranks(first), _centred_ranks(second)
    with np.errstate(invalid="ignore"):
        return (a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1))


def _centred_ranks(values: Array) -> Array:
    from scipy.stats import rankdata

    # Means that are equal may differ in their last digits, by the order of summation.
    return rankdata(values.round(9), axis=-1) - (values.shape[-1] + 1) / 2
