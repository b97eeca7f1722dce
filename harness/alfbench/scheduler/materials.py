"""Loads what stages run on, so that runs which start together train and embed it once."""

from typing import Any

import torch

from alfbench.hashing import code_digest, digest
from alfbench.head import Head
from alfbench.model import Trained
from alfbench.source import Material, Pictures, Source
from alfbench.store import exclusively
from alfbench.training.checkpoint import Record


def load_material(source: Source, device: torch.device, progress: bool) -> Material:
    if not isinstance(source, Pictures):
        return source.load(device, progress)
    model = source.model
    with exclusively(model.checkpoint.name if isinstance(model, Trained) else model.backbone.name):
        return source.load(device, progress)


def head_modules(head: Head) -> list[str]:
    return sorted({type(part).__module__ for part in head.modules() if isinstance(part, Head)})


def head_code(head: Head) -> str:
    return digest(*map(code_digest, head_modules(head)))


def bank_facts(material: Material) -> dict[str, Any]:
    """What the manifest says of it."""
    bank, validation = material.bank, material.validation
    training = bank.provenance.get("training")
    if training:
        training = Record.model_validate(training).model_dump(mode="json", exclude={"seen_classes"})
    return {
        "metric": material.head.metric.name,
        "head_code": head_code(material.head),
        "features": bank.digest,
        "examples": len(bank.features),
        "repeats": bank.repeats,
        "validation": validation and validation.digest,
        "images": bank.provenance.get("images"),
        "weights": bank.provenance.get("weights"),
        "training": training,
    }
