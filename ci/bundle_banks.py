"""Embed checkpoints into the bundled banks, and rewrite their manifest.

python ci/bundle_banks.py CHECKPOINT... [--data CIFAR_FOLDER]
"""

import json
import shutil
from pathlib import Path

import typer

import alfbench
from alfbench.data.banks import read_bank
from alfbench.hashing import file_digest
from alfbench.training.checkpoint import Checkpoint, checkpoint_stem

BANKS = Path(__file__).parents[1] / "baselines" / "alfbench_baselines" / "banks"
VALIDATION_PER_CLASS = 200


def bundle(checkpoints: list[Path], data: Path | None = None) -> None:
    for checkpoint in checkpoints:
        record = Checkpoint.read(checkpoint).record
        stem = checkpoint_stem(record.dataset, record.learner, record.stratified)
        shutil.copyfile(checkpoint, BANKS / f"{stem}.safetensors")
        for split, per_class in (("test", None), ("val", VALIDATION_PER_CLASS)):
            out = BANKS / f"{stem}-{split}.npz"
            alfbench.embed(
                checkpoint, out, split=split, data=data, per_class=per_class, compact=True
            )
    manifest = {"format": 1, "checkpoints": list(map(_entry, sorted(BANKS.glob("*.safetensors"))))}
    (BANKS / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def _entry(checkpoint: Path) -> dict[str, object]:
    banks = [
        {
            "file": path.name,
            "sha256": file_digest(path),
            "images": read_bank(path).provenance["images"],
        }
        for path in sorted(BANKS.glob(f"{checkpoint.stem}-*.npz"))
    ]
    training = Checkpoint.read(checkpoint).record.model_dump(exclude={"format", "seen_classes"})
    return {"file": checkpoint.name, "sha256": file_digest(checkpoint), **training, "banks": banks}


if __name__ == "__main__":
    typer.run(bundle)
