"""From a suite's entry for a selector or a bound to the methods that it stands for."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

from alfbench import registry
from alfbench.errors import InputError
from alfbench.hashing import code_digest
from alfbench.method import Method, Sweep, settable
from alfbench.selector_file import batched_form, load_selector_file
from alfbench.suite.checks import is_file_name
from alfbench.suite.document import Document, Place
from alfbench.suite.parameters import checked, labelled, swept
from alfbench.suite.schema import Choice

MAX_SWEEP = 1000


def choose_method(choice: Choice, document: Document, place: Place) -> Method:
    with document.at(*place):
        method = _find(choice.name, document)
    return _configured(method, choice.options, document, (*place, choice.name))


def choose_methods(choice: Choice, document: Document, place: Place) -> list[Method]:
    """One for each combination of the values that are listed for its parameters."""
    with document.at(*place):
        method, here = _find(choice.name, document), (*place, choice.name)
    single, lists = swept(method.function, choice.options, document, here)
    if (size := math.prod(map(len, lists.values()))) > MAX_SWEEP:
        raise document.error(here, f"it sweeps {size:,} settings; the limit is {MAX_SWEEP:,}")
    methods = []
    for values in product(*lists.values()):
        options = single | dict(zip(lists, values, strict=True))
        methods.append(_configured(method, options, document, here))
        if lists:
            axis, parameters = next(iter(lists)), methods[-1].parameters
            rest = labelled(method.label, {key: parameters[key] for key in options if key != axis})
            methods[-1] = replace(methods[-1], sweep=Sweep(rest, axis, parameters[axis]))
    return methods


def _find(written: str, document: Document) -> Method:
    name = written.lower()
    if is_file_name(name):
        path = document.path(written)
        if not path.is_file():
            raise InputError(f"{path}: no such selector file")
        if path.stem.lower() in registry.registered("selector") | registry.registered("bound"):
            raise InputError(f"{path}: its results would pass for {path.stem}'s; rename the file")
        function, code = load_selector_file(path)
        return Method(path.stem, function, code=code)
    if name in registry.registered("bound"):
        function = registry.load("bound", name)
        return Method(name, function, is_bound=True, code=_code(function, name))
    if ":" in name:
        library, _, member = written.partition(":")
        function = registry.load("selector_library", library)(member)
        name = f"{library.lower()}:{member}"
    else:
        function = registry.load("selector", name)
    return Method(name, batched_form(function, name), code=_code(function, name))


def _code(function: Callable[..., Any], name: str) -> str:
    return f"{code_digest(function.__module__)}:{name}"


def _configured(
    method: Method, options: dict[str, Any], document: Document, place: Place
) -> Method:
    given = checked(method.function, options, document, place)
    defaults = {key: parameter.default for key, parameter in settable(method.function).items()}
    label = labelled(method.label, given)
    return replace(method, label=label, parameters=defaults | given, options=options)
