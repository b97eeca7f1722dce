"""Where a cell's features come from: a file, a bundled bank, or images and a checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import torch

from alfbench import registry
from alfbench.data.banks import Bank, read_bank
from alfbench.data.images import Images, refuse_shared_classes
from alfbench.episodes import Rows
from alfbench.errors import InputError
from alfbench.files import home
from alfbench.hashing import code_digest, digest
from alfbench.suite.choices import ChosenLearner
from alfbench.suite.document import Document
from alfbench.suite.schema import DatasetEntry
from alfbench.training.checkpoint import Checkpoint, checkpoint_stem, default_checkpoint
from alfbench.training.embedding import embed_to_file


class NotApplicable(Exception):
    """A combination that has no meaning. The plan lists it, with this reason."""


@dataclass(frozen=True, eq=False)
class Source:
    """What planning needs is known at once. The features may yet have to be computed."""

    origin: str
    class_names: tuple[str, ...]
    class_sizes: Rows
    # Given a device and whether to show progress: the bank, and one of validation classes.
    load: Callable[[torch.device, bool], tuple[Bank, Bank | None]]


class Sources:
    """Finds the sources for one suite, and reads each file once."""

    def __init__(self, document: Document, data: Path | None) -> None:
        self._document, self._data = document, data
        self._bank = cache(read_bank)
        self._images = cache(_read_images)
        self._from_files = cache(self._from_files)  # type: ignore[method-assign]
        self._from_images = cache(self._from_images)  # type: ignore[method-assign]

    def find(self, entry: DatasetEntry, chosen: ChosenLearner, stratified: bool) -> Source:
        has_backbone, path = chosen.learner.backbone is not None, self._document.path
        if entry.features:
            if has_backbone:
                raise NotApplicable("its backbone needs images, and this is a features file")
            validation = path(entry.validation) if entry.validation else None
            if validation == path(entry.features):
                raise InputError("`validation` must be another file than `features`")
            return self._from_files(path(entry.features), validation, entry.features)
        if not has_backbone:
            raise NotApplicable("a head alone needs a features file, and these are images")

        dataset = (entry.images or entry.name).lower()
        if chosen.learner.bundled and not chosen.checkpoints:
            stem = checkpoint_stem(dataset, chosen.name, stratified)
            bank, val = (chosen.learner.bundled / f"{stem}-{s}.npz" for s in (entry.split, "val"))
            if bank.exists() and not entry.path:
                return self._from_files(bank, val, f"bundled {bank.stem}")
        checkpoint = _find_checkpoint(chosen, dataset, stratified)
        images = path(entry.path) if entry.path else self._data
        return self._from_images(chosen, checkpoint, dataset, images, entry.split)

    def _from_files(self, path: Path, validation_path: Path | None, origin: str) -> Source:
        bank = self._bank(path)
        validation = self._bank(validation_path) if validation_path else None
        if training := bank.provenance.get("training"):
            trained = registry.load("dataset", training["dataset"]).classes("train")
            refuse_shared_classes(trained, bank.class_names, f"{path} and its backbone's training")
        if validation and validation.features.shape[1] != bank.features.shape[1]:
            raise InputError(f"{validation_path}: its features have another length than {path}'s")
        if validation and validation.named and validation is not bank:
            both = f"{validation_path} and {path}"
            refuse_shared_classes(validation.class_names, bank.class_names, both)
        return Source(origin, bank.class_names, bank.class_sizes, lambda *_: (bank, validation))

    def _from_images(
        self, chosen: ChosenLearner, checkpoint: Path, dataset: str, path: Path | None, split: str
    ) -> Source:
        record = Checkpoint.read(checkpoint).record
        if (record.dataset, split) != (dataset, "val"):
            tested = registry.load("dataset", dataset).classes(split)
            refuse_shared_classes(record.seen_classes, tested, f"{checkpoint} and {dataset}")
        images, validation = self._images(dataset, path, split)

        def load(device: torch.device, progress: bool) -> tuple[Bank, Bank | None]:
            embedded = partial(_embedded, chosen, checkpoint, device, progress)
            return embedded(images), None if split == "all" else embedded(validation)

        origin = f"images embedded by {checkpoint.name}"
        return Source(origin, images.class_names, images.class_sizes, load)


def _read_images(dataset: str, path: Path | None, split: str) -> tuple[Images, Images]:
    images, validation = registry.load("dataset", dataset).load(path, split, "val")
    return images, validation.first(200)


def _find_checkpoint(chosen: ChosenLearner, dataset: str, stratified: bool) -> Path:
    kind = "stratified" if stratified else "unstratified"
    if not chosen.checkpoints:
        default = default_checkpoint(dataset, chosen.name, stratified)
        places = [chosen.learner.bundled / default.name] if chosen.learner.bundled else []
        if found := [path for path in [*places, default] if path.exists()]:
            return found[0]
        command = f"alfbench train {chosen.name} {dataset} --{kind}"
        raise InputError(f"{chosen.name} has no {kind} checkpoint for {dataset}; run `{command}`")

    records = {path: Checkpoint.read(path).record for path in chosen.checkpoints}
    for path, record in records.items():
        if record.learner != chosen.name:
            raise InputError(f"{path}: is a checkpoint of {record.learner}, not of {chosen.name}")
    fitting = [path for path, record in records.items() if record.stratified == stratified]
    if len(fitting) > 1:
        raise InputError(
            f"{fitting[0]} and {fitting[1]} are both {kind}; give each its own learner"
        )
    if not fitting:
        raise NotApplicable(f"none of the learner's checkpoints is {kind}")
    return fitting[0]


def _embedded(
    chosen: ChosenLearner, checkpoint: Path, device: torch.device, progress: bool, images: Images
) -> Bank:
    code = code_digest(chosen.learner.backbone.__module__), code_digest(embed_to_file.__module__)
    path = home() / "banks" / f"{digest(checkpoint, images.digest, code, device.type)}.npz"
    try:
        return read_bank(path)
    except InputError:  # not there yet, or damaged
        embed_to_file(chosen.learner, checkpoint, images, path, device=device, progress=progress)
        return read_bank(path)
