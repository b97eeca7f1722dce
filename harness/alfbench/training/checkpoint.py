"""A trained backbone on disk: safetensors weights, with how they were made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from alfbench.errors import InputError
from alfbench.files import home, replacing
from alfbench.training.recipe import Recipe


class Provenance(BaseModel, frozen=True):
    """Everything that decides the outcome of a training run."""

    format: Literal[1] = 1
    learner: str
    dataset: str
    stratified: bool
    recipe: Recipe
    seed: int
    images: str  # hash of the training and validation images
    seen_classes: tuple[str, ...]  # trained on, or used to choose the checkpoint


class Record(Provenance, frozen=True):
    update: int  # at which validation was best
    validation_accuracy: float


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Tensor]
    record: Record

    def write(self, path: Path) -> None:
        with replacing(path) as temporary:
            weights = {name: value.cpu().contiguous() for name, value in self.weights.items()}
            save_file(weights, temporary, {"alfbench": self.record.model_dump_json()})

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        if not path.is_file():
            raise InputError(f"{path}: no such checkpoint")
        try:
            with safe_open(path, framework="pt") as file:
                record = Record.model_validate_json((file.metadata() or {}).get("alfbench", ""))
                return cls({name: file.get_tensor(name) for name in file.keys()}, record)  # noqa: SIM118
        except (SafetensorError, ValidationError) as error:
            raise InputError(
                f"{path}: damaged, or not a checkpoint that this version of `alfbench train` writes"
            ) from error


def checkpoint_stem(dataset: str, learner: str, stratified: bool) -> str:
    return f"{dataset}-{learner}-{'stratified' if stratified else 'unstratified'}"


def default_checkpoint(dataset: str, learner: str, stratified: bool) -> Path:
    """Where `alfbench train` writes, and suites look, unless they are told otherwise."""
    return home() / "checkpoints" / f"{checkpoint_stem(dataset, learner, stratified)}.safetensors"
