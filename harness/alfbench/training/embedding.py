"""Images to features."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from alfbench.data.banks import write_bank
from alfbench.data.images import Images
from alfbench.network import Network
from alfbench.progress import progress_bar
from alfbench.tensors import keep_freed_memory
from alfbench.training.convolutions import exact_convolutions


@torch.no_grad()
@exact_convolutions()
def embed_images(
    network: Network, images: Images, advance: Callable[[int], None] = lambda _: None
) -> NDArray[np.float32]:
    """Batch norm uses its running statistics, so no image's features depend on another image."""
    pixels, features = torch.from_numpy(images.pixels), []
    for span in network.eval().batches(len(pixels)):
        # A copy: a transformer's features are a view of all its tokens, and would keep them alive.
        embedded = network.embed(pixels[span].to(network.placement.device))
        features.append(embedded.to("cpu", copy=True))
        advance(len(features[-1]))
    return torch.cat(features).numpy()


def embed_to_file(
    network: Network,
    images: Images,
    out: Path,
    provenance: Mapping[str, Any],
    *,
    progress: bool,
    compact: bool = False,
) -> None:
    keep_freed_memory()
    with progress_bar(progress) as bar:
        task = bar.add_task("embedding", total=len(images.pixels))
        features = embed_images(network, images, lambda done: bar.advance(task, done))
    labels = np.repeat(images.class_names, images.class_sizes)
    write_bank(out, features, labels, {"images": images.digest, **provenance}, compact)
