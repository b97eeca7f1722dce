"""Finds what a cell runs on: a features file, a bundled bank, or images and weights."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from alfbench.data.banks import Bank, read_bank
from alfbench.data.finding import find_dataset
from alfbench.data.images import Images, refuse_shared_classes
from alfbench.errors import InputError, NotApplicable
from alfbench.model import Model, Trained
from alfbench.model_search import find_models
from alfbench.source import Banks, Pictures, Source
from alfbench.suite.document import Document
from alfbench.suite.learners import ChosenLearner
from alfbench.suite.schema import DatasetEntry
from alfbench.training.checkpoint import Record
from alfbench.training.course import find_recipe

VALIDATION_PER_CLASS = 200


class Sources:
    """Finds the sources for one suite, and reads each file once."""

    def __init__(
        self, document: Document, entries: Sequence[DatasetEntry], data: Path | None
    ) -> None:
        self._document, self._entries, self._data = document, entries, data
        self._bank, self._images = cache(read_bank), cache(_read_images)
        self._models = cache(find_models)
        self._from_files = cache(self._from_files)  # type: ignore[method-assign]
        self._from_model = cache(self._from_model)  # type: ignore[method-assign]

    def find(
        self, entry: DatasetEntry, chosen: ChosenLearner, stratified: bool, shots: int
    ) -> list[Source]:
        """One for each training seed."""
        has_backbone, path = bool(chosen.learner.backbone or chosen.backbone), self._document.path
        if entry.features:
            if has_backbone:
                raise NotApplicable("its backbone needs images, and this is a features file")
            if chosen.head().regresses:
                raise NotApplicable("it cannot do classification")
            validation = path(entry.validation) if entry.validation else None
            if validation == path(entry.features):
                raise InputError("`validation` must be another file than `features`")
            return [
                self._from_files(chosen, None, path(entry.features), validation, entry.features)
            ]
        if not has_backbone:
            raise NotApplicable("a head alone needs a features file, and these are images")

        dataset, options = entry.source, chosen.options
        data = path(entry.path) if entry.path else self._data
        metric = find_dataset(dataset, data).metric
        if chosen.head().regresses != (metric is not None):
            raise NotApplicable(f"it cannot do {'regression' if metric else 'classification'}")
        trained_on = (options.trained_on or dataset).lower()
        recipe = None
        if options.recipe:
            recipe = find_recipe(
                chosen.learner, options.recipe, options.updates, options.bfloat16, shots
            )
        training_data = data if trained_on == dataset else self._path_of(trained_on)
        stratified = stratified or not chosen.can_be_unstratified
        return [
            self._from_model(chosen, model, dataset, data, entry.split, bool(entry.path))
            for model in self._models(chosen, trained_on, training_data, recipe, stratified)
        ]

    def _path_of(self, dataset: str) -> Path | None:
        paths = [entry.path for entry in self._entries if entry.source == dataset and entry.path]
        return self._document.path(paths[0]) if paths else None

    def _from_model(
        self,
        chosen: ChosenLearner,
        model: Model,
        dataset: str,
        data: Path | None,
        split: str,
        own_images: bool,
    ) -> Source:
        stem = _bundled_stem(chosen, model, dataset)
        if stem and not own_images and not chosen.reads_images:
            bank, validation = (stem.with_name(f"{stem.name}-{s}.npz") for s in (split, "val"))
            if bank.exists():
                return self._from_files(chosen, model, bank, validation, f"bundled {bank.stem}")

        images, val_images = self._images(dataset, data, split)
        metric = find_dataset(dataset, data).metric or "accuracy"
        if isinstance(model, Trained):
            run = model.run
            if run.metric != metric:
                raise NotApplicable(f"it was trained to predict {run.metric}")
            seen = run.seen_classes[: run.classes if split == "val" else None]
            refuse_shared_classes(seen, images.class_names, f"{model.checkpoint} and {dataset}")
        if val_images is None or split == "val":
            _refuse_calibration(chosen, model)
        names, sizes = images.class_names, images.class_sizes
        return Pictures(
            chosen, dataset, model, model.origin, names, sizes, metric, images, val_images
        )

    def _from_files(
        self,
        chosen: ChosenLearner,
        model: Model | None,
        path: Path,
        validation_path: Path | None,
        origin: str,
    ) -> Source:
        bank = self._bank(path)
        validation = self._bank(validation_path) if validation_path else None
        if validation is None and chosen.head().needs_base:
            raise NotApplicable("its head needs a `validation` file to calibrate on")
        if validation is bank:
            _refuse_calibration(chosen, model)
        dataset = bank.provenance.get("dataset")
        if training := bank.provenance.get("training"):
            record = Record.model_validate(training)
            trained, dataset = record.seen_classes[: record.classes], dataset or record.dataset
            refuse_shared_classes(trained, bank.class_names, f"{path} and its backbone's training")
        if validation and validation is not bank:
            _check_validation(bank, validation, path, validation_path)
        names, sizes = bank.class_names, bank.class_sizes
        return Banks(chosen, dataset, model, origin, names, sizes, "accuracy", bank, validation)


def _bundled_stem(chosen: ChosenLearner, model: Model, dataset: str) -> Path | None:
    if isinstance(model, Trained):
        is_bundled = model.checkpoint.parent == chosen.learner.bundled and not chosen.checkpoints
        same = is_bundled and model.run.dataset == dataset
        return model.checkpoint.with_suffix("") if same else None
    folder = None if chosen.weights else model.backbone.bundled
    return folder and folder / f"{dataset}-{model.backbone.name}"


def _refuse_calibration(chosen: ChosenLearner, model: Model | None) -> None:
    """Where there are no classes but those that are scored."""
    calibrated = isinstance(model, Trained) and not chosen.options.head
    if chosen.head().needs_base and not calibrated:
        raise NotApplicable("its head needs other classes to calibrate on, and there are none")


def _check_validation(bank: Bank, validation: Bank, path: Path, other: Path | None) -> None:
    if validation.features.shape[1] != bank.features.shape[1]:
        raise InputError(f"{other}: its features have another length than {path}'s")
    if validation.named:
        refuse_shared_classes(validation.class_names, bank.class_names, f"{other} and {path}")


def _read_images(dataset: str, path: Path | None, split: str) -> tuple[Images, Images | None]:
    source = find_dataset(dataset, path)
    if split == "all" or not (source.metric or source.splits.get("val")):
        return source.load(path, split)[0], None
    images, validation = source.load(path, split, "val")
    return images, validation.first(VALIDATION_PER_CLASS)
