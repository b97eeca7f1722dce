"""A selector or a bound, with its parameters set: the last axis of the grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import Parameter, signature
from typing import Any

from alfbench.selector_traits import traits


@dataclass(frozen=True, eq=False)
class Method:
    label: str
    function: Callable[..., Any]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_bound: bool = False
    code: str = ""  # hash of its source

    @property
    def traits(self) -> traits:
        return traits.of(self.function)

    @property
    def role(self) -> str:
        """What it is allowed to know, which decides what it may be compared with."""
        if not self.is_bound:
            return "selector"
        return "query-fitted" if self.traits.sees_queries else "bound"

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments, **self.parameters)


def settable(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters that a suite may set: those with a default, or keyword-only."""
    return {
        name: parameter
        for name, parameter in signature(function).parameters.items()
        if parameter.default is not Parameter.empty or parameter.kind is Parameter.KEYWORD_ONLY
    }
