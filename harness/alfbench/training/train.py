"""`alfbench train`."""

from dataclasses import replace
from pathlib import Path

import torch

from alfbench import registry
from alfbench.errors import InputError, unknown_name
from alfbench.hashing import digest
from alfbench.learner import Learner
from alfbench.progress import progress_bar
from alfbench.tensors import keep_freed_memory, resolve_device
from alfbench.training.checkpoint import Checkpoint, Provenance, default_checkpoint
from alfbench.training.trainer import Trainer


def train(
    learner: str,
    dataset: str,
    *,
    out: str | Path | None = None,
    data: str | Path | None = None,
    recipe: str = "quick",
    stratified: bool = True,
    updates: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
) -> Path:
    """Train a learner's backbone on a data set's training classes; return the checkpoint's path.

    Calling it again resumes an interrupted run, and does nothing after a finished one.
    """
    learner, dataset, recipe = learner.lower(), dataset.lower(), recipe.lower()
    method: Learner = registry.load("learner", learner)
    if method.backbone is None:
        raise InputError(f"{learner} is a head alone: it has no backbone to train")
    if recipe not in method.recipes:
        raise InputError(unknown_name("recipe", recipe, method.recipes))
    if updates is not None and updates < 1:
        raise InputError(f"updates must be at least 1, not {updates}")
    if not 0 <= seed < 2**64:
        raise InputError(f"the seed must be from 0 to 2**64 - 1, not {seed}")
    if out and Path(out).is_dir():
        raise InputError(f"{out}: is a folder, where the name of a checkpoint file was expected")
    settings = replace(method.recipes[recipe], updates=updates or method.recipes[recipe].updates)
    target = resolve_device(device)
    path = Path(out) if out else default_checkpoint(dataset, learner, stratified)

    source = registry.load("dataset", dataset)
    train_images, val_images = source.load(Path(data) if data else None, "train", "val")
    run = Provenance(
        learner=learner,
        dataset=dataset,
        stratified=stratified,
        recipe=settings,
        seed=seed,
        images=digest(train_images.digest, val_images.digest),
        seen_classes=train_images.class_names + val_images.class_names,
    )
    if path.exists():
        _refuse_another_run(path, run)
        return path

    keep_freed_memory()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        backbone = method.backbone().to(target)
    trainer = Trainer(backbone, method.head, run, train_images, val_images)
    state = path.with_name(f"{path.name}.{digest(run.model_dump())[:12]}.resume")
    _finish(trainer, state, progress).write(path)
    state.unlink()
    return path


def _refuse_another_run(path: Path, run: Provenance) -> None:
    record = Checkpoint.read(path).record
    if changed := [name for name, value in run if getattr(record, name) != value]:
        raise InputError(
            f"{path}: holds a checkpoint that differs in {' and '.join(changed)}; "
            "delete it, or choose another file with --out"
        )


def _finish(trainer: Trainer, state: Path, progress: bool) -> Checkpoint:
    recipe = trainer.run.recipe
    state.parent.mkdir(parents=True, exist_ok=True)
    if state.exists():
        trainer.resume(state)
    with progress_bar(progress) as bar:
        task = bar.add_task("training", total=recipe.updates, completed=trainer.update)
        while trainer.update < recipe.updates:
            trainer.step()
            bar.advance(task)
            if trainer.update % recipe.validate_every == 0 or trainer.update == recipe.updates:
                accuracy = trainer.validate().record.validation_accuracy
                trainer.save(state)
                bar.update(task, description=f"training, best validation {accuracy:.1f}%")
    assert trainer.best is not None
    return trainer.best
