"""What a bound is given, and the rules that its choice must obey."""

from collections.abc import Sequence
from dataclasses import dataclass

from jaxtyping import Int
from torch import Tensor

from alfbench.batch import Batch, Support
from alfbench.lookahead import Lookahead
from alfbench.tensors import one_hot


@dataclass(frozen=True)
class Search:
    """A bound yields one support for each of `sizes`, all starting with the initial labels."""

    batch: Batch
    sizes: Sequence[int]
    by_class: bool

    def options(
        self, lookahead: Lookahead, support: Support, size: int
    ) -> Int[Tensor, "episode pool"]:
        """What each candidate scores on the way to `size` labels, or -1 where it is not allowed."""
        counts = lookahead(support).scatter_(1, support, -1)
        if self.by_class:
            labels, ways = self.batch.classes, self.batch.shape.ways
            held = one_hot(labels.gather(1, support), ways, labels.dtype).sum(2)
            counts.masked_fill_((held >= size // ways).gather(1, labels), -1)
        return counts
