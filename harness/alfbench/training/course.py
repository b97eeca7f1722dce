"""One training run, from its checked settings to its checkpoint."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from alfbench import registry
from alfbench.backbone import Backbone, find_backbone
from alfbench.data.finding import find_dataset
from alfbench.data.images import Images
from alfbench.errors import InputError, unknown_name
from alfbench.hashing import digest, weights_digest
from alfbench.head import Head, Sizes
from alfbench.learner import Learner
from alfbench.method import Method
from alfbench.metrics import METRICS
from alfbench.network import Network
from alfbench.progress import progress_bar
from alfbench.tensors import keep_freed_memory, seeded
from alfbench.training.checkpoint import Checkpoint, Provenance
from alfbench.training.lessons import POOL_PER_CLASS, Lessons, lesson_shape
from alfbench.training.recipe import Recipe
from alfbench.training.trainer import Trainer


@dataclass(frozen=True)
class Course:
    learner: Learner
    backbone: Backbone
    run: Provenance
    train: Images
    val: Images
    picker: Method | None

    @property
    def digest(self) -> str:
        return digest(self.run.model_dump())

    def complete(self, path: Path, device: torch.device, progress: bool) -> None:
        """It resumes an interrupted run, and does nothing after a finished one."""
        if path.exists():
            if changed := Checkpoint.read(path).record.differences(self.run):
                raise InputError(
                    f"{path}: holds a checkpoint that differs in {' and '.join(changed)}; "
                    "delete it, or choose another file with --out"
                )
            return
        keep_freed_memory()
        network = untrained(self.learner, self.backbone, self.learner.head(), self.run).to(device)
        trainer = Trainer(network, Lessons(self.train, self.run, device, self.picker), self.val)
        state = path.with_name(f"{path.name}.{self.digest[:12]}.resume")
        _finish(trainer, state, progress).write(path)
        state.unlink(missing_ok=True)


def plan_course(
    learner: str,
    dataset: str,
    data: Path | None,
    recipe: Recipe,
    backbone: Backbone | None,
    stratified: bool,
    seed: int,
    picker: Method | None,
) -> Course:
    method: Learner = registry.load("learner", learner)
    backbone = backbone or find_backbone(recipe.backbone or str(method.backbone))
    source = find_dataset(dataset, data)
    if method.head().regresses != (source.metric is not None):
        kind = "regression" if source.metric else "classification"
        raise InputError(f"{dataset} is a {kind} set, which {learner} cannot learn")
    if picker:
        _check_picker(picker, method)
    if not 0 <= seed < 2**64:
        raise InputError(f"the seed must be from 0 to 2**64 - 1, not {seed}")
    train, val = source.load(data, "train", "val")
    lesson_shape(train, recipe.ways, recipe.shots, recipe.queries, POOL_PER_CLASS)
    side, code = backbone.side or source.side, picker.code if picker else ""
    if backbone.is_file:
        with seeded(0):
            code = digest(code, backbone.source, weights_digest(backbone.build(side)))
    run = Provenance(
        learner=learner,
        backbone=backbone.name,
        side=side,
        dataset=dataset,
        metric=source.metric or "accuracy",
        stratified=stratified or not can_be_unstratified(method),
        picker=picker.label if picker else None,
        code=code,
        recipe=recipe,
        seed=seed,
        images=digest(train.digest, val.digest),
        seen_classes=train.class_names + val.class_names,
        classes=len(train.class_names),
    )
    return Course(method, backbone, run, train, val, picker)


def _check_picker(picker: Method, learner: Learner) -> None:
    head = learner.head()
    if picker.is_bound or not learner.network.episodic:
        raise InputError("a picker must be a selector, and its learner must train on episodes")
    if (head.regresses and picker.traits.predictions) or (
        picker.traits.prior and not head.has_prior
    ):
        raise InputError(f"{picker.label} needs predictions that this learner cannot give")


def can_be_unstratified(learner: Learner) -> bool:
    return learner.network.episodic and not learner.head().regresses


def find_recipe(
    learner: Learner, name: str, updates: int | None, bfloat16: bool = False, shots: int = 0
) -> Recipe:
    """Where a paper trains a model for each number of shots, `paper` stands for `paper-5shot`."""
    if not learner.recipes:
        raise InputError("this is a head alone: it has no backbone to train")
    recipe = learner.recipes.get(name.lower()) or learner.recipes.get(f"{name.lower()}-{shots}shot")
    if recipe is None:
        if versions := [own for own in learner.recipes if own.startswith(f"{name.lower()}-")]:
            raise InputError(f"recipe {name!r} comes only as {' and '.join(versions)}")
        raise InputError(unknown_name("recipe", name, learner.recipes))
    if updates is not None and updates < 1:
        raise InputError(f"updates must be at least 1, not {updates}")
    return replace(recipe, updates=updates or recipe.updates, bfloat16=bfloat16)


def untrained(learner: Learner, backbone: Backbone, head: Head, run: Provenance) -> Network:
    """The network as a run starts, which has the shape of its checkpoint."""
    head.metric = METRICS[run.metric]
    with seeded(run.seed):
        network = learner.network(backbone.build(run.side), head, run.side, backbone.foldable)
        network.build(Sizes(network.dim(), min(run.recipe.ways, run.classes), run.classes))
    return network


def _finish(trainer: Trainer, state: Path, progress: bool) -> Checkpoint:
    run, recipe = trainer.run, trainer.run.recipe
    title = f"training {run.learner} on {run.dataset}"
    state.parent.mkdir(parents=True, exist_ok=True)
    if state.exists():
        trainer.resume(state)
    with progress_bar(progress) as bar:
        task = bar.add_task(title, total=recipe.updates, completed=trainer.update)
        while trainer.update < recipe.updates:
            trainer.step()
            bar.advance(task)
            if trainer.update % recipe.validate_every == 0 or trainer.update == recipe.updates:
                if trainer.has_diverged:
                    break
                score = trainer.validate().record.validation_score
                trainer.save(state)
                bar.update(task, description=f"{title}, best validation {score:.1f}")
    if trainer.has_diverged:
        problem = f"{title} diverged by update {trainer.update:,}"
        if trainer.best is None:
            raise InputError(f"{problem}; try another seed")
        print(f"{problem}; keeping update {trainer.best.record.update:,}", file=sys.stderr)
    assert trainer.best is not None
    return trainer.best
