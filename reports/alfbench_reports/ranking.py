"""Ranks that tie where Holm-corrected paired tests cannot separate two selectors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from alfbench_reports.statistics import ALPHA, Array, estimate, holm

RULE = (
    "A selector's rank is one more than the number that beat it in paired t-tests,"
    " Holm-corrected over all pairs at 5%."
)


def rank(scores: Mapping[str, ArrayLike], lower_is_better: bool = False) -> pd.DataFrame:
    """A row per name, best first, with `rank`, `mean` and `ci95`.

    Every name has scores for the same episodes, as `[episode]` or `[seed, episode]`.
    """
    if not scores:
        return pd.DataFrame(columns=["rank", "mean", "ci95"])
    values = np.stack([np.atleast_2d(np.asarray(each, float)) for each in scores.values()], -1)
    merit, sign = estimate(values), -1 if lower_is_better else 1
    ahead = sign * merit.mean[:, None] > sign * merit.mean
    ranks = 1 + (ahead & (pairwise_p(values) < ALPHA)).sum(0)
    table = pd.DataFrame({"rank": ranks, "mean": merit.mean, "ci95": merit.ci95}, list(scores))
    return table.iloc[np.lexsort((-sign * merit.mean, ranks))]


def pairwise_p(values: Array) -> Array:
    """Two-sided and Holm-adjusted, as `[name, name]`, from `[seed, episode, name]`."""
    count = values.shape[-1]
    pairs = np.triu_indices(count, 1)
    p_values = [
        estimate(values[..., first + 1 :] - values[..., [first]]).p_nonzero
        for first in range(count)
    ]
    adjusted = np.ones((count, count))
    adjusted[pairs] = adjusted.T[pairs] = holm(np.concatenate(p_values))
    return adjusted
