"""The one interface through which the engine knows a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from jaxtyping import Float, Shaped
from torch import Tensor, nn

from alfbench.lookahead import Examples, Lookahead, Refit
from alfbench.metrics import ACCURACY, Metric

Inputs = Shaped[Tensor, "episode example ..."]  # features, or pixels for a `Network`


class Sizes(NamedTuple):
    dim: int  # of the features
    ways: int  # of a training episode
    classes: int  # in the training set


class Head(nn.Module, ABC):
    """A few-shot predictor, batched over episodes. Only `logits` is required.

    A suite's options for the learner are the keyword arguments of its `__init__`.
    """

    metric: Metric = ACCURACY  # the data set's; set before `build`
    regresses = False  # its labels are positions or angles, and its "logits" predict them
    fixed_ways = False  # training gives it a `classifier` with an output for each way
    has_prior = False  # once trained, it has `prior`
    reads_pool = False  # it also learns from the unlabelled pool, in `logits_with_pool`
    needs_training = False  # it cannot work until `build` has been called
    needs_base = False  # it must be calibrated before it is used

    @abstractmethod
    def logits(
        self,
        support: Inputs,
        labels: Shaped[Tensor, "episode support ..."],
        queries: Inputs,
        ways: int,
    ) -> Float[Tensor, "episode query ways"]:
        """Fit to the support and score the queries. A class with no label scores -inf."""

    def logits_with_pool(
        self, support: Inputs, labels: Tensor, queries: Inputs, ways: int, pool: Inputs
    ) -> Float[Tensor, "episode query ways"]:
        """`pool` holds the support too, and no label."""
        return self.logits(support, labels, queries, ways)

    def build(self, sizes: Sizes) -> None:
        """Create the parameters that training sets. On frozen features it is not called."""

    def calibrate(self, base: Callable[[], Float[Tensor, "example dim"]]) -> None:
        """Take what is needed from the features of classes that are not tested on."""

    def prior(self, inputs: Inputs, ways: int) -> Float[Tensor, "episode example output"]:
        """Logits before any label is bought."""
        raise NotImplementedError

    def lookahead(self, pool: Examples, targets: Examples, ways: int) -> Lookahead:
        """What oracles ask. Override it where a closed form beats a refit per candidate."""

        def with_pool(support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
            pools = pool.features.repeat_interleave(len(support) // len(pool.features), dim=0)
            return self.logits_with_pool(support, labels, queries, ways, pools)

        return Refit(
            with_pool if self.reads_pool else self.logits, pool, targets, ways, self.metric
        )

    def lookahead_held_fixed(
        self, labelled: Examples, pool: Examples, targets: Examples, ways: int
    ) -> Lookahead:
        """The same, with features that stay as `labelled` leaves them. It may be approximate."""
        return self.lookahead(pool, targets, ways)

    def first_features(self, pool: Inputs) -> Float[Tensor, "episode pool dim"] | None:
        """What selectors see before any label, if it is not each image's own embedding."""
        return None

    def refreshed_features(
        self, labelled: Examples, pool: Inputs, ways: int
    ) -> Float[Tensor, "episode pool dim"] | None:
        """What selectors see once there are labels, if labels change it."""
        return None
