"""Heads that solve or descend, against general solvers and autograd."""

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import cross_entropy, normalize

from alfbench import Sizes, seeded
from alfbench_baselines.learners.baseline_plus_plus import Cosine
from alfbench_baselines.learners.linear import Linear
from alfbench_baselines.learners.logistic import Logistic
from alfbench_baselines.learners.mahalanobis import Mahalanobis
from alfbench_baselines.learners.simpleshot import NormalisedMean
from alfbench_baselines.learners.soft_k_means import SoftKMeans
from alfbench_baselines.learners.svm import Svm
from support import real_batch, real_features, squared_distances, unit

LABELS = torch.tensor([[0, 0, 1, 3, 4, 4, 4, 1, 0, 3, 3]])


def by_general_solver(points, labels, c):
    classes = np.unique(labels)
    members = (labels[:, None] == classes).astype(float)
    size, ways = members.shape
    hessian = np.kron(points @ points.T + np.eye(size), np.eye(ways))
    sums, own = np.kron(np.eye(size), np.ones(ways)), members.ravel()
    solution = minimize(
        lambda a: (a @ hessian @ a / 2 - own @ a, hessian @ a - own),
        np.zeros(size * ways),
        jac=True,
        method="SLSQP",
        bounds=[(None, bound) for bound in c * own],
        constraints={"type": "eq", "fun": lambda a: sums @ a, "jac": lambda a: sums},
        options={"ftol": 1e-15, "maxiter": 1000},
    )
    return classes, solution.x.reshape(size, ways).T


@pytest.mark.parametrize("c", [0.1, 10])
@pytest.mark.parametrize(("dim", "scale"), [(256, 1), (256, 0.05), (3, 5)])
def test_the_svm_agrees_with_a_general_solver(dim, scale, c):
    batch = real_batch(3, dim=dim)
    support, labels = batch.pool.features[:, :14] * scale, batch.labels[:, :14]
    for episode, found in enumerate(Svm(c=c).coefficients(support, labels, 5).numpy()):
        classes, expected = by_general_solver(support[episode].numpy(), labels[episode].numpy(), c)
        np.testing.assert_allclose(found[classes], expected, atol=1e-6)
        assert not np.delete(found, classes, axis=0).any()


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 6), st.floats(-3, 3))
@example(seed=0, size=30, dim=4, magnitude=3)  # pivots alone go round in circles
def test_the_svm_has_no_duality_gap_even_with_repeated_points(seed, size, dim, magnitude):
    with seeded(seed):
        support = torch.randint(3, (4, size, dim)).double() * 10**magnitude
        labels = torch.randint(4, (4, size))
    alpha = Svm().coefficients(support, labels, 4)
    members = (labels[:, None] == torch.arange(4)[:, None]).double()
    gradient = alpha @ support @ support.mT + alpha - members
    steepest = gradient.masked_fill(~members.any(2, keepdim=True), -torch.inf).amax(1)
    gap = 0.1 * steepest - (gradient * (0.1 * members - alpha)).sum(1)
    assert (alpha <= 0.1 * members + 1e-9).all()
    assert alpha.sum(1).abs().max() < 1e-7
    assert gap.abs().max() < 1e-3


@pytest.mark.parametrize("head", [Svm(), Logistic()], ids=lambda h: type(h).__name__)
def test_singular_features_that_are_too_large_to_solve_are_refused(head):
    points = real_features(1, dim=2)[:, :11] * 1e9
    with pytest.raises(ValueError, match="too large"):
        head.logits(points, LABELS, points, 5)


@pytest.mark.parametrize("ways", [2, 5, 20])
def test_on_orthonormal_single_shots_the_svm_predicts_the_nearest_support_point(ways):
    """Proposition 1 of Bae et al."""
    with seeded(ways):
        support = torch.linalg.qr(torch.randn(8, 32, ways, dtype=torch.double)).Q.mT
        queries, labels = torch.randn(8, 200, 32).double(), torch.rand(8, ways).argsort()
    nearest = labels.gather(1, torch.cdist(queries, support).argmin(2))
    assert torch.equal(Svm().logits(support, labels, queries, ways).argmax(2), nearest)


@pytest.mark.parametrize("head", [Svm(), Mahalanobis(), Linear()], ids=lambda h: type(h).__name__)
def test_gradients_equal_finite_differences(head):
    with seeded(0):
        points = torch.randn(1, 14, 16, dtype=torch.double, requires_grad=True)

    def logits(points):
        return head.double().logits(points[:, :11], LABELS, points[:, 11:], 5)[..., [0, 1, 3, 4]]

    assert torch.autograd.gradcheck(logits, points, fast_mode=True)


