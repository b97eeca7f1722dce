"""A function's signature is its configuration: annotations give the types and ranges."""

import json
from collections.abc import Callable, Mapping
from inspect import Parameter, unwrap
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from alfbench.method import settable
from alfbench.suite.document import Document, Place
from alfbench.suite.schema import BadKey, known_keys, located


def checked(
    function: Callable[..., Any], options: dict[str, Any], document: Document, place: Place
) -> dict[str, Any]:
    declared, given = settable(function), _known(function, options, document, place)
    for key, parameter in declared.items():
        if key not in given and parameter.default is Parameter.empty:
            raise document.error(place, f"its parameter {key!r} needs a value")
        if key in given:
            try:
                given[key] = _validator(function, parameter).validate_python(given[key])
            except ValidationError as error:
                raise located(error, document, *place, key) from None
    return given


def swept(
    function: Callable[..., Any], options: dict[str, Any], document: Document, place: Place
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The options that have one value, and those that list several to try in turn."""
    single, lists = {}, {}
    for key, value in _known(function, options, document, place).items():
        if value and isinstance(value, list) and not _takes(function, key, value):
            lists[key] = value
        else:
            single[key] = value
    return single, lists


def labelled(name: str, settings: Mapping[str, Any]) -> str:
    written = ", ".join(f"{key}={_written(value)}" for key, value in sorted(settings.items()))
    return f"{name}({written})" if settings else name


def _known(
    function: Callable[..., Any], options: dict[str, Any], document: Document, place: Place
) -> dict[str, Any]:
    try:
        return known_keys(options, list(settable(function)), "parameter")
    except BadKey as error:
        raise document.error((*place, error.key), str(error)) from None


def _takes(function: Callable[..., Any], key: str, values: list[Any]) -> bool:
    """Whether the list is one value. Without an annotation, the default decides."""
    parameter = settable(function)[key]
    if parameter.annotation is Parameter.empty:
        return not isinstance(parameter.default, int | float | str)
    try:
        _validator(function, parameter).validate_python(values)
    except ValidationError:
        return False
    return True


def _validator(function: Callable[..., Any], parameter: Parameter) -> TypeAdapter[Any]:
    try:
        alone = SimpleNamespace(__annotations__={"value": parameter.annotation})
        names = getattr(unwrap(function), "__globals__", {})
        return TypeAdapter(get_type_hints(alone, names, include_extras=True)["value"])
    except (NameError, AttributeError, PydanticUserError):  # no annotation that can be checked
        return TypeAdapter(Any)


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
