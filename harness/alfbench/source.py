"""What the episodes of one learner on one data set are made of, and how it is loaded."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from alfbench.data.banks import Bank, read_bank
from alfbench.data.images import Images
from alfbench.episodes import Rows
from alfbench.errors import InputError
from alfbench.files import home
from alfbench.hashing import code_digest, digest
from alfbench.head import Head
from alfbench.marks import TRANSDUCTIVE, UNKNOWN_DATA, Mark, overlap
from alfbench.metrics import METRICS
from alfbench.model import Model, Trained
from alfbench.network import Network
from alfbench.suite.learners import ChosenLearner
from alfbench.training.embedding import embed_to_file


@dataclass(frozen=True)
class Material:
    bank: Bank
    validation: Bank | None  # of other classes, to calibrate on
    head: Head
    images: Images | None = None  # row for row with the bank

    @property
    def reads_images(self) -> bool:
        return isinstance(self.head, Network)


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """What planning needs is known at once. Weights and features may yet have to be computed."""

    chosen: ChosenLearner
    dataset: str | None  # its registered name
    model: Model | None
    origin: str
    class_names: tuple[str, ...]
    class_sizes: Rows
    metric: str

    @abstractmethod
    def load(self, device: torch.device, progress: bool) -> Material:
        pass

    @property
    @abstractmethod
    def pretraining(self) -> str | None:
        """What its backbone saw outside alfbench."""

    @property
    @abstractmethod
    def images_digest(self) -> str | None:
        """Of the images that its rows stand for, if they are known."""

    @property
    def marks(self) -> list[Mark]:
        transductive = [TRANSDUCTIVE] if self.chosen.options.transductive else []
        return transductive + overlap(self.pretraining, self.dataset)

    @property
    def training_seed(self) -> int | None:
        return self.model.run.seed if isinstance(self.model, Trained) else None

    @property
    def has_trained_head(self) -> bool:
        return isinstance(self.model, Trained) and not self.chosen.options.head

    @property
    def most_ways(self) -> int | None:
        chosen = self.chosen
        has_own = chosen.learner.backbone and chosen.head().fixed_ways and not chosen.options.head
        return self.model.outputs if self.model and has_own else None

    def _head(self, validation: Bank | None) -> Head:
        chosen, model, head = self.chosen, self.model, self.chosen.head()
        head.metric = METRICS[self.metric]
        if model and chosen.reads_images:
            own = not chosen.options.head
            head = model.network(chosen.learner, head) if own else model.plain(head)
            head.transductive = chosen.options.transductive
        elif model and not chosen.options.head:
            head = model.fitted(chosen.learner, head)
        if validation and not self.has_trained_head:
            head.calibrate(lambda: torch.as_tensor(validation.features))
        return head.eval().requires_grad_(False)


@dataclass(frozen=True, eq=False)
class Banks(Source):
    """A user's features file, or a bundled one."""

    bank: Bank
    validation: Bank | None

    @property
    def pretraining(self) -> str | None:
        return self.bank.provenance.get("pretraining")

    @property
    def images_digest(self) -> str | None:
        return self.bank.provenance.get("images")

    def load(self, device: torch.device, progress: bool) -> Material:
        return Material(self.bank, self.validation, self._head(self.validation))


@dataclass(frozen=True, eq=False)
class Pictures(Source):
    model: Model
    images: Images
    validation: Images | None

    @property
    def pretraining(self) -> str | None:
        if isinstance(self.model, Trained):
            return UNKNOWN_DATA if self.model.backbone.is_file else self.model.backbone.pretraining
        return self._provenance["pretraining"]

    @property
    def images_digest(self) -> str:
        return self.images.digest

    def load(self, device: torch.device, progress: bool) -> Material:
        self.model.prepare(device, progress)
        bank = self._embedded(self.images, device, progress)
        validation = self._embedded(self.validation, device, progress) if self.validation else None
        return Material(bank, validation, self._head(validation), self.images)

    @cached_property
    def _provenance(self) -> Mapping[str, Any]:
        return self.model.provenance()

    def _embedded(self, images: Images, device: torch.device, progress: bool) -> Bank:
        code = self.model.backbone.code, code_digest(embed_to_file.__module__)
        name = digest(self._provenance["weights"], images.digest, code, device.type)
        path = home() / "banks" / f"{name}.npz"
        try:
            return read_bank(path)
        except InputError:  # not there yet, or damaged
            network = self.model.plain(self.chosen.head()).to(device)
            embed_to_file(network, images, path, self._provenance, progress=progress)
            network.cpu()  # a frozen backbone is shared, and may yet be sent to a worker
            return read_bank(path)
