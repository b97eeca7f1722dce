"""Loads what stages run on, so that runs which start together train and embed it once."""

from typing import Any

import torch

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


def bank_facts(material: Material) -> dict[str, Any]:
    """What the manifest says of it."""
    bank, validation = material.bank, material.validation
    training = bank.provenance.get("training")
    if training:
        training = Record.model_validate(training).model_dump(mode="json", exclude={"seen_classes"})
    return {
        "metric": material.head.metric.name,
        "features": bank.digest,
        "examples": len(bank.features),
        "repeats": bank.repeats,
        "validation": validation and validation.digest,
        "images": bank.provenance.get("images"),
        "weights": bank.provenance.get("weights"),
        "training": training,
    }
