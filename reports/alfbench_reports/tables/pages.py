"""Cuts a table into pieces that fit a printed page."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

from alfbench_reports.tables.model import Entry, Section, Table

# In points, for 8-point type on a page of LaTeX's article class.
_LINE, _PADDING = 340, 5
_WIDTHS = {
    character: width
    for characters, width in (
        (".,:[]ijl", 2.4),
        ("- ()frst", 3.3),
        ("bdhnpu", 4.7),
        ("±+=%&<>mw", 6.8),
    )
    for character in characters
}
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
    """A group of columns stays together if it fits on a page."""
    rows = [row for section in table.sections for row in section]
    room = _LINE - max((_width(line) for name, _ in rows for line in name_lines(name)), default=0)
    widths = [
        _PADDING + max([_width(heading), *(_entry_width(row[index]) for _, row in rows)])
        for index, (_, heading) in enumerate(table.columns)
    ]
    start = group_start = 0
    for index, (group, _) in enumerate(table.columns):
        if group != table.columns[group_start][0]:
            group_start = index
        while sum(widths[start : index + 1]) > room and index > start:
            cut = group_start if group_start > start else index
            yield slice(start, cut)
            start = cut
    yield slice(start, None)


def _entry_width(entry: Entry) -> float:
    value, detail = (text.replace("-", "+") for text in (entry.value, entry.detail))  # a true minus
    return 1.15 * _width(value) + _width(detail)  # bold is wider


def _width(text: str) -> float:
    return sum(_WIDTHS.get(character, 6.8 if character.isupper() else 4.3) for character in text)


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
