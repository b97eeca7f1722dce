"""Expands a suite into cells. Everything that can be refused is refused here, before any work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import product, starmap
from pathlib import Path

from alfbench.cells import Cell, Plan, Setting, Skipped, Stage
from alfbench.episodes import Shape
from alfbench.errors import InputError, NotApplicable
from alfbench.measures import Accuracy, CandidateCorrelation
from alfbench.method import Method
from alfbench.shapes import episode_shape
from alfbench.source import Source
from alfbench.source_search import Sources
from alfbench.suite.checks import refuse_large_grid, refuse_repeats
from alfbench.suite.choices import choose_methods
from alfbench.suite.document import Document, Place
from alfbench.suite.learners import ChosenLearner, choose_learner
from alfbench.suite.loading import SuiteLike, load_suite
from alfbench.suite.schema import MAX_EPISODES, Choice, DatasetEntry, Suite

MAX_PAIRWISE_POOL = 20_000
OWN_FEATURES = "learner"  # in `selector_features`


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
        self.lenses = [
            None
            if choice.name.lower() == OWN_FEATURES
            else choose_learner(choice, document, ("selector_features", index))
            for index, choice in enumerate(suite.selector_features or [])
        ] or [None]
        self.learners = self._learners(suite.learners, ("learners",))
        self.methods = self._methods(suite.selectors, ("selectors",))
        lenses = [lens.label if lens else OWN_FEATURES for lens in self.lenses]
        refuse_repeats(document, ("selector_features",), lenses)
        self.sources, self.shared_stage = Sources(document, suite.datasets, data), cache(Stage)
        self.plan = Plan(suite, [], [], [])

    def expand(self) -> Plan:
        suite, plan = self.suite, self.plan
        for index, entry in enumerate(suite.datasets):
            here = ("datasets", index)
            learners = self._learners(entry.learners or [], (*here, "learners")) or self.learners
            methods = self._methods(entry.selectors or [], (*here, "selectors")) or self.methods
            with self.document.at(*here):
                for learner in learners:
                    self._add_learner(entry, learner, methods)
        if not plan.cells:
            first = plan.not_applicable[0]
            raise self.document.error((), f"no cell can run. For {first.what}: {first.reason}")
        return plan

    def _learners(self, choices: list[Choice], place: Place) -> list[ChosenLearner]:
        learners = [
            choose_learner(choice, self.document, (*place, index))
            for index, choice in enumerate(choices)
        ]
        refuse_repeats(self.document, place, [learner.label for learner in learners])
        return learners

    def _methods(self, choices: list[Choice], place: Place) -> list[Method]:
        methods = []
        for index, choice in enumerate(choices):
            methods += choose_methods(choice, self.document, (*place, index))
            refuse_large_grid(self.suite, self.document, len(methods) * len(self.lenses))
        refuse_repeats(self.document, place, [method.label for method in methods])
        return methods

    def _add_learner(
        self, entry: DatasetEntry, learner: ChosenLearner, methods: list[Method]
    ) -> None:
        suite, plan, at = self.suite, self.plan, partial(Setting, entry.label, learner.label)
        for setting in starmap(at, product(suite.shots, suite.stratification)):
            with self._unless_not_applicable(str(setting)):
                cells = self._cells(entry, learner, setting, methods, self._accuracy)
                plan.cells.extend(cells)
        if shots := suite.spearman if entry.spearman is None else entry.spearman:
            setting = at(shots, "none" if suite.stratification == ["none"] else "train")
            scorers = [method for method in methods if method.traits.scores]
            with self._unless_not_applicable(f"Spearman analysis of {setting}"):
                plan.probes.extend(self._cells(entry, learner, setting, scorers, _correlation))

    @contextmanager
    def _unless_not_applicable(self, what: str) -> Iterator[None]:
        try:
            yield
        except NotApplicable as reason:
            if (skipped := Skipped(what, str(reason))) not in self.plan.not_applicable:
                self.plan.not_applicable.append(skipped)

    def _cells(
        self,
        entry: DatasetEntry,
        learner: ChosenLearner,
        setting: Setting,
        methods: list[Method],
        choose_measure: Callable[[Shape, Setting], Accuracy | CandidateCorrelation],
    ) -> list[Cell]:
        stratified = setting.stratification != "none"
        sources = self.sources.find(entry, learner, stratified, setting.shots)
        if not (stratified or learner.can_be_unstratified) and "train" in self.suite.stratification:
            raise NotApplicable("it has no training on episodes, so this is the same as `train`")
        shape = episode_shape(self.suite, entry, sources[0])
        _check_ways(sources[0], shape)
        measure, cells = choose_measure(shape, setting), []
        for method in methods:
            _refuse_large_pool(method, shape)
            for lens in [None] if method.is_bound or method.traits.blind else self.lenses:
                seen = method.through(lens.label) if lens else method
                with self._unless_not_applicable(f"{seen.label} on {entry.label}, {learner.label}"):
                    _check_predictions(method, sources[0])
                    view = lens and self._lens(entry, lens, setting, sources[0])
                    stages = [self.shared_stage(source, shape, view) for source in sources]
                    cells += [Cell(setting, seen, stage, measure) for stage in stages]
        return cells

    def _lens(
        self, entry: DatasetEntry, lens: ChosenLearner, setting: Setting, source: Source
    ) -> Source:
        view, *others = self.sources.find(entry, lens, True, setting.shots)
        if others:
            raise InputError(f"{lens.label} gives selectors their features, so it takes one seed")
        if view.images_digest != source.images_digest or not (view.images_digest or entry.features):
            raise InputError(
                f"{lens.label} and {source.chosen.label} would see different images, since one has "
                "bundled features; give the data set a `path`, so that both are embedded from it"
            )
        return view

    def _accuracy(self, shape: Shape, setting: Setting) -> Accuracy:
        start, budget = shape.ways * shape.initial, shape.ways * setting.shots
        step, by_class = self.suite.per_round or budget, setting.stratification == "full"
        if start > budget:
            raise NotApplicable(f"the {shape.initial} initial labels per class exceed the shots")
        if by_class and shape.ways == 1:
            raise NotApplicable("regression has no classes to stratify by")
        if by_class and shape.imbalance:
            raise NotApplicable("an imbalanced pool may hold too few of a class for `full`")
        if by_class and step % shape.ways:
            raise NotApplicable(f"rounds of {step} cannot give {shape.ways} classes equal shares")
        return Accuracy((*range(start or step, budget, step), budget), by_class)


def _correlation(shape: Shape, setting: Setting) -> CandidateCorrelation:
    if shape.imbalance or shape.pool == setting.shots:
        raise NotApplicable("the Spearman analysis needs a balanced pool larger than its shots")
    return CandidateCorrelation(setting.shots)


def _check_ways(source: Source, shape: Shape) -> None:
    if source.most_ways and shape.ways > source.most_ways:
        raise NotApplicable(f"its head was trained with {source.most_ways} outputs")


def _check_predictions(method: Method, source: Source) -> None:
    head = source.chosen.head()
    if method.traits.predictions and head.regresses:
        raise NotApplicable("it needs class probabilities, and this is regression")
    if method.traits.prior and not (head.has_prior and source.has_trained_head):
        raise NotApplicable("the learner has no trained head that predicts before any label")


def _refuse_large_pool(method: Method, shape: Shape) -> None:
    if method.traits.pairwise and shape.ways * shape.pool > MAX_PAIRWISE_POOL:
        raise InputError(
            f"{method.label} is limited to pools of {MAX_PAIRWISE_POOL:,}, "
            f"and this one has {shape.ways * shape.pool:,}"
        )
