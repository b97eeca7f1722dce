"""The later baselines against plain loops, autograd and scikit-activeml."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy
from skactiveml.pool import Clue
from sklearn.neighbors import kneighbors_graph

from alfbench import Geometry
from alfbench.submissions.sample_pools import sample_pool
from alfbench_baselines.selectors.uherding import calibrated_temperature
from alfbench_baselines.selectors.weighted_kmeans import weighted_seeds
from alfbench_baselines.toolbox.sklearn_models import NearestMean
from support import method, real_batch, squared_distances, unit


def real_pool(labelled=0, episodes=4):
    """In float64, with the true labels of its first examples. Each call has the same streams."""
    examples = real_batch(episodes).pool
    return sample_pool(examples.features, labelled, labels=examples.labels, dtype=torch.float64)


def each(pool, picks):
    return zip(pool.features.numpy(), pool.labels.numpy(), picks.tolist(), strict=True)


def logits_of(points, labels):
    """Nearest-mean, fitted to the first examples."""
    logits = np.full((len(points), 5), -np.inf)
    for label in set(labels):
        mean = points[: len(labels)][labels == label].mean(0)
        logits[:, label] = -((points - mean) ** 2).sum(1)
    return logits


def margin_doubt(logits):
    second, best = np.sort(softmax(logits, axis=1)).T[-2:]
    return 1 - (best - second)


def take_turns(ratings, chosen):
    for rating in ratings:
        chosen = [*chosen, max(set(range(len(rating))) - set(chosen), key=rating.__getitem__)]
    return chosen[-len(ratings) :]


@pytest.mark.parametrize(
    ("later", "relative"),
    [("uherding", "maxherding"), ("dcom", "probcover"), ("weighted-kmeans", "kmeans++")],
)
def test_it_is_its_simpler_relative_until_there_are_labels(later, relative):
    assert torch.equal(method(later)(real_pool(), 10), method(relative)(real_pool(), 10))
    assert not torch.equal(method(later)(real_pool(10), 10), method(relative)(real_pool(10), 10))


@pytest.mark.parametrize(("labelled", "budget"), [(0, 1), (0, 6), (4, 5)])
def test_kernel_k_medoids_matches_a_search_of_every_exchange(labelled, budget):
    pool, improved = real_pool(labelled), 0
    greedy = method("maxherding")(pool, budget).tolist()
    for (points, _, picks), start in zip(
        each(pool, method("kernel-k-medoids")(pool, budget)), greedy, strict=True
    ):
        kernel, best = np.exp(-squared_distances(unit(points), unit(points))), start

        def coverage(chosen, kernel=kernel):
            return kernel[[*range(labelled), *chosen]].max(0).mean()

        while True:
            moves = product(range(budget), range(labelled, 100))
            better = max(([*best[:i], new, *best[i + 1 :]] for i, new in moves), key=coverage)
            if coverage(better) <= coverage(best) + 1e-6:
                break
            best = better
        assert picks == best
        improved += coverage(picks) > coverage(start)
    assert improved or budget == 1


def plain_temperature(points, labels):
    fitted = int(0.7 * len(labels))
    logits = logits_of(points, labels[:fitted])[fitted : len(labels)]
    right = logits.argmax(1) == labels[fitted:]

    def error(temperature):
        confidence = softmax(logits / temperature, axis=1).max(1)
        bins = [(low / 15 < confidence) & (confidence <= (low + 1) / 15) for low in range(15)]
        return sum(b.mean() * abs(confidence[b].mean() - right[b].mean()) for b in bins if b.any())

    return min(np.arange(10, 200) / 10, key=error) if len(labels) >= 10 else 1


@pytest.mark.parametrize("labelled", [5, 20])
def test_uherding_matches_a_plain_loop(labelled):
    pool, temperatures = real_pool(labelled), []
    for points, labels, picks in each(pool, method("uherding")(pool, 8)):
        temperatures.append(plain_temperature(points, labels))
        doubt = margin_doubt(logits_of(points, labels) / temperatures[-1])
        doubt[:labelled] = 0
        distances, chosen = squared_distances(unit(points), unit(points)), list(range(labelled))
        gaps = distances[:labelled, :labelled]
        kernel = np.exp(-distances / gaps[gaps > 0].min())
        for pick in picks:
            assert pick == ((kernel - kernel[chosen].max(0)).clip(0) @ doubt).argmax()
            chosen.append(pick)
    assert calibrated_temperature(pool).tolist() == temperatures
    assert labelled < 10 or max(temperatures) > 1


def plain_dcom(points, labels, budget, first, midpoint):
    def scaled(values):
        return (values - values.min()) / (np.ptp(values) or 1)

    logits, known = logits_of(points, labels), len(labels)
    distances = np.sqrt(squared_distances(unit(points), unit(points)))
    needed, radii = 0.2 * (distances[:known] < first).any(0).mean() + 0.4, []
    for row, label in zip(distances, labels, strict=False):
        low, high = 0, 1.1
        while high - low > 0.05:
            middle = (low + high) / 2
            pure = (logits.argmax(1)[row < middle] == label).mean() >= needed
            low, high = (middle, high) if pure else (low, middle)
        radii.append((low + high) / 2)
    covered = (distances[:known] < np.c_[radii]).any(0)
    weight = (1 + np.exp(-50 * (1 - midpoint))) / (1 + np.exp(-50 * (covered.mean() - midpoint)))
    balls, chosen = distances < np.mean(radii), list(range(known))
    for _ in range(budget):
        novelty = scaled((balls & ~covered).sum(1))
        scores = weight * scaled(margin_doubt(logits)) + (1 - weight) * novelty
        chosen += take_turns([scores], chosen)
        covered |= balls[chosen[-1]]
    return chosen[known:]


@pytest.mark.parametrize(("labelled", "midpoint"), [(5, 0.8), (15, 0.8), (15, 1.0)])
def test_dcom_matches_a_plain_loop(labelled, midpoint):
    pool = real_pool(labelled, episodes=8)
    for points, labels, picks in each(pool, method("dcom", radius=0.5, midpoint=midpoint)(pool, 6)):
        assert picks == plain_dcom(points, labels, 6, 0.5, midpoint)


def test_badge_matches_d2_sampling_of_whole_gradients():
    pool, numbers = real_pool(8), real_pool(8).uniform(9).numpy()
    for (points, labels, picks), uniform in zip(
        each(pool, method("badge")(pool, 10)), numbers, strict=True
    ):
        chances = softmax(logits_of(points, labels), axis=1)
        residuals = np.eye(5)[chances.argmax(1)] - chances
        gradients = (residuals[:, :, None] * points[:, None]).reshape(100, -1)[8:]
        chosen = [np.linalg.norm(gradients, axis=1).argmax()]
        for number in uniform:
            totals = squared_distances(gradients[chosen], gradients).min(0).cumsum()
            chosen.append(totals.searchsorted(number * totals[-1]))
        assert picks == [8 + position for position in chosen]
    assert not pool.fell_back.any()


@pytest.mark.parametrize("labelled", [0, 4])
def test_activeft_matches_autograd_and_torchs_adam(labelled):
    pool, starts = real_pool(labelled, 3), real_pool(labelled, 3).random(6)
    found = method("activeft")(pool, 6)
    for (points, _, picks), start in zip(each(pool, found), starts, strict=True):
        points = torch.tensor(unit(points))
        vectors = points[start].requires_grad_()
        adam = torch.optim.Adam([vectors], lr=1e-3)
        for _ in range(300):
            centres = torch.cat([points[:labelled], torch.nn.functional.normalize(vectors)])
            similarity, nearest = (points @ centres.T).max(1)
            own = (similarity / 0.07).exp()
            crowd = (centres @ centres.detach().T / 0.07).exp().sum(1)[nearest]
            adam.zero_grad()
            (own / (own + crowd)).log().mean().neg().backward()
            adam.step()
        assert picks == take_turns((vectors.detach() @ points.T).tolist(), range(labelled))
    assert not torch.equal(found, starts)


def soft_k_means(points, centres, labels):
    for _ in range(30):
        logs = torch.tensor(-5 * squared_distances(centres, points)).log_softmax(0).numpy()
        logs[:, : len(labels)] = np.where(np.c_[:5] == labels, 0, -np.inf)
        centres = softmax(logs, axis=1) @ points
    return squared_distances(centres, points)


def spread(points, distances):
    clusters = [points[distances.argmin(0) == cluster] for cluster in set(distances.argmin(0))]
    return round(sum(np.linalg.norm(c - c.mean(0), axis=1).sum() for c in clusters), 6)


@pytest.mark.parametrize(("labelled", "has_validation"), [(0, False), (5, True), (12, False)])
def test_lss_matches_a_plain_loop(labelled, has_validation):
    pool, seeds = real_pool(labelled), real_pool().uniform(10, 100).topk(5).indices.numpy()
    elsewhere = real_batch(seed=1).pool.features
    pool.validation = Geometry(elsewhere, pool.rng) if has_validation else None
    for (points, labels, picks), starts in zip(
        each(pool, method("lss")(pool, 10)), seeds, strict=True
    ):
        points = unit(
            points - (elsewhere.numpy().mean((0, 1)) if has_validation else points.mean(0))
        )
        graph = kneighbors_graph(points, 20, metric="cosine").toarray()
        graph = np.maximum(graph, graph.T)
        graph /= np.sqrt(np.outer(graph.sum(0), graph.sum(0)))
        points = np.linalg.matrix_power(2 * np.eye(100) + graph, 3) @ points
        members = np.c_[:5] == labels
        means = members @ points[:labelled] / members.sum(1, keepdims=True).clip(1)
        fits = [soft_k_means(points, c, labels) for c in ([means] if labelled else points[starts])]
        distances = min(fits, key=partial(spread, points))
        sureness, ratings = distances.sum(0) / distances.clip(1e-300), []
        for turn in range(labelled, labelled + 10):
            inside, sign = distances.argmin(0) == turn % 5, 1 if turn < 5 else -1
            ratings.append(list(zip(inside, sign * sureness[turn % 5], strict=True)))
        assert picks == take_turns(ratings, range(labelled))


def test_weighted_kmeans_is_scikit_activemls_clue_from_the_same_seeds():
    pool = real_pool(10)
    weights = torch.tensor(entropy(pool.probabilities, axis=2)).scatter(1, pool.labelled, 0)
    seeds = weighted_seeds(pool.geometry, weights, real_pool(10).uniform(6))
    for (points, labels, picks), start in zip(
        each(pool, method("weighted-kmeans")(pool, 6)), seeds.numpy(), strict=True
    ):
        clue = Clue(method="entropy", cluster_algo_dict={"init": points[start], "tol": 0})
        known = np.r_[labels, np.full(90, np.nan)]
        assert picks == clue.query(points, known, NearestMean(range(5)), batch_size=6).tolist()


def test_weighted_seeds_follow_weight_times_squared_distance():
    points, weights = torch.tensor([[0.0], [1], [3]]), torch.tensor([1.0, 2, 1])
    pool = sample_pool(points.expand(20_000, 3, 1), 0)
    seeds = weighted_seeds(pool.geometry, weights.expand(20_000, 3), pool.uniform(2))
    second = np.array([[0, 2, 9], [1, 0, 4], [9, 8, 0]]) / np.c_[[11, 5, 17]]
    shares = np.bincount(3 * seeds[:, 0] + seeds[:, 1], minlength=9).reshape(3, 3) / 20_000
    assert shares == pytest.approx(np.c_[[0.25, 0.5, 0.25]] * second, abs=0.01)
