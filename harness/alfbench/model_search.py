"""Which weights a suite's learner stands for: named, bundled, trained before, or to be trained."""

from pathlib import Path

from alfbench.backbone import find_backbone
from alfbench.data.finding import find_dataset
from alfbench.errors import InputError, NotApplicable
from alfbench.model import Frozen, Model, Trained
from alfbench.suite.learners import ChosenLearner
from alfbench.training.checkpoint import Checkpoint, default_checkpoint
from alfbench.training.course import Course, plan_course
from alfbench.training.recipe import Recipe


def find_models(
    chosen: ChosenLearner, dataset: str, data: Path | None, recipe: Recipe | None, stratified: bool
) -> list[Model]:
    """One for each training seed. `dataset` is the one that it is trained on."""
    if chosen.is_frozen:
        backbone = chosen.backbone or find_backbone(str(chosen.learner.backbone))
        for path in [] if chosen.weights else _usual_places(chosen, dataset, stratified):
            if Checkpoint.read(path).record.backbone == backbone.name:
                raise InputError(
                    f"{path} has trained {backbone.name}: name it as `checkpoint` too or, for the "
                    "backbone as it comes, name a head alone"
                )
        side = backbone.side or find_dataset(dataset, data).side
        return [Frozen(backbone, side, chosen.weights, chosen.options.pixels or "0-1")]
    if chosen.checkpoints:
        return _named(chosen, stratified)
    if recipe:
        settings = (chosen.name, dataset, data, recipe, chosen.backbone, stratified)
        return [
            _by_recipe(chosen, plan_course(*settings, seed, chosen.picker))
            for seed in chosen.options.seeds
        ]
    for path in _usual_places(chosen, dataset, stratified):
        record = Checkpoint.read(path).record
        if chosen.backbone is None or chosen.backbone.name == record.backbone:
            return [Trained.stored(path, record, chosen.backbone)]
    options = f"--{_kind(stratified)}" + (
        f" --backbone {chosen.options.backbone}" * bool(chosen.backbone)
    )
    raise InputError(
        f"{chosen.name} has no {_kind(stratified)} checkpoint for {dataset}; "
        f"run `alfbench train {chosen.name} {dataset} {options}`, or name a `recipe`"
    )


def _named(chosen: ChosenLearner, stratified: bool) -> list[Model]:
    records = {path: Checkpoint.read(path).record for path in chosen.checkpoints}
    for path, record in records.items():
        if record.learner != chosen.name:
            raise InputError(f"{path}: is a checkpoint of {record.learner}, not of {chosen.name}")
        said = chosen.options.trained_on, chosen.backbone.name if chosen.backbone else None
        for named, true in zip(said, (record.dataset, record.backbone), strict=True):
            if named and named.lower() != true.lower():
                raise InputError(f"{path}: was trained with {true}, not with {named}")
    fitting = {path: record for path, record in records.items() if record.stratified == stratified}
    if not fitting:
        raise NotApplicable(f"none of the learner's checkpoints is {_kind(stratified)}")
    (first, model), *others = fitting.items()
    seeds = [record.seed for record in fitting.values()]
    for path, record in others:
        changed = set(model.differences(record)) - {"seed", "update", "validation_score"}
        if changed or seeds.count(record.seed) > 1:
            raise InputError(
                f"{first} and {path} are both {_kind(stratified)}, and are not two seeds of one "
                "run; give each its own learner"
            )
    return [Trained.stored(path, record, chosen.backbone) for path, record in fitting.items()]


def _by_recipe(chosen: ChosenLearner, course: Course) -> Trained:
    run = course.run
    default = default_checkpoint(run.dataset, run.learner, run.stratified)
    own = default.with_stem(f"{default.stem}-{course.digest[:12]}")
    for path in [*_usual_places(chosen, run.dataset, run.stratified), own]:
        if path.exists() and not Checkpoint.read(path).record.differences(run):
            return Trained(course.backbone, run.side, path, run)
    return Trained(course.backbone, run.side, own, run, course)


def _usual_places(chosen: ChosenLearner, dataset: str, stratified: bool) -> list[Path]:
    default = default_checkpoint(dataset, chosen.name, stratified)
    bundled = [chosen.learner.bundled / default.name] if chosen.learner.bundled else []
    return [path for path in [*bundled, default] if path.exists()]


def _kind(stratified: bool) -> str:
    return "stratified" if stratified else "unstratified"
