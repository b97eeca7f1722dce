"""Training episodes: which images, and how they are turned into a network's input."""

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor
from torch.nn.functional import pad

from alfbench.episodes import Episodes, Rows
from alfbench.streams import Streams


def network_input(
    pixels: UInt8[Tensor, "image height width 3"],
) -> Float[Tensor, "image 3 height width"]:
    """Values from 0 to 1. Memory stays channels-last, where convolutions are fastest."""
    return pixels.permute(0, 3, 1, 2) / 255


def augment(
    pixels: UInt8[Tensor, "image height width 3"], streams: Streams
) -> UInt8[Tensor, "image height width 3"]:
    """Shift each image by up to an eighth of its side, and mirror half of them."""
    count, height, width, _ = pixels.shape
    margin = height // 8
    down, across, flip = torch.as_tensor(streams.uniform(3, count, 1)[0], device=pixels.device)
    rows = torch.arange(height, device=pixels.device) + (down * (2 * margin + 1)).long()
    columns = torch.arange(width, device=pixels.device) + (across * (2 * margin + 1)).long()
    columns = torch.where(flip < 0.5, columns, columns.flip(1))
    padded = pad(pixels, (0, 0, margin, margin, margin, margin))
    images = torch.arange(count, device=pixels.device)
    return padded[images[:, None, None], rows[:, :, None], columns[:, None, :]]


def random_support(episodes: Episodes, stratified: bool) -> tuple[Rows, Rows]:
    """Rows and labels: the episodes' initial labels, or as many from the mixed pool."""
    positions = episodes.initial
    if not stratified:  # the pool is shuffled, so its head is a uniform sample
        positions = np.broadcast_to(np.arange(positions.shape[1]), positions.shape)
    return (
        np.take_along_axis(episodes.pool, positions, axis=1),
        np.take_along_axis(episodes.pool_labels, positions, axis=1),
    )
