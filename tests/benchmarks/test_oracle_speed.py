"""Oracles on a pool of 500 with 75 queries, beside a refit per candidate on the same features."""

import pytest
import torch

import peers
from alfbench.oracles.search import Search
from alfbench.scheduler import batch_size
from support import method, real_batch

PEERS = {"nearest-mean": peers.nearest_mean, "mahalanobis": peers.mahalanobis}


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


@pytest.mark.parametrize("side", ["alfbench", "peer"])
@pytest.mark.parametrize("budget", [5, 25])
@pytest.mark.parametrize("head", PEERS)
def test_oracle(timed, head, budget, side):
    (batch, tensors), oracle = prepared(head), method("oracle-single")
    where = ("oracle-single", f"{head}, {budget} labels", side)
    if side == "alfbench":
        picks = timed(*where, len(batch.numbers), lambda: search(oracle, batch, budget), rounds=15)
        assert picks.shape[1] == budget
    else:
        episode = [tensor[0].numpy() for tensor in tensors]
        picks = timed(*where, 1, lambda: peers.refitting_oracle(PEERS[head], *episode, budget), 3)
        assert picks == search(oracle, batch, budget)[0].tolist()


@pytest.mark.parametrize("side", ["alfbench", "peer"])
@pytest.mark.parametrize("head", PEERS)
def test_beam_width(timed, head, side):
    (batch, _), wide = prepared(head), side == "peer"
    oracle = method("oracle-batch", width=16 if wide else 1)
    where = ("width 16 (as the peer) against width 1", f"{head}, 25 labels", side)
    assert timed(*where, len(batch.numbers), lambda: search(oracle, batch, 25), 3).shape[1] == 25
