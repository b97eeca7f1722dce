"""Stored measures as the rows of `episodes.parquet`."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alfbench.cells import Cell
from alfbench.measures import Accuracy
from alfbench.scheduler import StageRun

SCHEMA = pa.schema(
    {
        "dataset": pa.string(),
        "learner": pa.string(),
        "shots": pa.int64(),
        "stratification": pa.string(),
        "selector": pa.string(),
        "episode": pa.int64(),
        "score": pa.float64(),
        "picks": pa.list_(pa.int64()),
        "heldout": pa.float64(),
        "classes_covered": pa.int64(),
        "fell_back": pa.bool_(),
        "pick_distance": pa.float64(),
        "pick_agreement": pa.float64(),
        "curve_labels": pa.list_(pa.int64()),
        "curve": pa.list_(pa.float64()),
        "heldout_curve": pa.list_(pa.float64()),
        "training_seed": pa.uint64(),
        "seconds": pa.float64(),
        "diagnostic": pa.float64(),
    },
    metadata={"alfbench_format": "1"},
)


def episode_rows(run: StageRun, cell: Cell) -> pa.Table:
    assert isinstance(cell.measure, Accuracy)
    measures = run.measures(cell)
    count = len(measures["curve"])
    columns = measures | {
        "diagnostic": measures.get("diagnostic", np.full(count, np.nan)),
        "episode": np.arange(run.numbers.start, run.numbers.stop),
        "score": measures["curve"][:, -1],
        "heldout": measures["heldout_curve"][:, -1],
        "picks": run.file_rows[measures["picks"]],
        "curve_labels": np.tile(cell.measure.sizes, (count, 1)),
    }
    keys = {name: pa.repeat(value, count) for name, value in cell.key.items()}
    keys["training_seed"] = pa.repeat(
        pa.scalar(cell.stage.source.training_seed, pa.uint64()), count
    )
    arrays = {name: _column(values) for name, values in columns.items()}
    return pa.table(keys | arrays, schema=SCHEMA)


def _column(values: NDArray[Any]) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values)
    starts = np.arange(len(values) + 1) * values.shape[1]
    return pa.ListArray.from_arrays(starts, values.ravel())
