"""From episodes to the data frames that every table and figure is drawn from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from alfbench_reports.boards import Board, Boards
from alfbench_reports.correlations import (
    FEWEST_SELECTORS,
    Ranked,
    against_oracle,
    quality_against_score,
    ranking_agreement,
)
from alfbench_reports.folder import StoredRun
from alfbench_reports.manifest import KEY, Manifest, Subject
from alfbench_reports.paired import Paired, Row
from alfbench_reports.settings import SettingEpisodes

_SUMMARY = [
    *KEY,
    *("episodes", "mean", "ci95", "gain", "gain_ci95", "classes_covered"),
    *("heldout", "heldout_ci95", "headroom", "headroom_low", "headroom_high"),
    *("pick_distance", "pick_agreement", "fallbacks", "role", "error"),
    *("rank", "metric", "training_seeds", "marks", "diagnostic", "diagnostic_name"),
]
_CURVES = [*KEY, "labels", "mean", "ci95", "heldout", "heldout_ci95"]
_SPEARMAN = ["analysis", *KEY, "against", "rho", "low", "high", "count", "undefined"]


@dataclass(frozen=True)
class Analysis:
    manifest: Manifest
    summary: pd.DataFrame
    curves: pd.DataFrame
    spearman: pd.DataFrame
    boards: list[Board]

    def by_subject(self, rows: pd.DataFrame) -> Iterator[tuple[Subject, pd.DataFrame]]:
        for (dataset, learner), part in rows.groupby(["dataset", "learner"], sort=False):
            yield Subject(self.manifest, dataset, learner), part

    def cells(self, subject: Subject) -> pd.DataFrame:
        rows = self.summary
        return rows[(rows["dataset"] == subject.dataset) & (rows["learner"] == subject.learner)]

    def correlations(self, analysis: str) -> pd.DataFrame:
        return self.spearman[self.spearman["analysis"] == analysis]


def analyse_run(run: StoredRun) -> Analysis:
    earlier = run.summarised_probes.to_dict("records")
    return analyse(run.frames(run.episodes), run.frames(run.probes), run.manifest, earlier)


def analyse(
    settings: Iterable[pd.DataFrame],
    probes: Iterable[pd.DataFrame],
    manifest: Manifest,
    summarised_probes: Iterable[Row] = (),
) -> Analysis:
    """`settings` gives each setting's episodes; `probes`, a setting's `rho` per episode."""
    cells, curves, ranked, boards = [], [], [], Boards()
    for episodes in settings:
        setting = SettingEpisodes(episodes, manifest)
        if setting.cells:
            own = [_described(cell, setting.subject) for cell in setting.summary()]
            boards.add(setting, pd.DataFrame(own, columns=_SUMMARY))
            cells += own
            curves += setting.curves()
        if len(setting.selectors) >= FEWEST_SELECTORS:
            ranked.append(Ranked(setting.key, setting.selectors, setting.means))
    failures = {_key(cell): cell for cell in manifest["failed"] if not cell["analysis"]}
    nothing = {"episodes": 0, "fallbacks": 0, "training_seeds": 0}
    for key, cell in failures.items():
        cells.append(_described(cell | nothing, Subject(manifest, *key[:2])))
    summary = pd.DataFrame(cells, columns=_SUMMARY).astype({"rank": "Int64"})

    candidates = {_key(row): row for row in summarised_probes}
    for probe in probes:
        candidates |= {
            _key(row): row for row in against_oracle(Paired(probe, manifest["selectors"]))
        }
    correlations = [
        *candidates.values(),
        *ranking_agreement(ranked),
        *(row for setting in ranked for row in quality_against_score(setting)),
    ]
    return Analysis(
        manifest,
        summary,
        pd.DataFrame(curves, columns=_CURVES),
        pd.DataFrame(correlations, columns=_SPEARMAN).astype({"undefined": "Int64"}),
        boards.finish(summary),
    )


def _key(row: Row) -> tuple[Any, ...]:
    return tuple(row[name] for name in KEY)


def _described(cell: Row, subject: Subject) -> Row:
    method = subject.manifest["selectors"][cell["selector"]]
    return cell | {
        "role": method["role"],
        "metric": subject.metric_name,
        "marks": "; ".join(dict(subject.marks)),
        "diagnostic_name": method.get("diagnostic"),
    }
