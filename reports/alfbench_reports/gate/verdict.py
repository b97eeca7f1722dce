"""The gate's decision, in words, as Markdown and as JUnit XML."""

from collections import Counter
from dataclasses import dataclass
from math import isfinite, nan
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from alfbench_reports.captions import caption, covers
from alfbench_reports.escaping import printable
from alfbench_reports.folder import MANIFEST, ResultsError, StoredRun
from alfbench_reports.gate.comparison import POWER, Outcome, compare
from alfbench_reports.gate.reference import (
    cell_name,
    complete_scores,
    read_reference,
    scores_of,
    write_reference,
)
from alfbench_reports.manifest import Manifest, Subject, missing_shards
from alfbench_reports.rendering import render
from alfbench_reports.tables.model import Entry, Table, plus_minus

_NO_RUN: Manifest = {"banks": [], "failed": [], "suite": {"name": ""}}
_NAMED_FAILURES = 10


@dataclass(frozen=True)
class Verdict:
    manifest: Manifest
    outcomes: list[Outcome]
    faults: list[str]  # of the run or the reference as a whole
    tolerance: float

    @property
    def passed(self) -> bool:
        return not self.faults and all(outcome.passed for outcome in self.outcomes)

    @property
    def sentences(self) -> list[str]:
        counts = Counter(outcome.status for outcome in self.outcomes)
        tally = ", ".join(f"{count} {status}" for status, count in counts.items()) or "no cells"
        lines = [f"The gate {'passed' if self.passed else 'failed'}: {tally}.", *self.faults]
        failures = [f"{cell_name(o.key)}: {o.reason}" for o in self.outcomes if not o.passed]
        lines += failures[:_NAMED_FAILURES]
        if len(failures) > _NAMED_FAILURES:
            lines.append(f"{len(failures) - _NAMED_FAILURES} more cells did not pass.")
        if tested := [outcome for outcome in self.outcomes if outcome.episodes]:
            lines.append(
                f"With a tolerance of {self.tolerance:g}, a drop of"
                f" {max(o.detectable for o in tested):.2f} in any one cell would be caught"
                f" {POWER:.0%} of the time. Were the scores independent of the reference's, it"
                " would take about"
                f" {max(o.detectable_unpaired for o in tested):.1f}."
            )
        return lines

    def table(self, only_changes: bool = False) -> Table | None:
        shown = [o for o in self.outcomes if not only_changes or o.status != "ok"]
        if not shown:
            return None
        rows = [
            (
                cell_name(o.key),
                [
                    Entry(o.status, best=not o.passed),
                    *(plus_minus(mean, nan, 2) for mean in (o.before, o.after)),
                    plus_minus(o.change, o.ci95, 2, signed=True),
                    plus_minus(o.detectable, nan, 2),
                ],
            )
            for o in sorted(shown, key=lambda o: (o.passed, o.status == "ok"))
        ]
        words = caption(
            [Subject(self.manifest, *pair) for pair in dict.fromkeys(o.key[:2] for o in shown)],
            "Cells against the reference",
            "A positive change is better. A regression is a drop beyond the tolerance, by a"
            " one-sided paired t-test, Holm-corrected over the cells at 5%.",
            covers(pd.DataFrame(map(vars, shown)).assign(training_seeds=1)),  # they were averaged
        )
        columns = ["status", "reference", "run", "change", "detectable drop"]
        return Table(words, "cell", [("", name) for name in columns], [rows])

    def junit(self) -> bytes:
        root = ElementTree.Element("testsuites")
        failures = len(self.faults) + sum(not outcome.passed for outcome in self.outcomes)
        counts = {"tests": str(len(self.faults) + len(self.outcomes)), "failures": str(failures)}
        suite = ElementTree.SubElement(root, "testsuite", counts, name="alfbench gate", errors="0")
        cases = [("run", fault, "incomplete", fault) for fault in self.faults]
        cases += [
            (", ".join(o.key[:2]), cell_name(o.key), "" if o.passed else o.status, o.reason)
            for o in self.outcomes
        ]
        for group, name, kind, reason in cases:
            names = {"classname": printable(group), "name": printable(name)}
            case = ElementTree.SubElement(suite, "testcase", names)
            if kind:
                ElementTree.SubElement(case, "failure", type=kind, message=printable(reason))
        ElementTree.indent(root)
        return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def gate(folder: Path, against: Path, tolerance: float = 0.5, out: Path | None = None) -> Verdict:
    """Compare a run with a reference, and write `gate.md` and `gate.xml` to `out` or `folder`."""
    if not (isfinite(tolerance) and tolerance >= 0):
        raise ResultsError(f"the tolerance must be a number from 0 up, not {tolerance}")
    if not folder.is_dir():
        raise ResultsError(f"{folder}: no such folder of results")
    reference = read_reference(against)
    run = StoredRun(folder) if (folder / MANIFEST).exists() else None
    manifest, cells = (run.manifest, scores_of(run)) if run else (_NO_RUN, [])
    faults = missing_shards(manifest)
    for side, scores in (("run", cells), ("reference", reference)):
        if not scores:
            faults.append(f"The {side} is empty: it has no finished cell.")
    verdict = Verdict(manifest, compare(cells, manifest, reference, tolerance), faults, tolerance)

    (out := out or folder).mkdir(parents=True, exist_ok=True)
    summary = render("gate.md", sentences=verdict.sentences, table=verdict.table())
    (out / "gate.md").write_bytes(summary)
    (out / "gate.xml").write_bytes(verdict.junit())
    return verdict


def update(folder: Path, against: Path) -> tuple[Path, int]:
    """Make a run the reference. Returns the file, and the number of cells in it."""
    cells = complete_scores(folder)
    return write_reference(cells, against), len(cells)
