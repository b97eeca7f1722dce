"""A backbone under a head: a predictor whose inputs are images."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import torch
from jaxtyping import Float, UInt8
from torch import Tensor, nn
from torch.nn.functional import interpolate

from alfbench.backbone import batch_norms
from alfbench.head import Head, Inputs, Sizes
from alfbench.side_by_side import SideBySide, fold
from alfbench.tensors import chunks
from alfbench.training.lessons import Lessons

Stack = UInt8[Tensor, "episode image height width channel"]

ACTIVATIONS_PER_PIXEL = 24  # roughly, to size a group of episodes
LEAST_BATCH = 16  # with more at 84 pixels, activations outgrow what the allocator keeps


class Network(Head):
    """It is trained on episodes. Subclass it to adapt the backbone, or to train it otherwise."""

    episodic: ClassVar[bool] = True  # so stratified and unstratified training differ
    adapts: ClassVar[bool] = False  # its features depend on the support
    frozen_backbone: ClassVar[bool] = False  # so a checkpoint need not hold it

    def __init__(self, backbone: nn.Module, head: Head, side: int, foldable: bool) -> None:
        super().__init__()
        self.backbone, self.head, self.metric = backbone, head, head.metric
        self.regresses = head.regresses
        self.side, self.foldable, self.transductive = side, foldable, False
        self._has_batch_norm = bool(batch_norms(backbone))
        self.placement: Tensor  # it follows the network from device to device, and type to type
        self.register_buffer("placement", torch.empty(0), persistent=False)

    @property
    def reads_images(self) -> bool:
        """If not, an image's features never change: it is embedded once, and `head` suffices."""
        return self.adapts or self.transductive

    @torch.no_grad()
    def dim(self) -> int:
        blank = torch.zeros(1, self.side, self.side, 3, dtype=torch.uint8)
        return self.eval().embed(blank.to(self.placement.device)).shape[1]

    def use_bfloat16(self) -> None:
        """For the backbone's products. Weights, batch statistics and the head stay as they are."""
        forward = self.backbone.forward

        def mixed(images: Tensor) -> Tensor:
            with torch.autocast(images.device.type, torch.bfloat16):
                return forward(images).to(images.dtype)

        self.backbone.forward = mixed

    def build(self, sizes: Sizes) -> None:
        self.head.build(sizes)

    def calibrate(self, base: Callable[[], Float[Tensor, "example dim"]]) -> None:
        self.head.calibrate(base)

    def logits(self, support: Stack, labels: Tensor, queries: Stack, ways: int) -> Tensor:
        features = self.embed_episodes(torch.cat([support, queries], dim=1))
        support, queries = features.tensor_split([support.shape[1]], dim=1)
        return self.head.logits(support, labels, queries, ways)

    def prior(self, inputs: Inputs, ways: int) -> Tensor:
        return self.head.prior(self.embed_episodes(inputs), ways)

    def first_features(self, pool: Inputs) -> Tensor | None:
        """A network that is being trained has no bank, so it always embeds the pool."""
        if not (self.transductive or self.training):
            return None
        features = self.embed_episodes(pool)
        seen = self.head.first_features(features)
        return features if seen is None else seen

    def losses(self, lessons: Lessons, update: int) -> Iterator[Tensor]:
        """Parts of one update's loss. Each is differentiated before the next is computed."""
        recipe, (support, queries) = lessons.recipe, lessons.episodes(self, update)
        for span in self.groups(support.features, queries.features):
            logits = self.logits(
                support.features[span], support.labels[span], queries.features[span], lessons.ways
            )
            losses = self.metric.loss(
                logits / recipe.temperature, queries.labels[span], recipe.label_smoothing
            )
            yield losses.sum() / recipe.episodes

    def embed(
        self, pixels: UInt8[Tensor, "image height width channel"]
    ) -> Float[Tensor, "image dim"]:
        """Outside training, batch norm uses its running statistics: no image affects another."""
        return self.backbone(self.prepared(pixels[None])).flatten(1)

    def embed_episodes(self, pixels: Stack) -> Float[Tensor, "episode image dim"]:
        """In training, or if transductive, an episode's images are normalised by one another."""
        if self._shares_statistics:
            parts = [pixels[span] for span in self.groups(pixels)]
            return torch.cat([self.copies(len(part))(self.prepared(part)) for part in parts])
        images = pixels.flatten(0, 1)
        features = [self.embed(images[span]) for span in self.batches(len(images))]
        return torch.cat(features).unflatten(0, pixels.shape[:2])

    def copies(self, episodes: int) -> SideBySide:
        return SideBySide(self.backbone, episodes)

    def prepared(self, pixels: Stack) -> Float[Tensor, "image episode_channel side side"]:
        """Values from 0 to 1. Memory stays channels-last, where convolutions are fastest."""
        colour = pixels.expand(*pixels.shape[:-1], 3)
        images = fold(colour).permute(0, 3, 1, 2).to(self.placement.dtype) / 255
        if images.shape[2:] == (self.side, self.side):
            return images
        shrinks = images.shape[2] > self.side
        return interpolate(images, self.side, mode="bicubic", antialias=shrinks).clamp_(0, 1)

    def groups(self, *stacks: Stack) -> list[slice]:
        """The episodes that go through the backbone together."""
        episodes, images = len(stacks[0]), sum(stack.shape[1] for stack in stacks)
        if self.one_at_a_time:
            return [slice(episode, episode + 1) for episode in range(episodes)]
        cost = images * self.side**2 * ACTIVATIONS_PER_PIXEL
        return chunks(episodes, cost, self.placement.device)

    def batches(self, images: int, episodes: int = 1) -> list[slice]:
        """The images that go through the backbone together, where they do not affect each other."""
        cost = episodes * self.side**2 * ACTIVATIONS_PER_PIXEL
        return chunks(images, cost, self.placement.device, least=LEAST_BATCH)

    @property
    def one_at_a_time(self) -> bool:
        """Episodes need weights or statistics of their own, and cannot lie side by side."""
        return not self.foldable and (self.adapts or self._shares_statistics)

    @property
    def _shares_statistics(self) -> bool:
        return self._has_batch_norm and (self.transductive or self.training)
