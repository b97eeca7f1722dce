"""Uncertainty sampling: score the pool once a round, and take the top.

Scores are built from the small probabilities, which stay exact where the largest rounds to 1.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import Pool, first_max, traits

Scores = Float[Tensor, "episode pool"]


def _runners_up(pool: Pool) -> Float[Tensor, "episode ways pool"]:
    """The probabilities, with the largest set to zero."""
    probabilities = pool.probabilities.mT.contiguous()
    return probabilities.scatter(1, first_max(probabilities, 1)[:, None], 0)


def entropy_scores(pool: Pool) -> Scores:
    others = _runners_up(pool)
    doubt = others.sum(1)
    logs = others.clamp(min=torch.finfo(others.dtype).tiny).log_()
    return -(others * logs).sum(1) - (1 - doubt) * torch.log1p(-doubt)


def margin_scores(pool: Pool) -> Scores:
    """1 - (p₁ - p₂)."""
    others = _runners_up(pool)
    return others.sum(1) + others.amax(1)


def doubt_scores(pool: Pool) -> Scores:
    """1 - p₁."""
    return _runners_up(pool).sum(1)


@traits(predictions=True, blind=True, read_only=True, scores=entropy_scores)
def entropy(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """The predictions of highest entropy."""
    return pool.top(entropy_scores(pool), budget)


@traits(predictions=True, blind=True, read_only=True, scores=margin_scores)
def margin(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """The smallest gaps between the two likeliest classes."""
    return pool.top(margin_scores(pool), budget)


@traits(predictions=True, blind=True, read_only=True, scores=doubt_scores)
def least_confidence(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """The lowest probabilities of the likeliest class."""
    return pool.top(doubt_scores(pool), budget)


@traits(predictions=True, prior=True, blind=True, read_only=True)
def entropy_prior_head(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """`entropy`, starting from the learner's trained head in place of random picks."""
    return entropy(pool, budget)


@traits(predictions=True, prior=True, blind=True, read_only=True)
def margin_prior_head(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """`margin`, starting from the learner's trained head in place of random picks."""
    return margin(pool, budget)
