"""`alfbench embed`."""

from pathlib import Path

from alfbench import registry
from alfbench.errors import InputError
from alfbench.tensors import resolve_device
from alfbench.training.checkpoint import Checkpoint
from alfbench.training.embedding import embed_to_file


def embed(
    checkpoint: str | Path,
    out: str | Path,
    *,
    dataset: str | None = None,
    split: str = "test",
    data: str | Path | None = None,
    per_class: int | None = None,
    compact: bool = False,
    device: str = "auto",
    progress: bool = False,
) -> Path:
    """Write a features file for one split: by default, the test classes of the training set."""
    checkpoint, out = Path(checkpoint), Path(out)
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out}: the name of a features file ends in .npz")
    if per_class is not None and per_class < 1:
        raise InputError(f"images per class must be at least 1, not {per_class}")
    record, target = Checkpoint.read(checkpoint).record, resolve_device(device)
    learner = registry.load("learner", record.learner)
    source = registry.load("dataset", dataset or record.dataset)
    [images] = source.load(Path(data) if data else None, split.lower())
    images = images.first(per_class) if per_class else images
    embed_to_file(
        learner, checkpoint, images, out, device=target, progress=progress, compact=compact
    )
    return out
