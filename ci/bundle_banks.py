"""Embed checkpoints or a pretrained backbone into the bundled banks, and rewrite their manifest.

python ci/bundle_banks.py CHECKPOINT... [--per-class N] [--data FOLDER]
python ci/bundle_banks.py --backbone dinov2-small --dataset fc100
"""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

import alfbench
from alfbench.data.banks import read_bank
from alfbench.hashing import file_digest
from alfbench.training.checkpoint import Checkpoint, checkpoint_stem
from alfbench_baselines.bundle import BANKS

VALIDATION_PER_CLASS = 200


def bundle(
    checkpoints: Annotated[list[Path] | None, typer.Argument()] = None,
    backbone: str | None = None,
    dataset: str | None = None,
    data: Path | None = None,
    per_class: int | None = None,
    bfloat16: bool = False,
) -> None:
    stems: dict[str, Path | None] = {f"{dataset}-{backbone}": None} if backbone else {}
    for checkpoint in checkpoints or []:
        record = Checkpoint.read(checkpoint).record
        stem = checkpoint_stem(record.dataset, record.learner, record.stratified)
        stems[stem] = shutil.copyfile(checkpoint, BANKS / f"{stem}.safetensors")
    for stem, weights in stems.items():
        for split, count in (("test", per_class), ("val", VALIDATION_PER_CLASS)):
            images = {"dataset": dataset, "split": split, "data": data, "per_class": count}
            out = BANKS / f"{stem}-{split}.npz"
            alfbench.embed(
                weights, out, backbone=backbone, compact=True, bfloat16=bfloat16, **images
            )
    files = {path.name: _entry(path) for path in sorted(BANKS.iterdir()) if path.suffix != ".json"}
    (BANKS / "manifest.json").write_text(json.dumps({"format": 2, "files": files}, indent=2) + "\n")


def _entry(path: Path) -> dict[str, object]:
    if path.suffix == ".npz":
        origin = {key: read_bank(path).provenance[key] for key in ("images", "weights")}
    else:
        origin = Checkpoint.read(path).record.model_dump(exclude={"format", "seen_classes"})
    return {"sha256": file_digest(path), **origin}


if __name__ == "__main__":
    typer.run(bundle)
