"""Cuts a table into pieces that fit a printed page."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

from alfbench_reports.tables.model import Section, Table

# In points, for 8-point type on a page of LaTeX's article class.
_LINE, _PADDING = 345, 6
_NARROW, _USUAL, _WIDE = 2.5, 4.4, 6.8
_LINES, _NAME = 42, 28  # rows on a page, and characters of a name on a row


def name_lines(name: str) -> list[str]:
    return textwrap.wrap(name, _NAME) or [""]


def pages(table: Table) -> Iterator[Table]:
    title = table.caption.title
    for columns in _column_runs(table):
        for sections in _row_runs(table):
            cut = [[(name, row[columns]) for name, row in section] for section in sections]
            words = replace(table.caption, title=title)
            yield replace(table, caption=words, columns=table.columns[columns], sections=cut)
            title = f"{table.caption.title}, continued"


def _column_runs(table: Table) -> Iterator[slice]:
    rows = [row for section in table.sections for row in section]
    names = _PADDING + max((_width(s) for name, _ in rows for s in name_lines(name)), default=0)
    start, used = 0, names
    for index, (_, heading) in enumerate(table.columns):
        entries = (1.1 * _width(row[index].value) + _width(row[index].detail) for _, row in rows)
        width = _PADDING + max(_width(heading), max(entries, default=0))
        if used + width > _LINE and index > start:
            yield slice(start, index)
            start, used = index, names
        used += width
    yield slice(start, None)


def _width(text: str) -> float:
    return sum(
        _NARROW if c in ".,:[]ijl" else _WIDE if c in "±+=-%&<>@#mw" or c.isupper() else _USUAL
        for c in text
    )


def _row_runs(table: Table) -> Iterator[list[Section]]:
    page: list[Section] = []
    used = 0.0
    for section in table.sections:
        page.append([])
        used += 0.6  # its rule
        for row in section:
            if used + len(name_lines(row[0])) > _LINES and any(page):
                yield [part for part in page if part]
                page, used = [[]], 0
            page[-1].append(row)
            used += len(name_lines(row[0]))
    yield page
