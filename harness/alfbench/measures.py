"""What is measured for one cell on one batch. Each measure is an array with a row per episode."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from alfbench.batch import Batch, Support
from alfbench.errors import SelectorError
from alfbench.method import Method
from alfbench.oracles.search import Search
from alfbench.protocol import Labelling, pool_for
from alfbench.tensors import first_max, one_hot

Measures = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Accuracy:
    """Buy labels until there are `sizes` of them, and score the learner after each round."""

    sizes: Sequence[int]
    by_class: bool

    def __call__(self, batch: Batch, method: Method) -> Measures:
        labelling = Labelling(batch, method, self.by_class)
        if method.is_bound:
            supports = method(Search(batch, self.sizes, self.by_class))
        else:
            supports = labelling.rounds(self.sizes)
        has_heldout = method.traits.sees_queries and batch.shape.heldout > 0
        unknown = torch.full((len(batch.numbers),), torch.nan, device=batch.device).double()
        curve, heldout = [], []
        for support in supports:
            curve.append(batch.score(support, batch.queries))
            heldout.append(batch.score(support, batch.heldout) if has_heldout else unknown)

        labels = batch.classes.gather(1, support)
        everything = support.shape[1] > self.sizes[-1]  # `all-labels`, which picks nothing
        measures = {
            "curve": torch.stack(curve, dim=1),
            "heldout_curve": torch.stack(heldout, dim=1),
            "classes_covered": one_hot(labels, batch.shape.ways, torch.bool).any(2).sum(1),
            "fell_back": labelling.fell_back,
            **_selection_quality(batch, None if everything else support),
        }
        if method.traits.diagnostic and method.sweep:
            pool = pool_for(method, labelling.mixed_pool(batch.initial))
            measures["diagnostic"] = method.traits.diagnostic(pool, **method.parameters).double()
        measures["picks"] = batch.episodes.pool.gather(1, support[:, : 0 if everything else None])
        return {name: values.cpu().numpy() for name, values in measures.items()}


def _selection_quality(batch: Batch, support: Support | None) -> dict[str, Tensor]:
    """Bae et al., appendix E: how far each example is from its nearest pick, and if they agree."""
    labels = batch.classes
    if support is None:
        distance, nearest_label = torch.zeros(len(labels), 1), labels
    else:
        closeness = batch.plain.distances_from(support).scatter_(2, support[..., None], 0).neg_()
        distance = closeness.amax(1).neg_().sqrt_()
        nearest_label = labels.gather(1, support.gather(1, first_max(closeness, 1)))
    return {
        "pick_distance": distance.mean(1).double(),
        "pick_agreement": (nearest_label == labels).double().mean(1) * 100,
    }


@dataclass(frozen=True)
class CandidateCorrelation:
    """Pezeshkpour et al., Table 1: does a selector's score rank candidates as the oracle does?"""

    shots: int  # random labels per class to start from

    def __call__(self, batch: Batch, method: Method) -> Measures:
        support, points = batch.candidate_points(self.shots)
        pool = Labelling(batch, method, by_class=False).mixed_pool(support)
        assert method.traits.scores is not None
        if method.is_bound:
            scores = method.traits.scores(batch, support)
        else:
            pool.logits = None if batch.head.regresses else batch.logits(support, batch.pool)
            scores = method.traits.scores(pool_for(method, pool), **method.parameters)
        scores, candidates = torch.as_tensor(scores), pool.unlabelled()
        if scores.shape != batch.classes.shape or scores.isnan().any():
            raise SelectorError("its scores must be numbers, of shape [episode, pool]")
        gains = points.gather(1, candidates)
        return {"rho": _spearman(scores.to(gains.device).gather(1, candidates), gains)}


def _spearman(first: Tensor, second: Tensor) -> NDArray[np.float64]:
    """Row by row, with average ranks for ties. It is NaN where either row is constant."""
    ranks = []
    for values in (first, second):
        ordered = values.sort(dim=1).values
        twice = torch.searchsorted(ordered, values) + torch.searchsorted(
            ordered, values, right=True
        )
        ranks.append((twice - values.shape[1]).double())
    a, b = ranks
    return ((a * b).sum(1) / (a.square().sum(1) * b.square().sum(1)).sqrt()).cpu().numpy()
