"""The models that scikit-activeml's strategies refit as they work, which a learner cannot be."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from skactiveml.base import SkactivemlClassifier
from skactiveml.classifier import MixtureModelClassifier, ParzenWindowClassifier, SklearnClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.mixture import GaussianMixture


class NearestMean(SkactivemlClassifier):  # type: ignore[misc]
    """The `nearest-mean` head."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        features, labels, _ = self._validate_data(X, y)
        members = labels == np.arange(len(self.classes_))[:, None]
        self.counts_ = members.sum(1)
        self.means_ = members @ features / self.counts_.clip(1)[:, None]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        distances = euclidean_distances(X, self.means_, squared=True)
        return softmax(np.where(self.counts_ > 0, -distances, -np.inf), axis=1)


def model_for(strategy: str, role: str, classes: list[int], seed: int) -> Any:
    """`NearestMean`, unless the strategy insists on another kind of model."""
    common = {"classes": classes, "random_state": seed}
    if role == "ensemble":
        return SklearnClassifier(RandomForestClassifier(10, random_state=seed), **common)
    if role == "discriminator":
        return ParzenWindowClassifier(metric_dict={"gamma": "mean"}, random_state=seed)
    if strategy in ("ProbabilisticAL", "EpistemicUncertaintySampling"):
        return ParzenWindowClassifier(metric_dict={"gamma": "mean"}, **common)
    if strategy == "FourDs":
        mixture = GaussianMixture(len(classes), covariance_type="diag", random_state=seed)
        return MixtureModelClassifier(mixture, **common)
    return NearestMean(**common)
