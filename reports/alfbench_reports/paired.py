"""One setting's rows as arrays: every selector on the same episodes and training seeds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from alfbench_reports.manifest import SETTING
from alfbench_reports.statistics import Array

Row = dict[str, Any]


class Paired:
    """Only a part of a sharded run has episodes that some cell lacks. Those are left out."""

    def __init__(self, rows: pd.DataFrame, order: Iterable[str] = ()) -> None:
        self.key: Row = rows[SETTING].iloc[0].to_dict()
        rows = rows.assign(training_seed=rows.get("training_seed", 0))
        self.seeds: int = rows["training_seed"].nunique(dropna=False)
        copies = rows.groupby("episode")["episode"].transform("size")
        rows = rows[copies == self.seeds * rows["selector"].nunique()]
        self.numbers = np.unique(rows["episode"])
        cells = dict(list(rows.sort_values(["training_seed", "episode"]).groupby("selector")))
        self.cells = {name: cells[name] for name in (*order, *cells) if name in cells}

    def column(self, selector: str, name: str) -> Array:
        """As `[seed, episode]`. It is NaN where the results lack that column."""
        cell, shape = self.cells[selector], (self.seeds, len(self.numbers))
        if name not in cell:
            return np.full(shape, np.nan)
        return cell[name].to_numpy(float, na_value=np.nan).reshape(shape)

    def mean(self, selector: str, name: str) -> float:
        """Over the episodes that have a value."""
        return float(pd.Series(self.column(selector, name).ravel()).mean())

    def rounds(self, selector: str, name: str) -> Array:
        """A column of lists, as `[seed, episode, round]`."""
        values = self.cells[selector][name].explode().to_numpy(float, na_value=np.nan)
        return values.reshape(self.seeds, len(self.numbers), -1)
