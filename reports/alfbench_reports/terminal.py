"""Tables for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from alfbench_reports.analysis import Analysis, Manifest
from alfbench_reports.grid_tables import grids
from alfbench_reports.spearman_tables import candidate_tables
from alfbench_reports.tables import Table

_NARROWEST = 50  # below this, a table's title and note wrap too often to be read


def terminal_tables(analysis: Analysis, manifest: Manifest, width: int) -> Iterator[RichTable]:
    """The accuracy tables, with headroom and Spearman where the suite asks for them."""
    for grid in grids(analysis, manifest):
        for table in filter(None, [grid.accuracy(), grid.headroom()]):
            yield _draw(table, width)
    for table in candidate_tables(analysis.spearman):
        yield _draw(table, width)


def _draw(table: Table, width: int) -> RichTable:
    drawn = RichTable(
        title=Text(table.title, "bold"),
        caption=Text(f"{table.note}\n", "dim"),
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
            drawn.add_row(Text(name), *cells)
        drawn.add_section()
    return drawn
