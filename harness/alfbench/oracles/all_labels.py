"""The learner with no limit on labels."""

from collections.abc import Iterator

import torch

from alfbench.batch import Support
from alfbench.oracles.search import Search


def all_labels(search: Search) -> Iterator[Support]:
    """Labels the whole pool, whatever the budget."""
    labels = search.batch.classes
    for _ in search.sizes:
        yield torch.arange(labels.shape[1], device=labels.device).expand_as(labels)
