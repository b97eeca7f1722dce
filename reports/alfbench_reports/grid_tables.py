"""The papers' tables: selectors by shots and stratification."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from alfbench_reports.analysis import Analysis, Manifest
from alfbench_reports.tables import Entry, Section, Table, plus_minus, with_interval


@dataclass(frozen=True)
class Grid:
    """The cells of one data set and learner."""

    cells: pd.DataFrame
    manifest: Manifest

    def accuracy(self) -> Table:
        selectors = self.cells[self.cells["role"] == "selector"]
        best = selectors.groupby(["shots", "stratification"])["mean"].max()

        def entry(cell: Any) -> Entry:
            is_best = cell.role == "selector" and cell.mean == best[cell.shots, cell.stratification]
            return plus_minus(cell.mean, cell.ci95, best=is_best)

        fitted = self.cells[self.cells["role"] == "query-fitted"]
        scored = fitted[fitted["heldout"].notna()]
        sections = self._sections(self.cells, entry)
        sections += self._sections(
            scored, lambda c: plus_minus(c.heldout, c.heldout_ci95), ", held out"
        )
        notes = [
            f"Mean ± 95% CI (Student's t) over {self.cells['episodes'].max():,} episodes;"
            " it does not cover training seeds. The best selector is in bold."
        ]
        if len(selectors) < len(self.cells):
            notes.append("Oracles and all-labels use hidden labels.")
        if len(scored):
            notes.append("An oracle that is fitted to the queries is also scored on held-out ones.")
        elif fitted["mean"].notna().any():
            notes.append("No examples were left to hold out from the oracles: set heldout.")
        return self._table("accuracy (%)", notes, sections)

    def gain(self) -> Table | None:
        if self.cells["gain"].isna().all() or self.cells["selector"].nunique() == 1:
            return None
        others = self.cells[self.cells["selector"] != "random"]
        sections = self._sections(others, lambda c: plus_minus(c.gain, c.gain_ci95, signed=True))
        notes = ["Mean difference on the same episodes ± 95% CI (Student's t)."]
        if (others["role"] == "query-fitted").any():
            notes.append("Gains of oracles that are fitted to the queries are on those queries.")
        return self._table("gain over random (points)", notes, sections)

    def headroom(self) -> Table | None:
        others = self.cells[
            (self.cells["role"] == "selector") & (self.cells["selector"] != "random")
        ]
        if others["headroom"].isna().all():
            return None
        sections = self._sections(
            others, lambda c: with_interval(c.headroom, c.headroom_low, c.headroom_high, 0)
        )
        note = "Share of the gap from random to oracle-pool, with a paired bootstrap 95% CI."
        return self._table("headroom taken (%)", [note], sections)

    def coverage(self) -> Table:
        sections = self._sections(self.cells, lambda cell: Entry(f"{cell.classes_covered:.2f}"))
        note = "Mean number of classes with a label. The queries of any other count as errors."
        return self._table("classes covered", [note], sections)

    @property
    def _columns(self) -> list[tuple[int, str]]:
        suite, present = (
            self.manifest["suite"],
            self.cells[["shots", "stratification"]].values.tolist(),
        )
        grid = [(shots, name) for shots in suite["shots"] for name in suite["stratification"]]
        return [column for column in grid if list(column) in present]

    def _sections(
        self, cells: pd.DataFrame, entry: Callable[[Any], Entry], suffix: str = ""
    ) -> list[Section]:
        """Selectors, and then the bounds, which are not to be ranked among them."""
        entries = {
            (cell.selector, cell.shots, cell.stratification): (
                entry(cell) if cell.episodes else Entry("failed")
            )
            for cell in cells.itertuples()
        }
        columns, present = self._columns, set(cells["selector"])
        selectors: Section = []
        bounds: Section = []
        for name, method in self.manifest["selectors"].items():
            if name in present:
                row = [entries.get((name, *column), Entry("n/a")) for column in columns]
                (selectors if method["role"] == "selector" else bounds).append((name + suffix, row))
        return [section for section in (selectors, bounds) if section]

    def _table(self, what: str, notes: list[str], sections: list[Section]) -> Table:
        first = self.cells.iloc[0]
        columns = [(f"{shots}-shot", stratification) for shots, stratification in self._columns]
        if (self.cells["stratification"] == "full").any():
            notes = [
                *notes,
                "Under full, picks are made within each true class: it is not deployable.",
            ]
        title = f"{first['dataset']}, {first['learner']}: {what}"
        return Table(title, " ".join(notes), "selector", columns, sections)


def grids(analysis: Analysis, manifest: Manifest) -> Iterator[Grid]:
    for _, cells in analysis.summary.groupby(["dataset", "learner"], sort=False):
        yield Grid(cells, manifest)
