"""How predictions are scored: accuracy for classes, and two kinds of error for regression."""

from abc import ABC, abstractmethod

import torch
from jaxtyping import Float, Int, Shaped
from torch import Tensor

from alfbench.tensors import first_max

Predictions = Float[Tensor, "episode target output"]
Labels = Shaped[Tensor, "episode target ..."]


class Metric(ABC):
    name: str

    @abstractmethod
    def score(self, predictions: Predictions, labels: Labels) -> Float[Tensor, " episode"]:
        """What the results report."""

    @abstractmethod
    def points(self, predictions: Predictions, labels: Labels) -> Int[Tensor, " episode"]:
        """What searches maximise: whole numbers, so that ties are exact, and never negative."""

    @abstractmethod
    def loss(
        self, predictions: Predictions, labels: Labels, smoothing: float
    ) -> Float[Tensor, " episode"]:
        """What training minimises."""


class Accuracy(Metric):
    name = "accuracy"

    def score(self, predictions: Predictions, labels: Labels) -> Float[Tensor, " episode"]:
        return self.points(predictions, labels).double() * 100 / labels.shape[1]

    def points(self, predictions: Predictions, labels: Labels) -> Int[Tensor, " episode"]:
        return (first_max(predictions, 2) == labels).sum(1)

    def loss(
        self, predictions: Predictions, labels: Labels, smoothing: float
    ) -> Float[Tensor, " episode"]:
        """Cross-entropy. A query whose class cannot be predicted has nothing to teach."""
        possible = ~predictions.isneginf()
        logs = predictions.log_softmax(2).where(possible, 0)
        own, counted = (values.gather(2, labels[..., None])[..., 0] for values in (logs, possible))
        losses = -own.lerp(logs.sum(2) / possible.sum(2), smoothing)
        return (losses * counted).sum(1) / counted.sum(1)


class Error(Metric):
    """A mean error, so lower is better."""

    WORST, RESOLUTION = 1000, 1e-3

    @abstractmethod
    def errors(self, predictions: Predictions, labels: Labels) -> Float[Tensor, "episode target"]:
        pass

    def score(self, predictions: Predictions, labels: Labels) -> Float[Tensor, " episode"]:
        return self.errors(predictions, labels).double().mean(1)

    def points(self, predictions: Predictions, labels: Labels) -> Int[Tensor, " episode"]:
        spare = (self.WORST - self.score(predictions, labels)).clamp(min=0)
        return (spare / self.RESOLUTION).round().long()


class Pixels(Error):
    """The distance between positions."""

    name = "pixels"

    def errors(self, predictions: Predictions, labels: Labels) -> Float[Tensor, "episode target"]:
        return torch.linalg.vector_norm(predictions - labels, dim=2)

    def loss(
        self, predictions: Predictions, labels: Labels, smoothing: float
    ) -> Float[Tensor, " episode"]:
        return self.errors(predictions, labels).mean(1)


class Degrees(Error):
    """The shorter way round the circle. A prediction is a cosine and a sine; a label, degrees."""

    name = "degrees"

    def errors(self, predictions: Predictions, labels: Labels) -> Float[Tensor, "episode target"]:
        # As Gao et al. read it. Off the unit circle, atan2 would give another angle.
        cosine, sine = predictions.unbind(2)
        size = cosine.clamp(-1, 1).acos().rad2deg()
        return ((size.where(sine >= 0, -size) - labels[..., 0] + 180) % 360 - 180).abs()

    def loss(
        self, predictions: Predictions, labels: Labels, smoothing: float
    ) -> Float[Tensor, " episode"]:
        return (predictions - on_circle(labels)).square().sum(2).mean(1)


def on_circle(degrees: Float[Tensor, "*batch 1"]) -> Float[Tensor, "*batch 2"]:
    return torch.cat([degrees.deg2rad().cos(), degrees.deg2rad().sin()], dim=-1)


ACCURACY = Accuracy()
METRICS = {metric.name: metric for metric in (ACCURACY, Pixels(), Degrees())}
