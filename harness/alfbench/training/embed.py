"""`alfbench embed`."""

from pathlib import Path

from alfbench import registry
from alfbench.backbone import find_backbone
from alfbench.data.finding import find_dataset
from alfbench.errors import InputError
from alfbench.model import Frozen, Model, Trained
from alfbench.tensors import resolve_device
from alfbench.training.checkpoint import Checkpoint
from alfbench.training.embedding import embed_to_file


def embed(
    checkpoint: str | Path | None,
    out: str | Path,
    *,
    backbone: str | None = None,
    dataset: str | None = None,
    split: str = "test",
    data: str | Path | None = None,
    per_class: int | None = None,
    compact: bool = False,
    bfloat16: bool = False,
    device: str = "auto",
    progress: bool = False,
) -> Path:
    """Write a features file for one split: by default, the test classes of the training set.

    With no checkpoint, `backbone` must come with weights of its own.
    """
    out, target, path = Path(out), resolve_device(device), Path(data) if data else None
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out}: the name of a features file ends in .npz")
    if per_class is not None and per_class < 1:
        raise InputError(f"images per class must be at least 1, not {per_class}")
    own = find_backbone(backbone) if backbone else None
    model: Model
    if checkpoint:
        record = Checkpoint.read(Path(checkpoint)).record
        model = Trained.stored(Path(checkpoint), record, own)
        dataset = dataset or record.dataset
    elif own and own.ready and dataset:
        model = Frozen(own, own.side or find_dataset(dataset, path).side)
    else:
        raise InputError("name a checkpoint, or a pretrained --backbone and a --dataset")
    [images] = find_dataset(dataset, path).load(path, split.lower())
    images = images.first(per_class) if per_class else images
    provenance = {"dataset": dataset.lower(), "bfloat16": bfloat16, **model.provenance()}
    network = model.plain(registry.load("learner", "nearest-mean").head()).to(target)
    if bfloat16:
        network.use_bfloat16()
    embed_to_file(network, images, out, provenance, progress=progress, compact=compact)
    return out
