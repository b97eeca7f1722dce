"""Leaderboards: each selector's mean over several settings, still paired episode by episode."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from alfbench_reports.manifest import ASSISTED, BASELINE, METRICS, SETTING, Metric
from alfbench_reports.paired import Row
from alfbench_reports.ranking import rank
from alfbench_reports.settings import SettingEpisodes, interval
from alfbench_reports.statistics import Array

_STANDINGS = ["role", "rank", "mean", "ci95", "gain", "gain_ci95", "behind", "behind_ci95"]


class Scope(NamedTuple):
    """Settings with one metric that all use hidden labels, or none of which do."""

    assisted: bool
    metric: str
    within: tuple[str | int, ...]  # a start of the setting's key: none of it, two parts or all


@dataclass(frozen=True)
class Board:
    scope: Scope
    cells: pd.DataFrame  # the rows of the summary that it covers
    standings: pd.DataFrame  # by selector, best first. One that lacks a setting has no figures
    episodes: int
    seeds: int

    @property
    def metric(self) -> Metric:
        return METRICS[self.scope.metric]

    @property
    def settings(self) -> int:
        return len(_settings(self.cells))

    @property
    def ranked(self) -> pd.DataFrame:
        return self.standings[self.standings["rank"].notna()]


class _Tally:
    """Sums over settings, on the episodes and training seeds that they all have."""

    def __init__(self, setting: SettingEpisodes) -> None:
        self.numbers, self.seeds = setting.numbers, setting.seeds
        self.sums: dict[str, Array] = {}
        self.seconds: dict[str, float] = {}
        self.settings = Counter[str]()

    def add(self, setting: SettingEpisodes) -> None:
        self.numbers, ours, theirs = np.intersect1d(
            self.numbers, setting.numbers, return_indices=True
        )
        self.seeds = min({self.seeds, setting.seeds} - {1}, default=1)  # a lone seed broadcasts
        self.sums = {name: total[: self.seeds, ours] for name, total in self.sums.items()}
        for name, scores in setting.scores.items():
            self.sums[name] = self.sums.get(name, 0) + scores[: self.seeds, theirs]
            self.seconds[name] = self.seconds.get(name, 0) + setting.mean(name, "seconds")
        self.settings.update(setting.finite)

    def board(self, scope: Scope, cells: pd.DataFrame) -> Board:
        roles = dict(zip(cells["selector"], cells["role"], strict=True))
        settings, sign = len(_settings(cells)), METRICS[scope.metric].sign
        complete = [name for name in roles if self.settings[name] == settings]
        scores = {name: self.sums[name] / settings for name in complete}
        ranks = rank({n: scores[n] for n in complete if roles[n] == "selector"}, sign < 0)["rank"]
        rows: dict[str, Row] = {name: {"role": roles[name]} for name in (*ranks.index, *roles)}
        for name, own in scores.items():
            row = rows[name]
            row |= interval(own) | {"rank": ranks.get(name, np.nan)}
            row["seconds"] = self.seconds[name] / settings
            if BASELINE in scores:
                row |= interval(sign * (own - scores[BASELINE]), "gain", "gain_ci95")
            if name in ranks:
                row |= interval(sign * (scores[ranks.index[0]] - own), "behind", "behind_ci95")
        standings = pd.DataFrame(list(rows.values()), list(rows), [*_STANDINGS, "seconds"])
        return Board(scope, cells, standings, len(self.numbers), self.seeds)


class Boards:
    """Takes settings one by one, and keeps only their sums."""

    def __init__(self) -> None:
        self._tallies: dict[Scope, _Tally] = {}
        self._boards: dict[Scope, Board] = {}

    def add(self, setting: SettingEpisodes, cells: pd.DataFrame) -> None:
        """`cells` is the setting's summary."""
        kind = setting.key["stratification"] == ASSISTED, setting.subject.metric_name
        key = tuple(setting.key.values())
        for within in ((), key[:2], key):
            self._tallies.setdefault(Scope(*kind, within), _Tally(setting)).add(setting)
        alone = Scope(*kind, key)
        self._boards[alone] = self._tallies.pop(alone).board(alone, cells)

    def finish(self, summary: pd.DataFrame) -> list[Board]:
        """Deployable before assisted, and wide before narrow. None repeats a wider one."""
        for scope, tally in self._tallies.items():
            chosen = (summary["stratification"] == ASSISTED) == scope.assisted
            chosen &= summary["metric"] == scope.metric
            for name, value in zip(SETTING, scope.within, strict=False):
                chosen &= summary[name] == value
            self._boards[scope] = tally.board(scope, summary[chosen])
        distinct: dict[frozenset[tuple[str | int, ...]], Board] = {}
        for scope in sorted(self._boards, key=lambda scope: (scope.assisted, len(scope.within))):
            board = self._boards[scope]
            distinct.setdefault(_settings(board.cells), board)
        return list(distinct.values())


def _settings(cells: pd.DataFrame) -> frozenset[tuple[str | int, ...]]:
    return frozenset(cells[SETTING].itertuples(index=False, name=None))
