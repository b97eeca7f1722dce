"""Many episodes through one convolutional network at once, each with its own batch statistics.

Episodes lie side by side along the channel axis. A grouped convolution then gives each its own
weights, and plain batch norm its own statistics, with none of the copies that `vmap` makes.
"""

from collections.abc import Callable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional
from torch.overrides import TorchFunctionMode


class SideBySide(TorchFunctionMode):
    """`weights` holds a copy of the backbone's parameters for each episode, free to be replaced."""

    def __init__(self, backbone: nn.Module, episodes: int) -> None:
        self.backbone, self.episodes = backbone, episodes
        self.weights = {
            name: weight.expand(episodes, *weight.shape).flatten(0, min(weight.ndim, 1))
            for name, weight in backbone.named_parameters()
        }
        self._statistics: dict[int, tuple[Tensor, Tensor]] = {}
        self._reuse = False

    def __call__(
        self, images: Float[Tensor, "image episode_channel height width"], reuse: bool = False
    ) -> Float[Tensor, "episode image dim"]:
        """With `reuse`, images are normalised as the last call's were, and not by one another."""
        self._reuse = reuse
        with self:
            features = functional_call(self.backbone, self.weights, images)
        return features.reshape(len(images), self.episodes, -1).transpose(0, 1)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is functional.conv2d and self.episodes > 1:
            args = (*args[:-1], args[-1] * self.episodes)  # the last is `groups`
        elif func is functional.batch_norm:
            return self._batch_norm(*args, **kwargs)
        return func(*args, **kwargs or {})

    def _batch_norm(
        self,
        values: Tensor,
        running_mean: Tensor | None,
        running_var: Tensor | None,
        *,
        weight: Tensor | None,
        bias: Tensor | None,
        training: bool,
        momentum: float,
        eps: float,
    ) -> Tensor:
        layer = id(weight if running_mean is None else running_mean)
        if self._reuse:
            return functional.batch_norm(values, *self._statistics[layer], weight, bias, eps=eps)
        like = values if running_mean is None else running_mean
        mean, variance = like.new_zeros(values.shape[1]), like.new_ones(values.shape[1])
        # As a matrix: on channels-last maps, the sums in its second derivative crawl.
        last = values.movedim(1, -1)
        rows = functional.batch_norm(
            last.flatten(0, -2), mean, variance, weight, bias, True, 1.0, eps
        )
        # Running statistics describe the network before adaptation, so only the first call counts.
        if training and layer not in self._statistics:
            for running, own in ((running_mean, mean), (running_var, variance)):
                if running is not None:
                    running.lerp_(own.view(self.episodes, -1).mean(0), momentum)
        count = values.numel() // values.shape[1]
        self._statistics[layer] = mean, variance * ((count - 1) / count)
        return rows.view_as(last).movedim(-1, 1)


def fold(pixels: Tensor) -> Tensor:
    """From `[episode, image, height, width, channel]`, the same without the episode axis."""
    return torch.movedim(pixels, 0, 3).flatten(3)
