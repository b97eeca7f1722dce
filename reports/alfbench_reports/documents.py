"""The report as HTML, Markdown and LaTeX, with its figures."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, TypeVar

from alfbench_reports.analysis import Analysis
from alfbench_reports.contents import chapters
from alfbench_reports.figures.canvas import Figure
from alfbench_reports.figures.curves import lay_out
from alfbench_reports.manifest import missing_shards, problems, runs
from alfbench_reports.rendering import render
from alfbench_reports.tables.model import Table
from alfbench_reports.tables.standings import answer, board_name, leaderboard, overall

Shown = TypeVar("Shown", bound=Table | Figure)


def documents(analysis: Analysis, exhibit: dict[str, Any] | None) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content."""
    manifest, parts = analysis.manifest, list(chapters(analysis, exhibit))
    boards = [(board, leaderboard(board, manifest)) for board in analysis.boards]
    tables = [table for board, table in boards if not board.scope.within]
    tables += [table for part in parts for table in part.tables + part.details]
    named_tables = _named("table", tables)
    named_figures = _named("figure", [figure for part in parts for figure in part.figures])
    content = {
        "manifest": manifest,
        "runs": runs(manifest),
        "failed": problems(manifest),
        "missing": missing_shards(manifest),
        "answers": [answer(board, manifest) for board in overall(analysis)],
        "boards": [(board_name(board), table) for board, table in boards],
        "chapters": parts,
        "tables": named_tables,
        "figures": named_figures,
        "curves": list(lay_out(analysis)),
    }
    for name in ("report.html", "tables.md", "tables.tex"):
        yield name, render(name, **content)
    yield "latex/all.tex", render("all.tex", **content)
    for name, table in named_tables.items():
        yield f"latex/{name}.tex", render("table.tex", table=table, label=name)
    for name, figure in named_figures.items():
        yield f"latex/{name}.pdf", figure.pdf


def _named(kind: str, items: list[Shown]) -> dict[str, Shown]:
    """By names that are safe for any file system, and for TeX."""
    named: dict[str, Shown] = {}
    for item in items:
        stem = "-".join([kind, *re.findall(r"[a-z0-9]+", item.caption.title.lower())])[:100]
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in named)
        named[name] = item
    return named
