"""Stored picks, put back through the engine. No other part of this package handles a batch."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from alfbench.cells import Cell, Stage
from alfbench.episodes import Rows
from alfbench.files import home
from alfbench.scheduler import StageRun
from alfbench.store import Store


class Replay:
    """The episodes of one stage, on the CPU."""

    def __init__(self, stage: Stage, seed: int, episodes: int) -> None:
        self._numbers, cpu = range(episodes), torch.device("cpu")
        self._run = StageRun(stage, Store(home() / "store"), seed, episodes, cpu, False)

    @property
    def features(self) -> str:
        """A hash of the bank."""
        return self._run.bank.digest

    def positions(self, rows: Rows) -> Rows:
        """From rows of the bank's file, as results give picks, to positions in each pool."""
        pools = np.concatenate([batch.episodes.pool for batch in self._run.batches(self._numbers)])
        return (self._run.bank.file_rows[pools][:, None] == rows[..., None]).argmax(2)

    def scores(self, cell: Cell, entries: Sequence[Rows]) -> NDArray[np.float64]:
        """As `[entry, episode]`, after a first row for the cell's own selector."""
        parts = []
        for batch in self._run.batches(self._numbers):
            supports = (torch.as_tensor(picks[batch.numbers]) for picks in entries)
            scores = [batch.score(support, batch.queries).numpy() for support in supports]
            parts.append(np.array([cell.measure(batch, cell.method)["curve"][:, -1], *scores]))
        return np.hstack(parts)
