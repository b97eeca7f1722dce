"""Writes the CSV files, `report.html` and `tables.tex`."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from alfbench_reports.analysis import Analysis, Manifest
from alfbench_reports.curves import as_svg, learning_curves
from alfbench_reports.escaping import latex, latex_number, spreadsheet
from alfbench_reports.grid_tables import grids
from alfbench_reports.spearman_tables import candidate_tables, quality_tables, ranking_tables

REPORT_FILES = ("summary.csv", "curves.csv", "spearman.csv", "report.html", "tables.tex")

_HTML = Environment(
    loader=PackageLoader("alfbench_reports"),
    undefined=StrictUndefined,
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_HTML.filters.update(svg=as_svg, latex=latex, latex_number=latex_number)
_LATEX = _HTML.overlay(
    autoescape=False,
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    comment_start_string="<#",
    comment_end_string="#>",
)


def write_report(analysis: Analysis, manifest: Manifest, folder: Path) -> None:
    """A CSV file that would have no rows is not written."""
    for name, frame in vars(analysis).items():
        if len(frame):
            text = {
                key: frame[key].map(spreadsheet) for key in frame.select_dtypes(exclude="number")
            }
            frame.assign(**text).to_csv(folder / f"{name}.csv", index=False)
    content = {
        "manifest": manifest,
        "results": [
            table
            for grid in grids(analysis, manifest)
            for table in (grid.accuracy(), grid.gain(), grid.headroom(), grid.coverage())
            if table
        ],
        "figures": list(learning_curves(analysis.curves, manifest)),
        "correlations": [
            table
            for tables in (candidate_tables, quality_tables, ranking_tables)
            for table in tables(analysis.spearman)
        ],
    }
    for environment, name in ((_HTML, "report.html"), (_LATEX, "tables.tex")):
        (folder / name).write_text(environment.get_template(name).render(content), "utf-8")
