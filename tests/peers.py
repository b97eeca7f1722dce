"""What a researcher would call without alfbench: one episode at a time, in NumPy."""

from functools import partial

import numpy as np
import torch
from dppy.finite_dpps import FiniteDPP
from skactiveml import pool as active
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from torch.nn.functional import cross_entropy

from alfbench_baselines.toolbox.sklearn_models import NearestMean


def _no_labels(points):
    return np.full(len(points), np.nan)


def coreset(points, budget):
    return active.k_greedy_center(points, _no_labels(points), budget, random_state=0)[0]


def typiclust(points, budget):
    strategy = active.TypiClust(k=20, random_state=0, cluster_algo_dict={"n_init": 1})
    return strategy.query(normalize(points), _no_labels(points), batch_size=budget)


def probcover(points, budget, ways=5):
    strategy = active.ProbCover(n_classes=ways, random_state=0, cluster_algo_dict={"n_init": 1})
    return strategy.query(normalize(points), _no_labels(points), batch_size=budget)


def maxherding(points, budget):
    strategy = active.MaxHerding(metric_dict={"gamma": 1.0}, random_state=0)
    return strategy.query(points, _no_labels(points), batch_size=budget)


def kmeans(points, budget, start="k-means++"):
    return KMeans(budget, init=start, n_init=1, random_state=0).fit_transform(points).argmin(0)


def gmm(points, budget):
    """scikit-learn has no shared diagonal covariance; one for each component is the nearest."""
    mixture = GaussianMixture(budget, covariance_type="diag", reg_covar=1e-4, random_state=0)
    weighted = mixture.fit(points).means_ * mixture.precisions_
    return (points**2 @ mixture.precisions_.T - 2 * points @ weighted.T).argmin(0)


def dpp(points, budget):
    """From whichever side is smaller. DPPy needs float64."""
    points = points.astype(float)
    dual = len(points) > points.shape[1]
    kernel = {"L_gram_factor": points.T} if dual else {"L": points @ points.T}
    return np.array(FiniteDPP("likelihood", **kernel).sample_exact_k_dpp(budget))


SELECTORS = {
    "coreset": coreset,
    "typiclust": typiclust,
    "probcover": probcover,
    "maxherding": maxherding,
    "kmeans++": kmeans,
    "gmm": gmm,
    "dpp": dpp,
}


def random(points, budget):
    return active.RandomSampling(random_state=0).query(points, _no_labels(points), None, budget)


def _with_predictions(strategy, points, budget, labels, ways):
    """`labels` are those of the first points, and the nearest mean is fitted to them."""
    known = np.r_[labels, _no_labels(points[len(labels) :])]
    return strategy.query(points, known, NearestMean(range(ways)), batch_size=budget)


WITH_PREDICTIONS = {
    name: partial(_with_predictions, strategy.set_params(random_state=0))
    for name, strategy in {
        "entropy": active.UncertaintySampling("entropy"),
        "margin": active.UncertaintySampling("margin_sampling"),
        "least-confidence": active.UncertaintySampling("least_confident"),
        "badge": active.Badge(),
        "weighted-kmeans": active.Clue(method="entropy", cluster_algo_dict={"n_init": 1}),
    }.items()
}


def nearest_centroid(support, labels, queries):
    if len(set(labels)) == 1:  # which scikit-learn refuses
        return np.full(len(queries), labels[0])
    return NearestCentroid().fit(support, labels).predict(queries)


def nearest_mean(support, labels, queries):
    classes = np.unique(labels)
    members = (labels == classes[:, None]).astype(support.dtype)
    means = members @ support / members.sum(1, keepdims=True)
    return classes[((means**2).sum(1) - 2 * queries @ means.T).argmin(1)]


def dense_mahalanobis(support, labels, queries):
    """With an inverse for each class, as Simple CNAPS computes it."""

    def covariance(rows):
        centred = rows - rows.mean(0)
        return centred.T @ centred / max(len(rows) - 1, 1)

    classes, distances, overall = np.unique(labels), [], covariance(support)
    for label in classes:
        members = support[labels == label]
        mixed = (len(members) * covariance(members) + overall) / (len(members) + 1)
        gaps, identity = queries - members.mean(0), np.eye(len(mixed), dtype=mixed.dtype)
        distances.append((gaps @ np.linalg.inv(mixed + identity) * gaps).sum(1))
    return classes[np.argmin(distances, axis=0)]


def mahalanobis(support, labels, queries):
    """By the Woodbury identity, which at these sizes is far quicker than a dense inverse."""
    classes, distances = np.unique(labels), []
    overall = (support - support.mean(0)) / max(len(support) - 1, 1) ** 0.5
    for label in classes:
        members = support[labels == label]
        count, mean = len(members), members.mean(0)
        own = (members - mean) * (count / max(count - 1, 1)) ** 0.5
        factor, gaps = np.vstack([own, overall]) / (count + 1) ** 0.5, queries - mean
        inner, projected = factor @ factor.T + np.eye(len(factor)), factor @ gaps.T
        distances.append((gaps**2).sum(1) - (projected * np.linalg.solve(inner, projected)).sum(0))
    return classes[np.argmin(distances, axis=0)]


def _fitted(model, support, labels, queries):
    return model.fit(support, labels).predict(queries)


def normalised_mean(support, labels, queries):
    support, queries = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (support, queries))
    return nearest_mean(support, labels, queries)


def linear_layer(support, labels, queries):
    """ANIL's inner loop."""
    support, labels, queries = map(torch.as_tensor, (support, labels, queries))
    layer = torch.nn.Linear(support.shape[1], int(labels.max()) + 1)
    optimiser = torch.optim.SGD(layer.parameters(), 0.1)
    for _ in range(5):
        optimiser.zero_grad()
        cross_entropy(layer(support), labels).backward()
        optimiser.step()
    return layer(queries).argmax(1).numpy()


def cosine_layer(support, labels, queries):
    """Baseline++'s fine-tuning."""
    support, labels, queries = map(torch.as_tensor, (normalize(support), labels, queries))
    layer = torch.nn.Linear(support.shape[1], int(labels.max()) + 1, bias=False)
    layer = torch.nn.utils.parametrizations.weight_norm(layer)
    optimiser = torch.optim.SGD(layer.parameters(), 0.01, 0.9, dampening=0.9, weight_decay=1e-3)
    for rows in (rows for _ in range(100) for rows in torch.randperm(len(labels)).split(4)):
        optimiser.zero_grad()
        cross_entropy(2 * layer(support[rows]), labels[rows]).backward()
        optimiser.step()
    return layer(queries).argmax(1).numpy()


HEADS = {
    "nearest-mean": nearest_mean,
    "normalised-mean": normalised_mean,
    "mahalanobis": mahalanobis,
    "logistic": partial(_fitted, LogisticRegression(max_iter=1000)),
    "svm": partial(_fitted, LinearSVC(C=0.1, multi_class="crammer_singer", fit_intercept=False)),
    "linear": linear_layer,
    "cosine": cosine_layer,
}


def refitting_oracle(predict, points, labels, queries, truth, budget):
    def correct(rows):
        return (predict(points[rows], labels[rows], queries) == truth).sum()

    chosen = []
    for _ in range(budget):
        candidates = (i for i in range(len(points)) if i not in chosen)
        chosen.append(max(candidates, key=lambda candidate: correct([*chosen, candidate])))
    return chosen
