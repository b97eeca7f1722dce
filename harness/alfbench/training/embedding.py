"""Images to features."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from alfbench.data.banks import write_bank
from alfbench.data.images import Images
from alfbench.errors import InputError
from alfbench.hashing import file_digest
from alfbench.learner import Learner
from alfbench.progress import progress_bar
from alfbench.tensors import keep_freed_memory
from alfbench.training.batches import network_input
from alfbench.training.checkpoint import Checkpoint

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


def embed_to_file(
    learner: Learner,
    checkpoint: Path,
    images: Images,
    out: Path,
    *,
    device: torch.device,
    progress: bool,
    compact: bool = False,
) -> None:
    assert learner.backbone is not None
    trained, backbone = Checkpoint.read(checkpoint), learner.backbone().to(device)
    try:
        backbone.load_state_dict(trained.weights)
    except RuntimeError as error:
        raise InputError(f"{checkpoint}: its weights do not fit this learner's backbone") from error
    keep_freed_memory()
    with progress_bar(progress) as bar:
        task = bar.add_task("embedding", total=len(images.pixels))
        features = embed_images(backbone, images, lambda done: bar.advance(task, done))
    provenance = {
        "images": images.digest,
        "weights": file_digest(checkpoint),
        "training": trained.record.model_dump(mode="json"),
    }
    labels = np.repeat(images.class_names, images.class_sizes)
    write_bank(out, features, labels, provenance, compact)
