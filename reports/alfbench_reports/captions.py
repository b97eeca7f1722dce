"""Titles and notes. Every table and figure gets its own here, so that none omits a mark."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from alfbench_reports.manifest import ASSISTED, Manifest, Subject

NOT_DEPLOYABLE = f"Under {ASSISTED}, picks are made within each true class: it is not deployable."


@dataclass(frozen=True)
class Caption:
    title: str
    note: str


def caption(subjects: Iterable[Subject], title: str, *notes: str) -> Caption:
    """For something that shows all of these data sets and learners."""
    shown, marked = list(subjects), dict[tuple[str, str], list[str]]()
    for subject in shown:
        for mark in subject.marks:
            marked.setdefault(mark, []).append(str(subject))
    caveats = [
        f"[{mark}{': ' + '; '.join(names) if len(shown) > 1 else ''}] {sentence}"
        for (mark, sentence), names in marked.items()
    ]
    marks = "".join(f" [{mark}]" for mark in dict.fromkeys(mark for mark, _ in marked))
    return Caption(title + marks, " ".join(filter(None, [*notes, *caveats])))


def subjects_in(rows: pd.DataFrame, manifest: Manifest) -> list[Subject]:
    pairs = dict.fromkeys(zip(rows["dataset"], rows["learner"], strict=True))
    return [Subject(manifest, *pair) for pair in pairs]


def covers(cells: pd.DataFrame, episodes: int | None = None) -> str:
    """What the intervals of these rows of the summary cover."""
    ran = cells[cells["episodes"] > 0]
    if ran.empty:
        return ""
    over = f"95% intervals cover {episodes or _span(ran['episodes'])} episodes"
    if ran["training_seeds"].max() == 1:
        return f"{over}, not training seeds."
    seeds = ran["training_seeds"]
    where = "" if seeds.min() > 1 else ", for the learners that have several"
    return f"{over} and {_span(seeds[seeds > 1])} training seeds{where}."


def assisted(cells: pd.DataFrame) -> str:
    return NOT_DEPLOYABLE if (cells["stratification"] == ASSISTED).any() else ""


def _span(counts: pd.Series) -> str:
    return " to ".join(f"{count:,}" for count in sorted({counts.min(), counts.max()}))