@pytest.mark.parametrize("dim", [4, 256])
@pytest.mark.parametrize(("c", "scale"), [(1, 1), (0.01, 1), (100, 30)])
def test_logistic_regression_matches_scikit_learn(c, scale, dim):
    points = real_features(1, dim=dim) * scale
    ours = Logistic(c=c).logits(points[:, :11], LABELS, points[:, 11:], 5)[0].softmax(1)
    inputs = np.pad(points[0] - points[0, :11].mean(0), [(0, 0), (0, 1)], constant_values=1)
    peer = LogisticRegression(C=c, fit_intercept=False, solver="newton-cg", tol=1e-13, max_iter=500)
    expected = peer.fit(inputs[:11], LABELS[0]).predict_proba(inputs[11:])
    np.testing.assert_allclose(ours[:, peer.classes_], expected, atol=1e-5)


def test_logistic_regression_has_a_gradient_when_episodes_converge_at_different_steps():
    points = (real_features(8)[:, :11] * torch.logspace(-2, 0, 8)[:, None, None]).requires_grad_()
    Logistic().logits(points, LABELS.expand(8, -1), points, 5)[..., 0].sum().backward()
    assert points.grad.isfinite().all()


def test_the_linear_head_takes_plain_gradient_steps():
    [points], head = real_features(1), Linear()
    head.build(Sizes(256, 5, 5))
    ours = head.double().logits(points[None, :11], LABELS, points[None, 11:], 5)[0].detach()
    optimiser = torch.optim.SGD(head.classifier.parameters(), lr=0.1)
    for _ in range(5):
        optimiser.zero_grad()
        cross_entropy(head.classifier(points[:11]), LABELS[0]).backward()
        optimiser.step()
    torch.testing.assert_close(ours, head.classifier(points[11:]))


@pytest.mark.parametrize("dim", [8, 256])
def test_the_cosine_head_equals_torchs_sgd_on_a_weight_normalised_layer(dim):
    [points], head, present = real_features(1, dim=dim), Cosine(epochs=20), [0, 1, 3, 4]
    ours = head.logits(points[None, :11], LABELS, points[None, 11:], 5)[0]
    start, orders = head.draw(5, dim, 11)
    layer = torch.nn.Linear(dim, 4, bias=False).double()
    layer.weight.data = start[present, :-1].double()
    layer = torch.nn.utils.parametrizations.weight_norm(layer)
    optimiser = torch.optim.SGD(layer.parameters(), 0.01, 0.9, dampening=0.9, weight_decay=1e-3)
    units = points / (points.norm(dim=1, keepdim=True) + 1e-5)
    labels = torch.searchsorted(torch.tensor(present), LABELS[0])
    for rows in (rows for order in orders for rows in order.split(4)):
        optimiser.zero_grad()
        cross_entropy(2 * layer(units[rows]), labels[rows]).backward()
        optimiser.step()
    torch.testing.assert_close(ours[:, present], 2 * layer(units[11:]), atol=1e-6, rtol=0)


@pytest.mark.parametrize("transform", ["un", "l2n", "cl2n"])
def test_simpleshot_averages_after_it_normalises(transform):
    points, base = real_features(2)
    head = NormalisedMean(transform=transform)
    head.calibrate(lambda: base)
    ours = head.logits(points[None, :11], LABELS, points[None, 11:], 5)[0]
    moved = {"un": points, "l2n": normalize(points), "cl2n": unit((points - base.mean(0)).numpy())}
    moved = np.asarray(moved[transform])
    means = [moved[:11][LABELS[0] == label].mean(0) for label in (0, 1, 3, 4)]
    np.testing.assert_allclose(ours[:, [0, 1, 3, 4]], -squared_distances(moved[11:], means))


def test_soft_k_means_equals_a_plain_loop():
    [pool], head, present = real_features(1), SoftKMeans(temperature=0.2, weight=4), [0, 1, 3, 4]
    ours = head.logits_with_pool(pool[None, :11], LABELS, pool[None, 50:], 5, pool[None])[0]
    pool, own = pool.numpy(), [pool[:11][LABELS[0] == label].numpy() for label in present]
    means = [points.mean(0) for points in own]
    for _ in range(head.steps):
        shares = softmax(-squared_distances(pool, means) / (0.2 * pool.var(0).sum()), axis=1)
        means = [
            np.average([*points, *pool], 0, [*np.ones(len(points)), *share * 4 * 5 / len(pool)])
            for points, share in zip(own, shares.T, strict=True)
        ]
    expected = softmax(-squared_distances(pool[50:], means), axis=1)
    np.testing.assert_allclose(ours.softmax(1)[:, present], expected, atol=1e-9)


def test_an_oracle_refits_soft_k_means_with_each_episodes_own_pool():
    batch, support = real_batch(3, "soft-kmeans", pool=6), torch.arange(4).repeat(3, 1)
    added = torch.cat([support, torch.full((3, 1), 17)], dim=1)
    assert torch.equal(batch.query_lookahead(support)[:, 17], batch.points(added, batch.queries))
