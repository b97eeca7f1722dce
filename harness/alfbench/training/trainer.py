"""Training that can be stopped and resumed, and keeps its best weights on validation."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import torch
from torch import Tensor, optim

from alfbench.batch import Batch
from alfbench.data.images import Images
from alfbench.errors import InputError
from alfbench.files import replacing
from alfbench.metrics import Error
from alfbench.network import Network
from alfbench.tensors import chunks, resident, seeded
from alfbench.training.checkpoint import Checkpoint, Record
from alfbench.training.convolutions import exact_convolutions
from alfbench.training.embedding import embed_images
from alfbench.training.lessons import POOL_PER_CLASS, Lessons, lesson_shape, random_support

VALIDATION_IMAGES = 2000
VALIDATION_EPISODES = 500
IMAGE_EPISODES = 200  # in their place, where each must be embedded anew
BASE_IMAGES_PER_CLASS = 100

_OPTIMISERS: dict[str, Callable[..., optim.Optimizer]] = {
    "Adam": optim.Adam,
    "Adagrad": optim.Adagrad,
    "SGD": partial(optim.SGD, momentum=0.9),
    "Nesterov": partial(optim.SGD, momentum=0.9, nesterov=True),
}


class Trainer:
    """An update depends only on the seed and its number, so a resumed run is the same run."""

    def __init__(self, network: Network, lessons: Lessons, val: Images) -> None:
        self.network, self.lessons, self.run = network, lessons, lessons.run
        recipe, self.device = self.run.recipe, lessons.device
        ways, shots = min(lessons.ways, 5), min(recipe.shots, 5)
        self.val = val.first(max(math.ceil(VALIDATION_IMAGES / len(val.class_names)), shots + 15))
        queries = min(15, max(int(self.val.class_sizes.min()) - shots, 1))
        self.val_shape = lesson_shape(self.val, ways, shots, queries, POOL_PER_CLASS)
        if recipe.bfloat16:
            network.use_bfloat16()
        trained = [weight for weight in network.parameters() if weight.requires_grad]
        if not trained:
            raise InputError(f"{self.run.learner} on {self.run.backbone} has no weights to train")
        self.optimiser = _OPTIMISERS[recipe.optimiser](trained, weight_decay=recipe.weight_decay)
        self.update = 0
        self.best: Checkpoint | None = None

    @exact_convolutions()
    def step(self) -> None:
        self.optimiser.param_groups[0]["lr"] = self.run.recipe.rate(self.update)
        self.optimiser.zero_grad()
        with seeded(int(self.lessons.streams(self.update, "dropout").bits()[0]), self.device):
            for loss in self.network.train().losses(self.lessons, self.update):
                loss.backward()
        self.optimiser.step()
        self.update += 1

    @property
    def has_diverged(self) -> bool:
        return not all(weight.isfinite().all() for weight in self.network.parameters())

    @torch.no_grad()
    @exact_convolutions()
    def validate(self) -> Checkpoint:
        """Score random supports on the validation classes, and return the best weights so far."""
        network = self.network.eval()
        network.calibrate(lambda: self._embedded(self.lessons.source.first(BASE_IMAGES_PER_CLASS)))
        score = torch.cat(list(self._validation_scores())).mean().item()
        sign = -1 if isinstance(network.metric, Error) else 1
        if self.best is None or sign * score > sign * self.best.record.validation_score:
            record = Record(**dict(self.run), update=self.update, validation_score=score)
            self.best = Checkpoint({k: v.clone() for k, v in self._weights().items()}, record)
        return self.best

    def _validation_scores(self) -> Iterable[Tensor]:
        network, val, shape = self.network, self.val, self.val_shape
        head = network if network.reads_images else network.head
        inputs = resident(val.pixels, self.device) if network.reads_images else self._embedded(val)
        numbers = range(IMAGE_EPISODES if network.reads_images else VALIDATION_EPISODES)
        cost = shape.ways * shape.queries * inputs[0].numel()
        for span in chunks(len(numbers), cost, self.device):
            seed = self.run.seed
            batch = Batch(inputs, val.class_sizes, head, shape, seed, numbers[span], self.device)
            batch.targets = None if val.targets is None else torch.as_tensor(val.targets)
            yield batch.score(random_support(batch, self.run.stratified), batch.queries)

    def _embedded(self, images: Images) -> Tensor:
        return torch.as_tensor(embed_images(self.network, images), device=self.device)

    def _weights(self) -> dict[str, Tensor]:
        weights, frozen = self.network.state_dict(), self.network.frozen_backbone
        return {k: v for k, v in weights.items() if not (frozen and k.startswith("backbone."))}

    def save(self, path: Path) -> None:
        assert self.best is not None
        state = {
            "update": self.update,
            "weights": self._weights(),
            "optimiser": self.optimiser.state_dict(),
            "best_weights": self.best.weights,
            "best_record": self.best.record.model_dump_json(),
        }
        torch.save(state, buffer := BytesIO())  # it would not report a full disk as such
        with replacing(path) as temporary:
            temporary.write_bytes(buffer.getbuffer())

    def resume(self, path: Path) -> None:
        try:
            with ZipFile(path) as archive:  # torch does not check its own checksums
                if archive.testzip():
                    raise ValueError("its content has changed")
            state = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # torch.load has no one error for a damaged file
            raise InputError(f"{path}: damaged; delete it to train from the start") from error
        self.update = state["update"]
        self.network.load_state_dict(self.network.state_dict() | state["weights"])
        self.optimiser.load_state_dict(state["optimiser"])
        record = Record.model_validate_json(state["best_record"])
        self.best = Checkpoint(state["best_weights"], record)
