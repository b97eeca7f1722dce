"""A pool outside any suite, where the nearest class mean stands in for the learner."""

from jaxtyping import Float, Int
from torch import Tensor

from alfbench import registry
from alfbench.geometry import Geometry
from alfbench.pool import Pool
from alfbench.streams import Streams
from alfbench.tensors import take


def lone_pool(
    features: Float[Tensor, "episode pool dim"],
    labelled: Int[Tensor, "episode labelled"],
    labels: Int[Tensor, "episode labelled"],
    ways: int,
    streams: Streams,
) -> Pool:
    head = registry.load("learner", "nearest-mean").head()
    pool = Pool(Geometry(features, streams), ways, labelled, labels, streams.fork("own"))
    pool.predict = lambda some, known: head.logits(take(features, some), known, features, ways)
    pool.logits = pool.predict(labelled, labels) if labelled.shape[1] else None
    return pool
