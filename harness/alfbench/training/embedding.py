"""Images to features."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from alfbench.data.images import Images
from alfbench.training.batches import network_input

BATCH = 100


@torch.no_grad()
def embed_images(
    backbone: nn.Module, images: Images, advance: Callable[[int], None] = lambda _: None
) -> NDArray[np.float32]:
    """Batch norm uses its running statistics, so no image's features depend on another image."""
    backbone.eval()
    device = next(backbone.parameters()).device
    features = []
    for batch in torch.from_numpy(images.pixels).split(BATCH):
        features.append(backbone(network_input(batch.to(device))).cpu())
        advance(len(batch))
    return torch.cat(features).numpy()
