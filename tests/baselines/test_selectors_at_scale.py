"""The ways of working meant for a GPU and for large pools, tried on the CPU and on small pools."""

from collections import Counter

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from alfbench import Geometry, geometry, tensors
from alfbench.measures import Accuracy
from alfbench.registry import registered
from alfbench_baselines.selectors import typiclust
from alfbench_baselines.toolbox import coverage, iteration
from support import make_pool, method, real_batch, real_features

SELECTORS = [name for name in registered("selector") if not method(name).traits.prior]
IN_BANDS = ["random", "coreset", "kmeans++", "gmm", "typiclust", "probcover", "maxherding"]


class Waits(TorchDispatchMode):
    """Counts the operations whose result a GPU's host would wait for."""

    NAMES = ("_local_scalar_dense", "nonzero", "equal", "masked_select", "_unique2", "_linalg_eigh")

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        indices = args[1] if name in ("index", "index_put_") else []
        if name in self.NAMES or any(i is not None and i.dtype == torch.bool for i in indices):
            self.counts[name] += 1
        return operation(*args, **(kwargs or {}))


@pytest.fixture
def queue(monkeypatch):
    return lambda: monkeypatch.setattr(iteration, "QUEUED", {"cpu"})


def measured(name, sizes):
    return Accuracy(sizes, by_class=False)(real_batch(3, dim=64, pool=30), method(name))


@pytest.mark.parametrize("name", [*SELECTORS, "oracle-single", "oracle-swap"])
def test_a_queued_device_scores_as_the_cpu_does(queue, name):
    expected = measured(name, [5, 10])
    queue()
    assert (measured(name, [5, 10])["picks"] == expected["picks"]).all()


@pytest.mark.parametrize("name", [*IN_BANDS, "dpp", "entropy", "oracle-single"])
def test_no_pick_waits_on_the_host(queue, name):
    queue()
    with Waits() as waits:
        measured(name, [25])
    assert waits.counts.total() <= 8, waits.counts


def test_an_episode_keeps_the_state_in_which_it_was_first_done(queue):
    queue()
    goals, calls = torch.tensor([1, 7, 4, 50, 2, 9]), []

    def step(goal, count):
        calls.append(len(goal))
        return (count + 1,), count + 1 == goal

    [counts] = iteration.until_converged(step, (goals,), (torch.zeros_like(goals),), 10)
    assert counts.tolist() == [1, 7, 4, 10, 2, 9]
    assert calls == [6] * 4 + [3] * 4 + [2] * 2


@pytest.mark.parametrize(("labelled", "budget"), [(0, 3), (4, 12), (0, 60)])
def test_typiclust_picks_the_same_one_cluster_at_a_time(monkeypatch, labelled, budget):
    features, select = real_features(3, 300), method("typiclust", strict=True)
    expected = select(make_pool(features, labelled), budget)
    monkeypatch.setattr(typiclust, "_is_large", lambda *_: True)
    assert torch.equal(select(make_pool(features, labelled), budget), expected)


@pytest.mark.parametrize("labelled", [0, 4])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [*((name, {}) for name in IN_BANDS), ("probcover", {"radius": 0.9})],
    ids=str,
)
def test_bands_give_the_picks_of_the_whole_matrix(monkeypatch, name, parameters, labelled):
    features, select = real_features(3, 300), method(name, **parameters)
    expected = select(make_pool(features, labelled), 12)
    for module, limit in ((geometry, "SMALL_POOL"), (geometry, "KEPT_DISTANCES")):
        monkeypatch.setattr(module, limit, 0)
    for module in (geometry, coverage):
        monkeypatch.setattr(module, "BAND", 70)
    monkeypatch.setitem(tensors.CHUNK, "cpu", 1)
    monkeypatch.delattr(Geometry, "pairwise")
    assert torch.equal(select(make_pool(features, labelled), 12), expected)
