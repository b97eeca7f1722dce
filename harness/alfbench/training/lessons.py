"""What a network is shown in each update. It depends on the seed and the update's number alone."""

import numpy as np
import torch
from jaxtyping import Int, UInt8
from torch import Tensor

from alfbench.batch import Batch
from alfbench.data.images import Images
from alfbench.episodes import Rows, Shape
from alfbench.errors import InputError, describe
from alfbench.head import Head
from alfbench.lookahead import Examples
from alfbench.method import Method
from alfbench.protocol import Labelling
from alfbench.streams import Streams
from alfbench.tensors import gather_rows, resident
from alfbench.training.augmentation import augment
from alfbench.training.checkpoint import Provenance

POOL_PER_CLASS = 100  # what an unstratified support is drawn from
PICKER_POOL_PER_CLASS = 20  # each update must embed it


class Lessons:
    def __init__(
        self, images: Images, run: Provenance, device: torch.device, picker: Method | None = None
    ) -> None:
        self.run, self.recipe, self.device, self.picker = run, run.recipe, device, picker
        self.source, self.pixels = images, resident(images.pixels, device)
        self.classes = np.repeat(np.arange(len(images.class_sizes)), images.class_sizes)
        self.targets = None if images.targets is None else resident(images.targets, device)
        recipe = run.recipe
        pool = max(PICKER_POOL_PER_CLASS, recipe.shots) if picker else POOL_PER_CLASS
        self.shape = lesson_shape(images, recipe.ways, recipe.shots, recipe.queries, pool)
        self.ways = self.shape.ways

    def episodes(self, network: Head, update: int) -> tuple[Examples, Examples]:
        """Supports and queries, as pixels."""
        numbers = range(update * self.recipe.episodes, (update + 1) * self.recipe.episodes)
        sizes, seed = self.source.class_sizes, self.run.seed
        batch = Batch(self.pixels, sizes, network, self.shape, seed, numbers, self.device)
        batch.targets = self.targets
        positions = (
            self._picked(batch) if self.picker else random_support(batch, self.run.stratified)
        )
        support, queries = batch.labelled(positions), batch.queries
        pixels = torch.cat([support.features, queries.features], dim=1)
        pixels = self._augmented(pixels.flatten(0, 1), update).view_as(pixels)
        first, second = pixels.tensor_split([positions.shape[1]], dim=1)
        return Examples(first, support.labels), Examples(second, queries.labels)

    def images(
        self, update: int
    ) -> tuple[UInt8[Tensor, "image height width 3"], Int[Tensor, " image"]]:
        """A plain batch, drawn with replacement, and its classes."""
        shares = self.streams(update, "images").uniform(self.recipe.batch)[0]
        rows: Rows = (shares * len(self.classes)).astype(np.int64)
        pixels = self._augmented(gather_rows(self.pixels, rows, self.device), update)
        return pixels, torch.as_tensor(self.classes[rows], device=self.device)

    def streams(self, update: int, purpose: str) -> Streams:
        return Streams.of([update], purpose, self.run.seed)

    def _augmented(self, pixels: Tensor, update: int) -> Tensor:
        return augment(pixels, self.streams(update, "augment")) if self.recipe.augment else pixels

    @torch.no_grad()
    def _picked(self, batch: Batch) -> Tensor:
        assert self.picker is not None
        batch.initial = batch.initial[:, :0]
        labelling = Labelling(batch, self.picker, by_class=self.run.stratified)
        try:
            return next(labelling.rounds([self.ways * self.recipe.shots]))
        except Exception as error:
            raise InputError(f"the picker {self.picker.label} failed: {describe(error)}") from error


def lesson_shape(images: Images, ways: int, shots: int, queries: int, pool: int) -> Shape:
    smallest = int(images.class_sizes.min())
    if smallest < shots + queries:
        name = images.class_names[images.class_sizes.argmin()]
        raise InputError(
            f"class {name!r} is too small to train with: {shots + queries} images needed "
            f"({shots} shots + {queries} queries), {smallest} present"
        )
    ways = min(ways, len(images.class_names))
    return Shape(ways, min(pool, smallest - queries), queries, initial=shots)


def random_support(batch: Batch, stratified: bool) -> Int[Tensor, "episode support"]:
    """The episodes' initial labels, or as many from the head of the shuffled pool."""
    if stratified:
        return batch.initial
    return torch.arange(batch.initial.shape[1], device=batch.device).expand_as(batch.initial)
