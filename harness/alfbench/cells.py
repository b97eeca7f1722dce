"""A suite's grid, expanded."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from alfbench.episodes import Shape
from alfbench.measures import Accuracy, CandidateCorrelation
from alfbench.method import Method
from alfbench.model import Trained
from alfbench.source import Source
from alfbench.suite.schema import Suite


class Setting(NamedTuple):
    """A column of the papers' tables: everything but the selector."""

    dataset: str
    learner: str
    shots: int
    stratification: str

    def __str__(self) -> str:
        return f"{self.dataset}, {self.learner}, {self.shots}-shot, {self.stratification}"


@dataclass(frozen=True, eq=False)
class Stage:
    """Cells with the same stage work on the same batches, and share what is computed on them."""

    source: Source
    shape: Shape
    lens: Source | None = None  # whose features the selectors see, if not the learner's


@dataclass(frozen=True, eq=False)
class Cell:
    setting: Setting
    method: Method
    stage: Stage
    measure: Accuracy | CandidateCorrelation

    @property
    def key(self) -> dict[str, Any]:
        return {**self.setting._asdict(), "selector": self.method.label}


@dataclass(frozen=True)
class Skipped:
    what: str
    reason: str


@dataclass(frozen=True)
class Plan:
    suite: Suite
    cells: list[Cell]
    probes: list[Cell]  # the Spearman analysis of each selector's scores
    not_applicable: list[Skipped]

    @property
    def trainings(self) -> list[str]:
        """A line for each checkpoint that the run will train first."""
        stages = [cell.stage for cell in self.cells + self.probes]
        sources = [source for stage in stages for source in (stage.source, stage.lens)]
        models = [source.model for source in sources if source]
        due = {m.checkpoint: m.run for m in models if isinstance(m, Trained) and m.course}
        return [f"{run.summary}, to {path}" for path, run in due.items()]
