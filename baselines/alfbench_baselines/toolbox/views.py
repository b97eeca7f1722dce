"""SimCLR's distortions, with every image of a batch distorted differently in one pass."""

import math

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

Images = Float[Tensor, "image 3 height width"]

SMALLEST_AREA, WIDEST_RATIO = 0.2, 4 / 3
JITTER, HUE_TURNS, JITTER_SHARE, GREY_SHARE = 0.4, 0.1, 0.8, 0.2


def random_views(images: Images) -> Images:
    return _recoloured(_cropped(images)).contiguous(memory_format=torch.channels_last)


def _cropped(images: Images) -> Images:
    area, ratio, across, down, flip = torch.rand(5, len(images), device=images.device)
    area, ratio = SMALLEST_AREA + (1 - SMALLEST_AREA) * area, WIDEST_RATIO ** (2 * ratio - 1)
    width, height = (area * ratio).sqrt().clamp(max=1), (area / ratio).sqrt().clamp(max=1)
    zero = torch.zeros_like(area)
    rows = [
        *(width.where(flip < 0.5, -width), zero, (1 - width) * (2 * across - 1)),
        *(zero, height, (1 - height) * (2 * down - 1)),
    ]
    grid = affine_grid(torch.stack(rows, 1).view(-1, 2, 3), list(images.shape), False)
    return grid_sample(images, grid, padding_mode="border", align_corners=False)


def _recoloured(images: Images) -> Images:
    jittered, greyed, *draws = torch.rand(6, len(images), 1, 1, 1, device=images.device)
    brightness, contrast, saturation, hue = ((2 * d - 1) * (jittered < JITTER_SHARE) for d in draws)
    images = images * (1 + JITTER * brightness)
    images = images.mean((1, 2, 3), keepdim=True).lerp(images, 1 + JITTER * contrast)
    # A change of hue is a rotation about the grey axis.
    grey, angle = images.mean(1, keepdim=True), 2 * math.pi * HUE_TURNS * hue
    across = (images.roll(1, 1) - images.roll(-1, 1)) / math.sqrt(3)
    colour = (images - grey) * angle.cos() + across * angle.sin()
    return (grey + colour * (1 + JITTER * saturation) * (greyed >= GREY_SHARE)).clamp(0, 1)
