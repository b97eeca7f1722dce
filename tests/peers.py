"""What a researcher would call without alfbench: one episode at a time, in NumPy."""

import numpy as np
from dppy.finite_dpps import FiniteDPP
from skactiveml.pool import MaxHerding, ProbCover, TypiClust, k_greedy_center
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize


def _no_labels(points):
    return np.full(len(points), np.nan)


def coreset(points, budget):
    return k_greedy_center(points, _no_labels(points), budget, random_state=0)[0]


def typiclust(points, budget):
    strategy = TypiClust(k=20, random_state=0, cluster_algo_dict={"n_init": 1})
    return strategy.query(normalize(points), _no_labels(points), batch_size=budget)


def probcover(points, budget):
    strategy = ProbCover(n_classes=5, random_state=0, cluster_algo_dict={"n_init": 1})
    return strategy.query(normalize(points), _no_labels(points), batch_size=budget)


def maxherding(points, budget):
    strategy = MaxHerding(metric_dict={"gamma": 1.0}, random_state=0)
    return strategy.query(points, _no_labels(points), batch_size=budget)


def kmeans(points, budget):
    return KMeans(budget, n_init=1, random_state=0).fit_transform(points).argmin(0)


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


def refitting_oracle(predict, points, labels, queries, truth, budget):
    def correct(rows):
        return (predict(points[rows], labels[rows], queries) == truth).sum()

    chosen = []
    for _ in range(budget):
        candidates = (i for i in range(len(points)) if i not in chosen)
        chosen.append(max(candidates, key=lambda candidate: correct([*chosen, candidate])))
    return chosen
