"""The papers' own figures beside ours. They are a comparison, not a target."""

import math
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from alfbench_reports.analysis import Analysis
from alfbench_reports.captions import caption, covers
from alfbench_reports.manifest import ACCURACY, Subject
from alfbench_reports.tables.grids import Grid, grids
from alfbench_reports.tables.model import ABSENT, Entry, Table, plus_minus
from alfbench_reports.tables.spearman import rho

_BAE_COLUMNS = [(shots, name) for shots in (1, 5) for name in ("full", "train", "none")]
_BUDGET = {
    "updates": "{:,} updates",
    "episodes": "{}-episode updates",
    "batch": "batches of {}",
    "ways": "{} ways",
    "shots": "{} shots",
    "optimiser": "{}",
    "learning_rate": "learning rate {:g}",
}
_PRETRAINED = "simple-cnaps"  # it is meant to be tested on other data than it was trained on


@cache
def paper(name: str) -> dict[str, Any]:
    source = files("alfbench_reports").joinpath("published", f"{name}.toml")
    return tomllib.loads(source.read_text("utf-8"))


def published_tables(analysis: Analysis) -> Iterator[Table]:
    for grid in grids(analysis):
        compare = _COMPARISONS.get(name := grid.subject.suite.get("published", ""))
        if compare and (figures := _figures(paper(name), grid.subject)):
            yield from compare(analysis, grid, figures, _notes(paper(name), figures, grid))


def _figures(source: dict[str, Any], subject: Subject) -> dict[str, Any] | None:
    dataset = subject.banks[0].get("dataset_name", subject.dataset)  # None, for a features file
    learner = subject.banks[0].get("learner_name", subject.learner)  # None, with another head
    trained_on = {(bank.get("training") or {}).get("dataset") or dataset for bank in subject.banks}
    transferred = trained_on != {dataset} and learner != _PRETRAINED
    if transferred or subject.metric != ACCURACY:
        return None
    return source["figures"].get(dataset, {}).get(learner)


def _notes(source: dict[str, Any], figures: dict[str, Any], grid: Grid) -> list[str]:
    subject, shape = grid.subject, grid.subject.first("shape")
    imbalance = " on average, imbalanced," if shape.get("imbalance") else ""
    notes = [
        f"Published: {source['citation']}, {figures['source']}, with {figures['ways']} ways.",
        source["differences"],
        figures.get("note", ""),
        f"Ours: {shape['ways']} ways; per class, a pool of {shape['pool']}{imbalance} and"
        f" {shape['queries']} queries.",
    ]
    budgets = dict.fromkeys(_budget(b["training"]) for b in subject.banks if b.get("training"))
    notes.append(f"Our training: {'; '.join(budgets) or 'none by alfbench'}.")
    if "training" in figures:
        notes.append(f"Theirs: {figures['training']}.")
    return [*notes, "Our " + covers(grid.cells)]


def _budget(training: dict[str, Any]) -> str:
    recipe = training["recipe"]
    unused = ("episodes", "ways", "shots") if recipe.get("batch") else ()
    shown = [key for key in _BUDGET if recipe.get(key) and key not in unused]
    parts = [_BUDGET[key].format(recipe[key]) for key in shown]
    return ", ".join(filter(None, [training.get("backbone"), *parts]))


def _bae(_: Analysis, grid: Grid, figures: dict[str, Any], notes: list[str]) -> Iterator[Table]:
    theirs = {
        (selector, *column): plus_minus(mean, ci95, 1)
        for selector, row in figures["accuracy"].items()
        for column, mean, ci95 in zip(_BAE_COLUMNS, row[::2], row[1::2], strict=True)
        if not math.isnan(mean)
    }
    keys = grid.cells[["selector", "shots", "stratification"]].itertuples(index=False, name=None)
    matched = grid.cells[[key in theirs for key in keys]]
    if len(matched):
        grid = replace(grid, cells=matched)
        [ours] = grid.sections(matched, lambda cell: plus_minus(cell.mean, cell.ci95, 1))
        sections = [
            [(name, row), ("published", [theirs.get((name, *c), ABSENT) for c in grid.columns])]
            for name, row in ours
        ]
        yield grid.table("accuracy (%) beside Bae et al.", notes, sections)


def _pezeshkpour(
    analysis: Analysis, grid: Grid, figures: dict[str, Any], notes: list[str]
) -> Iterator[Table]:
    subject = grid.subject
    everything = grid.cells[(grid.cells["selector"] == "all-labels") & (grid.cells["episodes"] > 0)]
    rows = [
        ("all-labels, accuracy (%)", [plus_minus(c.mean, c.ci95, 1), Entry(f"{figures['all']}")])
        for c in everything[everything["stratification"] != "none"].head(1).itertuples()
    ]
    correlations = figures.get("spearman", {})
    rows += [
        (f"{row.selector}, rho with the oracle", [rho(row, 3), Entry(f"{published:.3f}")])
        for row in analysis.correlations("candidates").itertuples()
        if (row.dataset, row.learner, row.shots) == (subject.dataset, subject.learner, 5)
        and (published := correlations.get(row.selector))
    ]
    if rows:
        words = caption([subject], f"{subject}: beside Pezeshkpour et al.", *notes)
        yield Table(words, "figure", [("", "ours"), ("", "published")], [rows])


_COMPARISONS = {"bae2024": _bae, "pezeshkpour2020": _pezeshkpour}
