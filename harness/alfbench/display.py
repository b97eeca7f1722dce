"""Plans, catalogues and results in the terminal."""

from itertools import groupby
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from alfbench_reports.escaping import printable
from alfbench_reports.manifest import missing_shards
from alfbench_reports.terminal import terminal_report, terminal_table

if TYPE_CHECKING:  # `report` and `gate` must not import torch
    from alfbench.cells import Plan
    from alfbench.results import Results
    from alfbench_reports.gate.verdict import Verdict
    from alfbench_reports.rebuilding import Report


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a log has no edge to wrap at
    return console


def _table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


def show_plan(plan: "Plan") -> None:
    console, suite = _console(), plan.suite
    console.print(f"{suite.name}: {len(plan.cells)} cells of {suite.episodes:,} episodes")
    table = _table("dataset", "learner", "shots", "stratification", "episode", "features")
    for setting, cells in groupby(plan.cells, lambda cell: cell.setting):
        stage = next(cells).stage
        shape = stage.shape
        sizes = f"pool {shape.pool}, queries {shape.queries}, heldout {shape.heldout}"
        table.add_row(*map(str, setting), f"{shape.ways} × ({sizes})", stage.source.origin)
    console.print(table)
    console.print(f"selectors: {', '.join(dict.fromkeys(c.method.label for c in plan.cells))}")
    if scorers := dict.fromkeys(probe.method.label for probe in plan.probes):
        console.print(f"Spearman against the oracle: {', '.join(scorers)}")
    for training in plan.trainings:
        console.print(f"will train {training}", soft_wrap=True)
    for skipped in plan.not_applicable:
        console.print(f"not applicable: {skipped.what}: {skipped.reason}")


def show_results(results: "Results | Report") -> None:
    console, manifest = _console(), results.analysis.manifest
    for part in terminal_report(results.analysis, console.width):
        console.print(part)
    for dataset, repeats, examples in dict.fromkeys(
        (bank["dataset"], bank["repeats"], bank["examples"]) for bank in manifest["banks"]
    ):
        if repeats > examples / 100:
            repeated = f"{repeats:,} of {examples:,} examples repeat another"
            console.print(f"{dataset}: {repeated}, so copies of queries can be picked")
    for skipped in manifest["not_applicable"]:
        console.print(f"not applicable: {skipped['what']}: {skipped['reason']}")
    for missing in missing_shards(manifest):
        console.print(f"incomplete: {missing}")
    console.print(f"Results are in {results.folder}", soft_wrap=True)


def show_verdict(verdict: "Verdict") -> None:
    console = _console()
    if table := verdict.table(only_changes=True):
        console.print(terminal_table(table, console.width))
    for sentence in verdict.sentences:
        console.print(printable(sentence))


def show_catalogue(catalogue: pd.DataFrame) -> None:
    console = _console()
    for kind, rows in catalogue.groupby("kind", sort=False):
        table = _table(f"{kind}s", "")
        for row in rows.itertuples():
            table.add_row(row.name, row.summary + (row.parameters and f" [{row.parameters}]"))
        console.print(table)
