"""The papers' tables: selectors by shots and stratification."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from alfbench_reports.analysis import Analysis
from alfbench_reports.captions import assisted, caption, covers
from alfbench_reports.manifest import ACCURACY, BASELINE, Subject
from alfbench_reports.tables.model import ABSENT, Entry, Section, Table, plus_minus, with_interval

_BOLD = "Bold: no selector beats it in Holm-corrected paired tests."


@dataclass(frozen=True)
class Grid:
    """The cells of one data set and learner."""

    subject: Subject
    cells: pd.DataFrame

    def scores(self) -> Table:
        digits = self.subject.metric.digits
        fitted = self.cells[self.cells["role"] == "query-fitted"]
        scored = fitted[fitted["heldout"].notna()]
        sections = self.sections(
            self.cells, lambda c: plus_minus(c.mean, c.ci95, digits, best=_is_first(c))
        )
        sections += self.sections(
            scored, lambda c: plus_minus(c.heldout, c.heldout_ci95, digits), ", held out"
        )
        notes = [
            "Means." if self.subject.metric.sign > 0 else "Means; lower is better.",
            covers(self.cells),
            _BOLD,
        ]
        if (self.cells["role"] != "selector").any():
            notes.append("Oracles and all-labels use hidden labels.")
        if len(scored):
            notes.append("An oracle that is fitted to the queries is also scored on held-out ones.")
        elif fitted["mean"].notna().any():
            notes.append("No examples were left to hold out from the oracles: set heldout.")
        return self.table(self.subject.metric.label, notes, sections)

    def gain(self) -> Table | None:
        if self.cells["gain"].isna().all() or self.cells["selector"].nunique() == 1:
            return None
        metric, others = self.subject.metric, self.cells[self.cells["selector"] != BASELINE]
        sections = self.sections(
            others, lambda c: plus_minus(c.gain, c.gain_ci95, metric.digits, True, _is_first(c))
        )
        notes = ["Mean difference on the same episodes.", covers(self.cells), _BOLD]
        if metric.sign < 0:
            notes.append("A positive gain is a smaller error.")
        if (others["role"] == "query-fitted").any():
            notes.append("Gains of oracles that are fitted to the queries are on those queries.")
        return self.table(f"gain over random ({metric.gain_unit})", notes, sections)

    def headroom(self) -> Table | None:
        others = self.cells[
            (self.cells["role"] == "selector") & (self.cells["selector"] != BASELINE)
        ]
        if others["headroom"].isna().all():
            return None
        sections = self.sections(
            others, lambda c: with_interval(c.headroom, c.headroom_low, c.headroom_high, 0)
        )
        note = "Share of the gap from random to oracle-pool, where that is clear; paired bootstrap."
        return self.table("headroom taken (%)", [note, covers(self.cells)], sections)

    def coverage(self) -> Table | None:
        if self.subject.metric != ACCURACY:
            return None
        sections = self.sections(self.cells, lambda cell: Entry(f"{cell.classes_covered:.2f}"))
        note = "Mean number of classes with a label. The queries of any other count as errors."
        return self.table("classes covered", [note], sections)

    @property
    def columns(self) -> list[tuple[int, str]]:
        return list(
            dict.fromkeys(zip(self.cells["shots"], self.cells["stratification"], strict=True))
        )

    def sections(
        self, cells: pd.DataFrame, entry: Callable[[Any], Entry], suffix: str = ""
    ) -> list[Section]:
        """Selectors, and then the bounds, which are not to be ranked among them."""
        entries = {
            (cell.selector, cell.shots, cell.stratification): (
                entry(cell) if cell.episodes else Entry("failed")
            )
            for cell in cells.itertuples()
        }
        columns, present = self.columns, set(cells["selector"])
        selectors: Section = []
        bounds: Section = []
        for name, method in self.subject.manifest["selectors"].items():
            if name in present:
                row = [entries.get((name, *column), ABSENT) for column in columns]
                (selectors if method["role"] == "selector" else bounds).append((name + suffix, row))
        return [section for section in (selectors, bounds) if section]

    def table(self, what: str, notes: list[str], sections: list[Section]) -> Table:
        columns = [(f"{shots}-shot", stratification) for shots, stratification in self.columns]
        words = caption([self.subject], f"{self.subject}: {what}", *notes, assisted(self.cells))
        return Table(words, "selector", columns, sections)


def _is_first(cell: Any) -> bool:
    return pd.notna(cell.rank) and cell.rank == 1


def grids(analysis: Analysis) -> Iterator[Grid]:
    for subject, cells in analysis.by_subject(analysis.summary):
        yield Grid(subject, cells)
