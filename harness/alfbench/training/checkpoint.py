"""A trained network on disk: safetensors weights, with how they were made."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, model_validator
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from alfbench import registry
from alfbench.errors import InputError
from alfbench.files import home, replacing
from alfbench.hashing import digest
from alfbench.training.recipe import Recipe


class Provenance(BaseModel, frozen=True):
    """Everything that decides the outcome of a training run."""

    format: Literal[2] = 2
    learner: str
    backbone: str
    side: int  # of the images that the backbone is given
    dataset: str
    metric: str
    stratified: bool
    picker: str | None = None  # the selector that chose the supports, if they were not random
    code: str = ""  # a hash of the picker, and of a user's backbone with its first weights
    recipe: Recipe
    seed: int
    images: str  # hash of the training and validation images
    seen_classes: tuple[str, ...]  # those trained on, then those that chose the checkpoint
    classes: int  # trained on

    @property
    def summary(self) -> str:
        kind = "" if self.stratified else ", unstratified"
        run = f"seed {self.seed}, {self.recipe.updates:,} updates"
        return f"{self.learner} ({self.backbone}) on {self.dataset}{kind}, {run}"


class Record(Provenance, frozen=True):
    update: int  # at which validation was best
    validation_score: float

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """Format 1 held Conv4 on the registered sets of 32 pixels, and nothing else."""
        if stored.get("format") != 1:
            return stored
        classes = len(registry.load("dataset", stored["dataset"]).classes("train"))
        implied = {"backbone": "conv4", "side": 32, "metric": "accuracy", "classes": classes}
        return stored | implied | {"format": 2, "validation_score": stored["validation_accuracy"]}

    def differences(self, run: Provenance) -> list[str]:
        return [name for name, value in run if getattr(self, name) != value]


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Tensor]  # a `Network`'s
    record: Record

    def write(self, path: Path) -> None:
        weights = {name: value.cpu().contiguous() for name, value in self.weights.items()}
        stored = self.record.model_dump(mode="json") | {"checksum": _checksum(weights)}
        with replacing(path) as temporary:
            temporary.write_bytes(save(weights, {"alfbench": json.dumps(stored)}))

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        if not path.is_file():
            raise InputError(f"{path}: no such checkpoint")
        try:
            with safe_open(path, framework="pt") as file:
                stored = json.loads((file.metadata() or {})["alfbench"])
                prefix = "backbone." if stored["format"] == 1 else ""
                weights = {prefix + name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                if "checksum" in stored and stored["checksum"] != _checksum(weights):
                    raise ValueError("its weights have changed")
                return cls(weights, Record.model_validate(stored))
        except (SafetensorError, ValueError, KeyError) as error:
            raise InputError(
                f"{path}: damaged, or not a checkpoint that this version of `alfbench train` writes"
                "; weights from elsewhere go under `weights`"
            ) from error


def _checksum(weights: dict[str, Tensor]) -> str:
    return digest(*(weights[name].double().numpy() for name in sorted(weights)))


def checkpoint_stem(dataset: str, learner: str, stratified: bool) -> str:
    return f"{dataset}-{learner}-{'stratified' if stratified else 'unstratified'}"


def default_checkpoint(dataset: str, learner: str, stratified: bool) -> Path:
    """Where `alfbench train` writes, and suites look, unless they are told otherwise."""
    return home() / "checkpoints" / f"{checkpoint_stem(dataset, learner, stratified)}.safetensors"
