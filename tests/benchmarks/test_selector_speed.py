"""Selectors alone, on the bundled features. Each pays for its own distances and clusterings."""

import pytest
import torch

import peers
from alfbench.episodes import Shape
from alfbench.scheduler import batch_size
from support import make_pool, method, real_features


@pytest.mark.parametrize("budget", [5, 25])
@pytest.mark.parametrize("name", peers.SELECTORS)
@pytest.mark.parametrize("size", [100, 500])
def test_selector(timed, size, name, budget, side):
    features = real_features({100: 600, 500: 100}[size], size, dtype=torch.float32)
    if side == "alfbench":
        select, batches = method(name), features.split(batch_size(Shape(5, size // 5, 15), 256))

        def work():
            return [picks for batch in batches for picks in select(make_pool(batch), budget)]
    else:
        features = features[:20].numpy()

        def work():
            return [peers.SELECTORS[name](points, budget) for points in features]

    picks = timed(f"pool of {size}", f"{name}, {budget} labels", len(features), work)
    assert [len(chosen) for chosen in picks] == [budget] * len(features)
