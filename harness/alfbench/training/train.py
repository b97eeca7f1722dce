"""`alfbench train`."""

from pathlib import Path

from alfbench import registry
from alfbench.backbone import find_backbone
from alfbench.errors import InputError
from alfbench.suite.choices import choose_method
from alfbench.suite.document import Document
from alfbench.suite.schema import Choice
from alfbench.tensors import resolve_device
from alfbench.training.checkpoint import default_checkpoint
from alfbench.training.course import find_recipe, plan_course


def train(
    learner: str,
    dataset: str,
    *,
    out: str | Path | None = None,
    data: str | Path | None = None,
    recipe: str = "quick",
    backbone: str | None = None,
    stratified: bool = True,
    picker: str | None = None,
    updates: int | None = None,
    seed: int = 0,
    bfloat16: bool = False,
    device: str = "auto",
    progress: bool = False,
) -> Path:
    """Train a learner on a data set's training classes; return the checkpoint's path.

    Calling it again resumes an interrupted run, and does nothing after a finished one.
    """
    learner, dataset, target = learner.lower(), dataset.lower(), resolve_device(device)
    settings = find_recipe(registry.load("learner", learner), recipe, updates, bfloat16)
    if out and Path(out).is_dir():
        raise InputError(f"{out}: is a folder, where the name of a checkpoint file was expected")
    method = None
    if picker:
        method = choose_method(Choice.model_validate(picker), Document("picker", Path()), ())
    own = find_backbone(backbone) if backbone else None
    images = Path(data) if data else None
    course = plan_course(learner, dataset, images, settings, own, stratified, seed, method)
    path = Path(out) if out else default_checkpoint(dataset, learner, course.run.stratified)
    course.complete(path, target, progress)
    return path
