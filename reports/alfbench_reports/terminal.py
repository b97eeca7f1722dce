"""Tables for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from alfbench_reports.analysis import Analysis
from alfbench_reports.escaping import printable
from alfbench_reports.tables.grids import grids
from alfbench_reports.tables.model import Table
from alfbench_reports.tables.published import published_tables
from alfbench_reports.tables.spearman import candidate_tables
from alfbench_reports.tables.standings import answer, overall

_NARROWEST = 50  # below this, a table's title and note wrap too often to be read


def terminal_report(analysis: Analysis, width: int) -> Iterator[RichTable | Text]:
    """The scores, with headroom, Spearman and published figures where the suite asks for them."""
    tables = [table for grid in grids(analysis) for table in (grid.scores(), grid.headroom())]
    for table in filter(None, [*tables, *candidate_tables(analysis), *published_tables(analysis)]):
        yield terminal_table(table, width)
    for board in overall(analysis):
        if len(board.ranked) > 1:
            found = answer(board, analysis.manifest)
            yield Text(printable(found.lead), "bold")
            yield Text(printable(found.evidence))
            yield Text(printable(f"{found.caption.title}. {found.caption.note}") + "\n", "dim")


def terminal_table(table: Table, width: int) -> RichTable:
    drawn = RichTable(
        title=Text(printable(table.caption.title), "bold"),
        caption=Text(f"{printable(table.caption.note)}\n", "dim"),
        title_justify="left",
        caption_justify="left",
        box=box.HORIZONTALS,
        padding=(0, 1 if width >= 100 else 0),
        pad_edge=False,
        min_width=min(width, _NARROWEST),
    )
    drawn.add_column(Text(table.corner), overflow="fold")
    for column in table.columns:
        drawn.add_column(Text("\n".join(column).strip()), justify="right", overflow="fold")
    for section in table.sections:
        for name, entries in section:
            cells = [
                Text.assemble(
                    (entry.value, "bold" if entry.best else ""),
                    (f" {entry.detail}".rstrip(), "dim"),
                )
                for entry in entries
            ]
            drawn.add_row(Text(printable(name)), *cells)
        drawn.add_section()
    return drawn
