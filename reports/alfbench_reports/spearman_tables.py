"""The Spearman analyses as tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from alfbench_reports.tables import Entry, Table, with_interval

_BOOTSTRAP = "with a 95% CI from resampling episodes."


def candidate_tables(spearman: pd.DataFrame) -> Iterator[Table]:
    for name, rows in _by_learner(spearman, "candidates"):
        section = [(row.selector, [_rho(row, 3), Entry(f"{row.undefined}")]) for row in rows]
        note = (
            f"From {rows[0].shots} random labels per class: Spearman's rho, over the pool, between"
            " a selector's score and the accuracy with that example added. Mean over episodes, with"
            " a 95% CI (Student's t). An episode in which either is constant is left out."
        )
        columns = [("", "rho"), ("", "episodes left out")]
        yield Table(f"{name}: scores against the oracle", note, "selector", columns, [section])


def quality_tables(spearman: pd.DataFrame) -> Iterator[Table]:
    for name, rows in _by_learner(spearman, "quality"):
        pairs = zip(rows[::2], rows[1::2], strict=True)
        section = [(_setting(first), [_rho(first), _rho(second)]) for first, second in pairs]
        note = (
            "Spearman's rho, across selectors, between mean accuracy and how well the picks"
            f" represent the pool, {_BOOTSTRAP}"
        )
        columns = [("", "distance to nearest pick"), ("", "label agreement with it")]
        yield Table(
            f"{name}: selection quality against accuracy", note, "setting", columns, [section]
        )


def ranking_tables(spearman: pd.DataFrame) -> Iterator[Table]:
    for name, rows in _by_learner(spearman, "rankings"):
        section = [(_setting(row), [Entry(row.against), _rho(row)]) for row in rows]
        note = (
            f"Spearman's rho between the selectors' mean accuracies in two settings, {_BOOTSTRAP}"
        )
        columns = [("", "against"), ("", "rho")]
        yield Table(f"{name}: agreement of rankings", note, "setting", columns, [section])


def _by_learner(spearman: pd.DataFrame, analysis: str) -> Iterator[tuple[str, list[Any]]]:
    chosen = spearman[spearman["analysis"] == analysis]
    for (dataset, learner), rows in chosen.groupby(["dataset", "learner"], sort=False):
        yield f"{dataset}, {learner}", list(rows.itertuples())


def _setting(row: Any) -> str:
    return f"{row.shots}-shot, {row.stratification}"


def _rho(row: Any, digits: int = 2) -> Entry:
    return with_interval(row.rho, row.low, row.high, digits)
