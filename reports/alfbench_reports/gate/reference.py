"""What the gate keeps of a run: each cell's scores, and what decided its episodes."""

import json
from math import isfinite
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError, model_validator

from alfbench_reports.folder import ResultsError, StoredRun, read_json
from alfbench_reports.manifest import KEY, Subject, missing_shards, problems, setting_name
from alfbench_reports.paired import Paired

FILE = "reference.json"  # its name within a folder
_START = '{"format": 1, "cells": ['
_DECIMALS = 2


class Scores(BaseModel):
    dataset: str
    learner: str
    shots: int
    stratification: str
    selector: str
    mean: float  # for the reader of a diff
    episodes: dict[str, Any]
    scores: list[list[FiniteFloat]]  # [training seed, episode]

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if {len(row) for row in self.scores} != {self.episodes.get("count")}:
            raise ValueError("its scores do not match its count of episodes")
        return self

    @property
    def key(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in KEY)


def cell_name(key: tuple[Any, ...]) -> str:
    return f"{setting_name(dict(zip(KEY, key, strict=True)))}, {key[-1]}"


def scores_of(run: StoredRun) -> list[Scores]:
    cells = []
    for rows in run.frames(run.episodes):
        setting = Paired(rows, run.manifest["selectors"])
        subject = Subject(run.manifest, setting.key["dataset"], setting.key["learner"])
        numbers = setting.numbers
        episodes = subject.episodes | {"count": len(numbers), "numbers": _runs_of(numbers)}
        for selector in setting.cells:
            scores = setting.column(selector, "score").round(_DECIMALS)
            cell = {
                "selector": selector,
                "mean": round(scores.mean(), 2),
                "scores": scores.tolist(),
            }
            cells.append(Scores.model_construct(**setting.key, **cell, episodes=episodes))
    return cells


def complete_scores(folder: Path) -> list[Scores]:
    """Those of a run that is fit to be a reference: any cell that it lacked would pass as new."""
    run = StoredRun(folder)
    cells = scores_of(run)
    faults = problems(run.manifest) + missing_shards(run.manifest)
    faults += [f"{cell_name(cell.key)} has no mean" for cell in cells if not isfinite(cell.mean)]
    if faults or not cells:
        fault = faults[0] if faults else "it is empty"
        raise ResultsError(f"{folder}: only a complete run can be a reference; {fault}")
    return cells


def _runs_of(numbers: Any) -> list[list[int]]:
    """The first and last of each run of consecutive numbers."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return [[int(run[0]), int(run[-1])] for run in runs if len(run)]


def read_reference(path: Path) -> list[Scores]:
    """From a file that `write_reference` wrote, or else from a folder of results."""
    if path.is_dir() and not (path / FILE).exists():
        return complete_scores(path)
    if not (path := _file(path)).exists():
        raise ResultsError(f"{path}: no such reference; make it from a good run with --update")
    try:
        return [Scores.model_validate(cell) for cell in read_json(path, ("cells",))["cells"]]
    except (ValidationError, TypeError):
        raise ResultsError(
            f"{path}: damaged; make it again from a good run with --update"
        ) from None


def write_reference(cells: list[Scores], path: Path) -> Path:
    """A line to a cell. Any other file than a reference is left alone."""
    path = _file(path)
    if path.exists() and not path.read_bytes().startswith(_START.encode()):
        read_json(path, ("cells",))  # it may have been reformatted
    lines = ",\n".join(json.dumps(vars(cell), separators=(",", ":")) for cell in cells)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.new")
    temporary.write_text(f"{_START}\n{lines}\n]}}\n", "utf-8")
    return temporary.replace(path)


def _file(path: Path) -> Path:
    return path / FILE if path.is_dir() else path
