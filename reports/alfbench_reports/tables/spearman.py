"""The Spearman analyses as tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from alfbench_reports.analysis import Analysis
from alfbench_reports.captions import caption, covers
from alfbench_reports.manifest import Subject
from alfbench_reports.tables.model import Entry, Table, with_interval

_QUALITIES = {
    "pick_distance": "distance to nearest pick",
    "pick_agreement": "label agreement with it",
}


def candidate_tables(analysis: Analysis) -> Iterator[Table]:
    for subject, rows in analysis.by_subject(analysis.correlations("candidates")):
        section = [(r.selector, [rho(r, 3), Entry(f"{r.undefined}")]) for r in rows.itertuples()]
        words = caption(
            [subject],
            f"{subject}: scores against the oracle",
            f"From a random {rows['shots'].iloc[0]}-shot start: Spearman's rho, over the pool,"
            f" between a selector's score and {_merit(subject)} with that example added. Mean over"
            " episodes; one in which either is constant is left out.",
            covers(analysis.cells(subject)),
        )
        yield Table(words, "selector", [("", "rho"), ("", "episodes left out")], [section])


def quality_tables(analysis: Analysis) -> Iterator[Table]:
    for subject, rows in analysis.by_subject(analysis.correlations("quality")):
        section = [
            (_setting(setting.iloc[0]), [rho(row) for row in setting.itertuples()])
            for _, setting in rows.groupby(["shots", "stratification"], sort=False)
        ]
        words = caption(
            [subject],
            f"{subject}: selection quality against {subject.metric.quantity}",
            f"Spearman's rho, across selectors, between {_merit(subject)} and how well the picks"
            " represent the pool, with a bootstrap.",
            covers(analysis.cells(subject)),
        )
        columns = [("", _QUALITIES[measure]) for measure in rows["against"].unique()]
        yield Table(words, "setting", columns, [section])


def ranking_tables(analysis: Analysis) -> Iterator[Table]:
    for subject, rows in analysis.by_subject(analysis.correlations("rankings")):
        section = [(_setting(row), [Entry(row.against), rho(row)]) for row in rows.itertuples()]
        shown = [subject, *_others(subject, rows)]
        words = caption(
            shown,
            f"{subject}: agreement of rankings",
            "Spearman's rho between the selectors' order in two settings, with a bootstrap.",
            covers(pd.concat(map(analysis.cells, shown))),
        )
        yield Table(words, "setting", [("", "against"), ("", "rho")], [section])


def _others(subject: Subject, rows: pd.DataFrame) -> Iterator[Subject]:
    for against in rows["against"].unique():
        axis, _, name = against.partition(" ")
        if axis in ("dataset", "learner"):
            yield replace(subject, **{axis: name})


def _merit(subject: Subject) -> str:
    return "the accuracy" if subject.metric.sign > 0 else "how low the error is"


def _setting(row: Any) -> str:
    return f"{row.shots}-shot, {row.stratification}"


def rho(row: Any, digits: int = 2) -> Entry:
    return with_interval(row.rho, row.low, row.high, digits)
