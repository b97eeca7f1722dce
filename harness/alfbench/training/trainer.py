"""Episodic training that can be stopped and resumed, and keeps its best weights on validation."""

import math
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from alfbench.data.images import Images
from alfbench.episodes import Shape, draw_episodes
from alfbench.errors import InputError
from alfbench.files import replacing
from alfbench.learner import Head
from alfbench.streams import Streams
from alfbench.tensors import chunks
from alfbench.training.batches import augment, network_input, random_support
from alfbench.training.checkpoint import Checkpoint, Provenance, Record
from alfbench.training.embedding import embed_images

POOL_PER_CLASS = 100  # what an unstratified support is drawn from
VALIDATION_IMAGES = 2000
VALIDATION_EPISODES = 500


class Trainer:
    """An update depends only on the seed and its number, so a resumed run is the same run."""

    def __init__(
        self, backbone: nn.Module, head: Head, run: Provenance, train: Images, val: Images
    ) -> None:
        self.backbone, self.head, self.run, self.train = backbone, head, run, train
        self.val = val.first(math.ceil(VALIDATION_IMAGES / len(val.class_names)))
        self.train_shape = self._shape(self.train, run.recipe.ways, run.recipe.queries)
        self.val_shape = self._shape(self.val, ways=5, queries=15)
        self.device = next(backbone.parameters()).device
        self.optimiser = getattr(torch.optim, run.recipe.optimiser)(backbone.parameters())
        self.update = 0
        self.best: Checkpoint | None = None

    def _shape(self, images: Images, ways: int, queries: int) -> Shape:
        shots, smallest = self.run.recipe.shots, int(images.class_sizes.min())
        if smallest < shots + queries:
            name = images.class_names[images.class_sizes.argmin()]
            raise InputError(
                f"class {name!r} is too small to train with: {shots + queries} images needed "
                f"({shots} shots + {queries} queries), {smallest} present"
            )
        pool = min(POOL_PER_CLASS, smallest - queries)
        return Shape(min(ways, len(images.class_names)), pool, queries, initial=shots)

    def step(self) -> None:
        recipe, shape = self.run.recipe, self.train_shape
        number = range(self.update, self.update + 1)
        episode = draw_episodes(self.train.class_sizes, shape, self.run.seed, number)
        support, labels = random_support(episode, self.run.stratified)
        pixels = self._tensor(self.train.pixels[np.hstack([support, episode.queries])[0]])
        if recipe.augment:
            pixels = augment(pixels, Streams.of(number, "augment", self.run.seed))

        features = self.backbone.train()(network_input(pixels))[None]
        support_features, queries = features.tensor_split([support.shape[1]], dim=1)
        logits = self.head.logits(support_features, self._tensor(labels), queries, shape.ways)[0]
        targets = self._query_labels(shape)
        # A query whose class got no label cannot be learnt from: its loss is infinite.
        known = torch.isin(targets, self._tensor(labels))
        loss = cross_entropy(logits[known] / recipe.temperature, targets[known])

        decay = (1 + math.cos(math.pi * self.update / recipe.updates)) / 2
        rate = recipe.learning_rate * (decay if recipe.cosine_decay else 1)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.update += 1

    def validate(self) -> Checkpoint:
        """Score random supports on the validation classes, and return the best weights so far."""
        shape, numbers = self.val_shape, range(VALIDATION_EPISODES)
        features = self._tensor(embed_images(self.backbone, self.val))
        hits = []
        cost = shape.ways * shape.queries * features.shape[1]
        for span in chunks(len(numbers), cost, self.device):
            episodes = draw_episodes(self.val.class_sizes, shape, self.run.seed, numbers[span])
            support, labels = map(self._tensor, random_support(episodes, self.run.stratified))
            queries = features[self._tensor(episodes.queries)]
            logits = self.head.logits(features[support], labels, queries, shape.ways)
            hits.append(logits.argmax(2) == self._query_labels(shape))
        accuracy = 100 * torch.cat(hits).double().mean().item()
        if self.best is None or accuracy > self.best.record.validation_accuracy:
            record = Record(**dict(self.run), update=self.update, validation_accuracy=accuracy)
            self.best = Checkpoint(deepcopy(self.backbone.state_dict()), record)
        return self.best

    def save(self, path: Path) -> None:
        assert self.best is not None
        state = {
            "update": self.update,
            "backbone": self.backbone.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "best_weights": self.best.weights,
            "best_record": self.best.record.model_dump_json(),
        }
        with replacing(path) as temporary:
            torch.save(state, temporary)

    def resume(self, path: Path) -> None:
        try:
            state = torch.load(path, map_location=self.device, weights_only=True)
        except Exception as error:  # torch.load has no one error for a damaged file
            raise InputError(f"{path}: damaged; delete it to train from the start") from error
        self.update = state["update"]
        self.backbone.load_state_dict(state["backbone"])
        self.optimiser.load_state_dict(state["optimiser"])
        record = Record.model_validate_json(state["best_record"])
        self.best = Checkpoint(state["best_weights"], record)

    def _query_labels(self, shape: Shape) -> Tensor:
        return torch.arange(shape.ways, device=self.device).repeat_interleave(shape.queries)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
