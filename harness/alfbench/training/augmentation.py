"""Random changes to training images."""

import torch
from jaxtyping import UInt8
from torch import Tensor
from torch.nn.functional import pad

from alfbench.streams import Streams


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
