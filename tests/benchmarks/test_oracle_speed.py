"""Oracles on a pool of 500 with 75 queries, beside a refit per candidate on the same features."""

import pytest
import torch

import peers
from alfbench.oracles.search import Search
from alfbench.scheduler import batch_size
from support import method, real_batch

REFITS = {
    "NearestCentroid": ("nearest-mean", peers.nearest_centroid),
    "NumPy nearest mean": ("nearest-mean", peers.nearest_mean),
    "NumPy inverses": ("mahalanobis", peers.dense_mahalanobis),
    "NumPy Woodbury": ("mahalanobis", peers.mahalanobis),
}


def prepared(head):
    shape = real_batch(pool=100).shape
    batch = real_batch(batch_size(shape, 256), head, torch.float32, pool=100)
    return batch, [
        batch.pool.features,
        batch.pool.labels,
        batch.queries.features,
        batch.queries.labels,
    ]


def search(oracle, batch, budget):
    vars(batch).pop("query_lookahead", None)  # so that each round pays for its own products
    return next(oracle(Search(batch, [budget], by_class=False)))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("budget", [5, 25])
@pytest.mark.parametrize("refit", REFITS)
def test_oracle(timed, refit, budget, side):
    if (refit, budget) == ("NumPy inverses", 25):
        pytest.skip("the refit takes minutes")
    head, predict = REFITS[refit]
    (batch, tensors), oracle = prepared(head), method("oracle-single")
    where = (f"oracle-single, {head}, against {refit}", f"{budget} labels")
    if side == "alfbench":
        picks = timed(*where, len(batch.numbers), lambda: search(oracle, batch, budget), rounds=9)
        assert picks.shape[1] == budget
    else:
        episode = [tensor[0].numpy() for tensor in tensors]
        picks = timed(*where, 1, lambda: peers.refitting_oracle(predict, *episode, budget), 1, 0)
        assert picks == search(oracle, batch, budget)[0].tolist()


@pytest.mark.parametrize("width", [1, 16])
@pytest.mark.parametrize("head", ["nearest-mean", "mahalanobis"])
def test_beam_width(benchmark, head, width):
    (batch, _), oracle = prepared(head), method("oracle-batch", width=width)
    benchmark.group = f"beam width, {head}"
    assert benchmark.pedantic(search, (oracle, batch, 25), rounds=3).shape[1] == 25
