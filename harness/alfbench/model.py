"""A backbone's weights: from alfbench's own training, or frozen as they came."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from alfbench import registry
from alfbench.backbone import Backbone, find_backbone
from alfbench.errors import InputError
from alfbench.foreign_weights import load_backbone, read_classifier
from alfbench.hashing import digest, file_digest, weights_digest
from alfbench.head import Head, Sizes
from alfbench.learner import Learner
from alfbench.marks import UNKNOWN_DATA
from alfbench.network import Network
from alfbench.tensors import seeded
from alfbench.training.checkpoint import Checkpoint, Provenance, Record
from alfbench.training.course import Course, untrained


@dataclass(frozen=True, eq=False)
class Model(ABC):
    backbone: Backbone
    side: int

    @property
    @abstractmethod
    def origin(self) -> str:
        """For the plan."""

    @property
    @abstractmethod
    def outputs(self) -> int | None:
        """Of the classifier that it brings for a head with `fixed_ways`."""

    @abstractmethod
    def provenance(self) -> dict[str, Any]:
        """What a bank records of it. `weights` is a hash."""

    @abstractmethod
    def body(self) -> torch.nn.Module:
        """The backbone, with its weights."""

    @abstractmethod
    def network(self, learner: Learner, head: Head) -> Network:
        """The whole learner, with whatever weights there are for its head."""

    def prepare(self, device: torch.device, progress: bool) -> None:  # noqa: B027
        """Make the weights exist."""

    def fitted(self, learner: Learner, head: Head) -> Head:
        return self.network(learner, head).head

    def plain(self, head: Head) -> Network:
        """The backbone under a head that it was not trained with."""
        return Network(self.body(), head, self.side, self.backbone.foldable)


@dataclass(frozen=True, eq=False)
class Trained(Model):
    checkpoint: Path
    run: Provenance
    course: Course | None = None  # if the checkpoint is still to be trained

    @classmethod
    def stored(cls, checkpoint: Path, record: Record, backbone: Backbone | None) -> "Trained":
        if backbone is None and record.backbone.lower().endswith(".py"):  # never run it unasked
            raise InputError(
                f"{checkpoint}: name both this `checkpoint` and its `backbone`, {record.backbone}"
            )
        return cls(backbone or find_backbone(record.backbone), record.side, checkpoint, record)

    @property
    def origin(self) -> str:
        if self.course:
            return f"images; first {self.run.recipe.updates:,} updates of training"
        return f"images embedded by {self.checkpoint.name}"

    @property
    def outputs(self) -> int:
        return min(self.run.recipe.ways, self.run.classes)

    def prepare(self, device: torch.device, progress: bool) -> None:
        if self.course:
            self.course.complete(self.checkpoint, device, progress)

    def provenance(self) -> dict[str, Any]:
        return {
            "weights": file_digest(self.checkpoint),
            "training": Checkpoint.read(self.checkpoint).record.model_dump(mode="json"),
            "pretraining": self.backbone.pretraining,
        }

    def body(self) -> torch.nn.Module:
        learner = registry.load("learner", self.run.learner)
        return self.network(learner, learner.head()).backbone

    def network(self, learner: Learner, head: Head) -> Network:
        network = untrained(learner, self.backbone, head, self.run)
        frozen = network.backbone.state_dict(prefix="backbone.") if network.frozen_backbone else {}
        try:
            network.load_state_dict(frozen | Checkpoint.read(self.checkpoint).weights)
        except RuntimeError as error:
            raise InputError(f"{self.checkpoint}: its weights do not fit this learner") from error
        return network


@dataclass(frozen=True, eq=False)
class Frozen(Model):
    weights: Path | None = None
    pixels: str = "0-1"

    @property
    def origin(self) -> str:
        return f"images embedded by {self.weights.name if self.weights else self.backbone.name}"

    @property
    def outputs(self) -> int | None:
        return len(self._classifier["classifier.bias"]) if self._classifier else None

    @cached_property
    def _classifier(self) -> dict[str, torch.Tensor]:
        """learn2learn's. That of a backbone which is ready as it comes is for other classes."""
        return read_classifier(self.weights) if self.weights and not self.backbone.ready else {}

    def provenance(self) -> dict[str, Any]:
        if self.backbone.pretraining and not self.weights:  # so its name says it all
            weights, data = self.backbone.name, self.backbone.pretraining
        else:
            has_weights = bool(self.body().state_dict())
            weights, data = (
                weights_digest(self.body()),
                UNKNOWN_DATA * has_weights,
            )
        return {"weights": digest(weights, self.side, self.pixels), "pretraining": data or None}

    def body(self) -> torch.nn.Module:
        return self._body

    @cached_property
    def _body(self) -> torch.nn.Module:
        with seeded(0):
            body = self.backbone.build(self.side)
        if self.weights:
            return load_backbone(body, self.weights, self.backbone.renames, self.pixels)
        return body

    def network(self, learner: Learner, head: Head) -> Network:
        head = self.fitted(learner, head)
        return learner.network(self.body(), head, self.side, self.backbone.foldable)

    def fitted(self, learner: Learner, head: Head) -> Head:
        if head.fixed_ways and learner.backbone and self._classifier:
            ways, dim = self._classifier["classifier.weight"].shape
            if dim != (found := self.plain(head).dim()):
                sizes = f"{dim} features, and images of {self.side} pixels give {found}"
                raise InputError(f"{self.weights}: its classifier takes {sizes}")
            head.build(Sizes(dim, ways, classes=0))
            head.load_state_dict(self._classifier)
        return head
