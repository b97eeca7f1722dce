"""Expands a suite into cells. Everything that can be refused is refused here, before any work."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path

from alfbench.cells import Cell, Plan, Setting, Skipped, Stage
from alfbench.episodes import Shape
from alfbench.errors import InputError
from alfbench.measures import Accuracy, CandidateCorrelation
from alfbench.method import Method
from alfbench.shapes import episode_shape
from alfbench.sources import NotApplicable, Sources
from alfbench.suite.choices import ChosenLearner, choose_learner, choose_method
from alfbench.suite.document import Document
from alfbench.suite.loading import SuiteLike, load_suite
from alfbench.suite.schema import MAX_EPISODES, Suite

MAX_CELLS = 20_000
MAX_PAIRWISE_POOL = 20_000


def plan(suite: SuiteLike, *, episodes: int | None = None, data: str | Path | None = None) -> Plan:
    """The cells that `run` would compute, and the combinations that have no meaning."""
    if episodes is not None and not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}")
    settings, document = load_suite(suite)
    settings.episodes = episodes or settings.episodes
    return _Planner(settings, document, Path(data) if data else None).expand()


class _Planner:
    def __init__(self, suite: Suite, document: Document, data: Path | None) -> None:
        self.suite, self.document = suite, document
        settings = len(suite.datasets) * len(suite.learners) * len(suite.shots)
        if (size := settings * len(suite.stratification) * len(suite.selectors)) > MAX_CELLS:
            raise document.error((), f"its grid has {size:,} cells; the limit is {MAX_CELLS:,}")
        self.learners = [
            choose_learner(choice, document, ("learners", index))
            for index, choice in enumerate(suite.learners)
        ]
        self.methods = [
            choose_method(choice, document, ("selectors", index))
            for index, choice in enumerate(suite.selectors)
        ]
        self._refuse_repeats("datasets", [entry.label for entry in suite.datasets])
        self._refuse_repeats("learners", [learner.label for learner in self.learners])
        self._refuse_repeats("shots", suite.shots)
        self._refuse_repeats("stratification", suite.stratification)
        self._refuse_repeats("selectors", [method.label for method in self.methods])
        self.sources, self.shared_stage = Sources(document, data), cache(Stage)
        self.plan = Plan(suite, [], [], [])

    def expand(self) -> Plan:
        suite, plan = self.suite, self.plan
        for (index, entry), learner in product(enumerate(suite.datasets), self.learners):
            setting = partial(Setting, entry.label, learner.label)
            with self.document.at("datasets", index):
                for shots, stratification in product(suite.shots, suite.stratification):
                    self._add_cells(index, learner, setting(shots, stratification))
                if suite.spearman:
                    stratification = "none" if suite.stratification == ["none"] else "train"
                    self._add_probes(index, learner, setting(suite.spearman, stratification))
        if not plan.cells:
            first = plan.not_applicable[0]
            raise self.document.error((), f"no cell can run. For {first.what}: {first.reason}")
        return plan

    def _add_cells(self, dataset: int, learner: ChosenLearner, setting: Setting) -> None:
        try:
            stage = self._stage(dataset, learner, setting)
            measure = self._accuracy(stage.shape, setting)
        except NotApplicable as reason:
            self.plan.not_applicable.append(Skipped(str(setting), str(reason)))
            return
        self.plan.cells.extend(Cell(setting, method, stage, measure) for method in self.methods)

    def _add_probes(self, dataset: int, learner: ChosenLearner, setting: Setting) -> None:
        try:
            stage = self._stage(dataset, learner, setting)
            if stage.shape.imbalance or stage.shape.pool == setting.shots:
                raise NotApplicable(
                    "the Spearman analysis needs a balanced pool larger than its shots"
                )
        except NotApplicable as reason:
            self.plan.not_applicable.append(Skipped(f"Spearman analysis of {setting}", str(reason)))
            return
        scorers = [method for method in self.methods if method.traits.scores]
        measure = CandidateCorrelation(setting.shots)
        self.plan.probes.extend(Cell(setting, method, stage, measure) for method in scorers)

    def _stage(self, dataset: int, learner: ChosenLearner, setting: Setting) -> Stage:
        entry, stratified = self.suite.datasets[dataset], setting.stratification != "none"
        source = self.sources.find(entry, learner, stratified)
        if entry.features and not stratified and "train" in self.suite.stratification:
            raise NotApplicable("fixed features have no training, so this is the same as `train`")
        shape = episode_shape(self.suite, entry, source)
        for method in self.methods:
            _refuse_large_pool(method, shape)
        return self.shared_stage(source, learner, shape)

    def _accuracy(self, shape: Shape, setting: Setting) -> Accuracy:
        start, budget = shape.ways * shape.initial, shape.ways * setting.shots
        step, by_class = self.suite.per_round or budget, setting.stratification == "full"
        if start > budget:
            raise NotApplicable(f"the {shape.initial} initial labels per class exceed the shots")
        if by_class and shape.imbalance:
            raise NotApplicable("an imbalanced pool may hold too few of a class for `full`")
        if by_class and step % shape.ways:
            raise NotApplicable(f"rounds of {step} cannot give {shape.ways} classes equal shares")
        return Accuracy((*range(start or step, budget, step), budget), by_class)

    def _refuse_repeats(self, axis: str, labels: Sequence[str | int]) -> None:
        for index, label in enumerate(labels):
            if label in labels[:index]:
                hint = "; give each a `name`" if axis in ("datasets", "learners") else ""
                raise self.document.error((axis, index), f"{label!r} is listed twice{hint}")


def _refuse_large_pool(method: Method, shape: Shape) -> None:
    if method.traits.pairwise and shape.ways * shape.pool > MAX_PAIRWISE_POOL:
        raise InputError(
            f"{method.label} is limited to pools of {MAX_PAIRWISE_POOL:,}, "
            f"and this one has {shape.ways * shape.pool:,}"
        )
