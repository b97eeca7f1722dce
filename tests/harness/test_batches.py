"""How a run is cut up, and what happens when a batch does not fit."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import alfbench
from alfbench.episodes import Shape
from alfbench.measures import Accuracy
from alfbench.scheduler import sizes
from alfbench.scheduler.bench import Bench

REFERENCE = sizes.episode_numbers(Shape(5, 100, 15), 256)


@given(st.sampled_from([0, 5000]), st.integers(1, 5000), st.integers(0, 150 << 30))
def test_gpu_batches_cover_their_block_and_fit(start, count, free):
    block = range(start, start + count)
    batches = sizes.gpu_batches(block, REFERENCE, free)
    assert [number for batch in batches for number in batch] == list(block)
    assert all(len(batch) == 1 or len(batch) * REFERENCE * 4 * 32 < free for batch in batches)


def test_a_large_card_takes_thousands_of_episodes_and_times_only_some():
    blocks = sizes.blocks(range(10_000), sizes.block_size(25, "cuda", reads_images=False))
    batches = [b for block in blocks for b in sizes.gpu_batches(block, REFERENCE, 78 << 30)]
    assert list(map(len, batches)) == [1000, 4000, 2500, 2500]


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("mock"), RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")],
)
def test_running_out_of_memory_retries_smaller_or_fails_that_cell(suite, monkeypatch, error):
    settings = suite(selectors=["kmeans", "coreset", "random"], episodes=400)
    expected = alfbench.run(settings).episodes.query("selector != 'kmeans'")
    room, tried, measure = {"kmeans": 0, "coreset": 60, "random": 200}, [], Accuracy.__call__

    def cramped(self, batch, method):
        tried.append((method.label, len(batch.numbers)))
        if len(batch.numbers) > room[method.label]:
            raise error
        return measure(self, batch, method)

    monkeypatch.setattr(Accuracy, "__call__", cramped)
    results = alfbench.run(settings, fresh=True)
    assert [size for label, size in tried if label == "coreset"] == [200, 100] + [50] * 8
    assert [size for label, size in tried if label == "random"] == [200, 200]
    [failure] = results.failures
    assert failure.startswith(f"kmeans, episode 0: {type(error).__name__}")
    columns = ["selector", "episode", "score", "picks"]
    pd.testing.assert_frame_equal(
        results.episodes[columns], expected[columns].reset_index(drop=True)
    )


def test_costly_stages_go_first_and_those_on_one_bank_share_it(suite, monkeypatch):
    data = np.load("blobs.npz")
    np.savez("wide.npz", features=np.tile(data["features"], 9), labels=data["labels"])
    datasets = [{"name": name, "features": f"{name}.npz"} for name in ("blobs", "wide")]
    tables, compute = [], Bench.compute

    def recording(self, block, methods, advance):
        tables.append(self.batch(block).inputs)
        return compute(self, block, methods, advance)

    monkeypatch.setattr(Bench, "compute", recording)
    alfbench.run(suite(datasets=datasets, learners=["nearest-mean", "mahalanobis"]))
    assert [table.shape[1] for table in tables] == [108, 108, 12, 12]
    assert tables[0] is tables[1]
