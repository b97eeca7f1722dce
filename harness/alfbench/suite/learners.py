"""From a suite's entry for a learner to what it stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from alfbench import registry
from alfbench.backbone import Backbone, find_backbone
from alfbench.errors import InputError
from alfbench.head import Head
from alfbench.learner import Learner
from alfbench.method import Method, settable
from alfbench.suite.choices import choose_method
from alfbench.suite.document import Document, Place
from alfbench.suite.parameters import checked, labelled
from alfbench.suite.schema import BadKey, Choice, LearnerOptions, known_keys, located
from alfbench.training.course import can_be_unstratified

# The options that can tell two entries for one learner apart, and so go into its label.
_IN_LABEL = {"backbone", "trained_on", "picker", "transductive"}


@dataclass(frozen=True, eq=False)
class ChosenLearner:
    label: str
    name: str
    learner: Learner
    options: LearnerOptions
    head: Callable[[], Head]  # with the suite's settings
    head_key: tuple[str, str]
    backbone: Backbone | None  # if the suite names one
    picker: Method | None
    checkpoints: tuple[Path, ...]
    weights: Path | None

    @property
    def is_frozen(self) -> bool:
        """Its backbone is used as it came, with no training by alfbench."""
        must_train = self.learner.network.frozen_backbone or self.learner.head().needs_training
        if self.checkpoints or self.options.recipe or must_train:
            return False
        return bool(self.weights or (self.backbone and self.backbone.ready))

    @property
    def can_be_unstratified(self) -> bool:
        trains = self.learner.backbone is not None and not self.is_frozen
        return trains and can_be_unstratified(self.learner)

    @property
    def reads_images(self) -> bool:
        return self.options.transductive or (self.learner.network.adapts and not self.options.head)


def choose_learner(choice: Choice, document: Document, place: Place) -> ChosenLearner:
    here, name = (*place, choice.name), choice.name.lower()
    other_head = next((str(v) for k, v in choice.options.items() if k.lower() == "head" and v), "")
    with document.at(*here):
        learner: Learner = registry.load("learner", name)
        head = registry.load("learner", other_head or name).head
    fields = list(LearnerOptions.model_fields)
    try:
        given = known_keys(choice.options, [*fields, *settable(head)], "field")
        options = LearnerOptions.model_validate({k: v for k, v in given.items() if k in fields})
    except BadKey as error:
        raise document.error((*here, error.key), str(error)) from None
    except ValidationError as error:
        raise located(error, document, *here) from None
    settings = checked(head, {k: v for k, v in given.items() if k not in fields}, document, here)
    picker = choose_method(options.picker, document, (*here, "picker")) if options.picker else None
    with document.at(*here):
        backbone = find_backbone(options.backbone, document.folder) if options.backbone else None
        _refuse_mismatches(learner, backbone, options)
        if (options.head or options.weights) and head().needs_training:
            raise InputError(f"{other_head or name} has to be trained with its backbone")
        if options.transductive and head().reads_pool:
            raise InputError("a head that learns from the pool cannot also be `transductive`")

    shown = options.model_dump(include=_IN_LABEL, exclude_defaults=True) | settings
    shown |= {"picker": picker.label} if picker else {}
    title = f"{name}+{other_head.lower()}" if other_head else name
    if backbone and not learner.backbone:
        title = f"{Path(shown.pop('backbone')).name.lower().removesuffix('.py')}+{name}"
    return ChosenLearner(
        label=options.name or labelled(title, shown),
        name=name,
        learner=learner,
        options=options,
        head=partial(head, **settings),
        head_key=(other_head.lower() or name, repr(settings)),
        backbone=backbone,
        picker=picker,
        checkpoints=tuple(map(document.path, options.checkpoint)),
        weights=document.path(options.weights) if options.weights else None,
    )


def _refuse_mismatches(
    learner: Learner, backbone: Backbone | None, options: LearnerOptions
) -> None:
    if learner.backbone is None:
        if options.head or options.checkpoint or options.recipe:
            raise InputError(
                "this is a head alone, so it takes neither `head` nor `checkpoint` nor `recipe`"
            )
        if backbone is None and (options.weights or options.transductive):
            raise InputError("this is a head alone: name a `backbone` for it")
        if backbone and not (backbone.ready or options.weights):
            raise InputError(f"{backbone.name} has no weights of its own: name some as `weights`")
    if learner.network.frozen_backbone and (options.weights or options.transductive):
        raise InputError("its backbone stays as published: no `weights`, and not `transductive`")
    if options.pixels and backbone and backbone.pretraining:
        raise InputError(f"{backbone.name} scales its pixels itself, so it takes no `pixels`")
    if options.weights and not (backbone and backbone.ready) and options.pixels is None:
        raise InputError(
            "say what `pixels` the weights were trained on: 0-1, 0-255 or imagenet "
            "(learn2learn's default is 0-255 for miniImageNet and 0-1 for FC100)"
        )
