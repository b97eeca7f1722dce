"""From a suite's names and options to the learners and methods that they stand for."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, unwrap
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from alfbench import registry
from alfbench.errors import InputError
from alfbench.hashing import code_digest
from alfbench.learner import Head, Learner
from alfbench.method import Method, settable
from alfbench.selector_file import load_selector_file
from alfbench.suite.document import Document, Place
from alfbench.suite.loading import is_file_name
from alfbench.suite.schema import BadKey, Choice, LearnerOptions, known_keys, located


@dataclass(frozen=True, eq=False)
class ChosenLearner:
    label: str
    name: str
    learner: Learner
    head: Head
    head_name: str
    checkpoints: tuple[Path, ...]


def choose_learner(choice: Choice, document: Document, place: Place) -> ChosenLearner:
    try:
        options = LearnerOptions.model_validate(choice.options)
    except ValidationError as error:
        raise located(error, document, *place, choice.name) from None
    name, head_name = choice.name.lower(), (options.head or choice.name).lower()
    with document.at(*place, choice.name):
        learner = registry.load("learner", name)
        if learner.backbone is None and (options.head or options.checkpoint):
            raise InputError("this is a head alone, so it takes neither `head` nor `checkpoint`")
        head = registry.load("learner", head_name).head
    label = options.name or (f"{name}+{head_name}" if options.head else name)
    checkpoints = tuple(map(document.path, options.checkpoint))
    return ChosenLearner(label, name, learner, head, head_name, checkpoints)


def choose_method(choice: Choice, document: Document, place: Place) -> Method:
    name = choice.name.lower()
    is_bound = name in registry.registered("bound")
    with document.at(*place):
        if is_file_name(name):
            path = document.path(choice.name)
            name = path.stem
            if not path.is_file():
                raise InputError(f"{path}: no such selector file")
            if name.lower() in registry.registered("selector") | registry.registered("bound"):
                raise InputError(f"{path}: its results would pass for {name}'s; rename the file")
            function, code = load_selector_file(path)
        else:
            function = registry.load("bound" if is_bound else "selector", name)
            code = f"{code_digest(function.__module__)}:{name}"
    given = _parameters(function, choice.options, document, (*place, choice.name))
    defaults = {key: parameter.default for key, parameter in settable(function).items()}
    settings = ", ".join(f"{key}={_written(value)}" for key, value in sorted(given.items()))
    return Method(
        f"{name}({settings})" if given else name, function, defaults | given, is_bound, code
    )


def _parameters(
    function: Callable[..., Any], options: dict[str, Any], document: Document, place: Place
) -> dict[str, Any]:
    """A function's signature is its configuration: annotations give the types and ranges."""
    declared = settable(function)
    try:
        given = known_keys(options, list(declared), "parameter")
    except BadKey as error:
        raise document.error((*place, error.key), str(error)) from None
    for key, parameter in declared.items():
        if key not in given and parameter.default is Parameter.empty:
            raise document.error(place, f"its parameter {key!r} needs a value")
        if key in given:
            try:
                given[key] = _validator(function, parameter).validate_python(given[key])
            except ValidationError as error:
                raise located(error, document, *place, key) from None
    return given


def _validator(function: Callable[..., Any], parameter: Parameter) -> TypeAdapter[Any]:
    try:
        alone = SimpleNamespace(__annotations__={"value": parameter.annotation})
        hints = get_type_hints(alone, unwrap(function).__globals__, include_extras=True)
        return TypeAdapter(hints["value"])
    except (NameError, AttributeError, PydanticUserError):  # no annotation that can be checked
        return TypeAdapter(Any)


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
