"""What a report holds, in the order of its chapters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from alfbench_reports.analysis import Analysis
from alfbench_reports.figures.canvas import Figure
from alfbench_reports.figures.curves import learning_curves
from alfbench_reports.figures.gains import forests, headrooms
from alfbench_reports.figures.heat_maps import heat_maps
from alfbench_reports.figures.pool import pools
from alfbench_reports.figures.sweeps import sweeps
from alfbench_reports.figures.timing import timings
from alfbench_reports.tables.grids import grids
from alfbench_reports.tables.model import Table
from alfbench_reports.tables.published import published_tables
from alfbench_reports.tables.spearman import candidate_tables, quality_tables, ranking_tables


@dataclass(frozen=True)
class Chapter:
    heading: str
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    details: list[Table] = field(default_factory=list)  # folded away on the page


def chapters(analysis: Analysis, exhibit: dict[str, Any] | None) -> Iterator[Chapter]:
    """Those that have something in them."""
    each = list(grids(analysis))
    for chapter in (
        Chapter("Scores", [], [g.scores() for g in each], _present(g.coverage() for g in each)),
        Chapter("Published", [], [*published_tables(analysis)]),
        Chapter("Gains", [*forests(analysis)], [], _present(g.gain() for g in each)),
        Chapter("Headroom", [*headrooms(analysis)], _present(g.headroom() for g in each)),
        Chapter("Learning curves", [*learning_curves(analysis)]),
        Chapter("Sweeps", [*sweeps(analysis)]),
        Chapter(
            "Spearman",
            [*heat_maps(analysis)],
            [*candidate_tables(analysis)],
            [*quality_tables(analysis), *ranking_tables(analysis)],
        ),
        Chapter("Time", [*timings(analysis)]),
        Chapter("Picks", [*pools(exhibit, analysis.manifest)]),
    ):
        if chapter.figures or chapter.tables or chapter.details:
            yield chapter


def _present(tables: Iterable[Table | None]) -> list[Table]:
    return [table for table in tables if table]
