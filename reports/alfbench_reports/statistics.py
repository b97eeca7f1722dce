"""Means, intervals, tests and rank correlations of plain arrays."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Array = NDArray[np.float64]

ALPHA = 0.05
RESAMPLES = 2000
DIGITS = 9  # means that are equal may differ beyond these, by the order of summation


@dataclass(frozen=True)
class Estimate:
    """Means, with their standard errors and degrees of freedom. Any of these may be NaN."""

    mean: Array
    error: Array
    freedom: Array

    def margin(self, confidence: float | Array) -> Array:
        """How far the mean may lie to one side of the truth."""
        return stdtrit(self.freedom, confidence) * self.error

    @property
    def ci95(self) -> Array:
        return self.margin(0.975)

    def p_above(self, threshold: float = 0.0) -> Array:
        """The one-sided p-value for a true mean above `threshold`. It is 1 without evidence."""
        excess = np.round(self.mean - threshold, DIGITS)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(stdtr(self.freedom, -excess / self.error), nan=1.0)

    @property
    def p_nonzero(self) -> Array:
        return np.minimum(2 * replace(self, mean=np.abs(self.mean)).p_above(), 1)


def estimate(values: Array) -> Estimate:
    """The mean of `[seed, episode, ...]`, with seeds and episodes as crossed random effects.

    With one seed this is Student's t over episodes.
    """
    seeds, episodes = values.shape[:2]
    unknown = np.full(values.shape[2:], np.nan)
    mean = values.mean((0, 1)) if episodes else unknown
    if episodes < 2:
        return Estimate(mean, unknown, unknown)
    by_episode = values.mean(0, keepdims=True)
    from_episodes = by_episode[0].var(0, ddof=1) / episodes
    if seeds == 1:
        return Estimate(mean, np.sqrt(from_episodes), np.full_like(mean, episodes - 1))

    by_seed = values.mean(1, keepdims=True)
    from_seeds = by_seed[:, 0].var(0, ddof=1) / seeds
    residual = np.square(values - by_seed - by_episode + mean).sum((0, 1))
    in_both = residual / (seeds * (seeds - 1) * episodes * (episodes - 1))
    # Scores come in steps, so seeds can tie by chance. That must not pass for certainty.
    from_seeds = np.where(from_seeds < 1e-9 * in_both, in_both, from_seeds)
    variance = from_seeds + np.maximum(from_episodes - in_both, 0)
    share = from_seeds / np.maximum(variance, np.finfo(float).tiny)
    # Satterthwaite squares the seeds' share. With few seeds that share is often too small by
    # chance, and his 95% interval covers 92% at three: a lower power makes up for it.
    power = min(2, seeds / 3)
    freedom = 1 / (share**power / (seeds - 1) + (1 - share) ** 2 / (episodes - 1))
    return Estimate(mean, np.sqrt(variance), freedom)


def holm(p_values: Array) -> Array:
    """Adjusted p-values: rejecting those below 5% risks any false rejection at most 5%."""
    order = p_values.argsort()
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def bootstrap_means(values: Array, population: str) -> Array:
    """Replicates of the means of `[seed, episode, column]`, as `[resample, column]`.

    Columns are resampled together, and so are all arrays of one `population`: pairs stay paired.
    """
    seeds, episodes, columns = values.shape
    if episodes < 2:
        return np.full((RESAMPLES, columns), np.nan)
    of_episodes, of_seeds = np.random.default_rng(zlib.crc32(population.encode())).spawn(2)
    by_episode, means = values.mean(0), []
    for part in np.array_split(np.arange(RESAMPLES), min(1 + episodes // 100, RESAMPLES)):
        draws = of_episodes.integers(episodes, size=(len(part), episodes))
        draws += episodes * np.arange(len(part))[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        means.append(counts @ by_episode / episodes)
    if seeds == 1:
        return np.concatenate(means)
    # A handful of seeds is too few to resample, so their effect comes from Student's t.
    effects = values.mean(1) - values.mean((0, 1))
    scale = np.sqrt(seeds * of_seeds.chisquare(seeds - 1, (RESAMPLES, 1)))
    return np.concatenate(means) + of_seeds.normal(size=(RESAMPLES, seeds)) @ effects / scale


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
    rows = pd.DataFrame(values.round(DIGITS).reshape(-1, values.shape[-1]))
    return rows.rank(axis=1).to_numpy().reshape(values.shape) - (values.shape[-1] + 1) / 2
