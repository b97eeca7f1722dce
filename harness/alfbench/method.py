"""A selector or a bound, with its parameters set: the last axis of the grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from inspect import Parameter, signature
from typing import Any, NamedTuple

from alfbench.selector_traits import traits


class Sweep(NamedTuple):
    of: str  # the label that its members share
    parameter: str
    value: Any


@dataclass(frozen=True, eq=False)
class Method:
    label: str
    function: Callable[..., Any]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_bound: bool = False
    code: str = ""  # hash of its source
    sweep: Sweep | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # as written, before validation

    @property
    def traits(self) -> traits:
        return traits.of(self.function)

    @property
    def role(self) -> str:
        """What it is allowed to know, which decides what it may be compared with."""
        if not self.is_bound:
            return "selector"
        return "query-fitted" if self.traits.sees_queries else "bound"

    def through(self, lens: str) -> "Method":
        """The same, named for the features that it is shown in place of the learner's."""
        sweep = self.sweep and self.sweep._replace(of=f"{self.sweep.of}@{lens}")
        return replace(self, label=f"{self.label}@{lens}", sweep=sweep)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments, **self.parameters)


def settable(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters that a suite may set: those with a default, or keyword-only."""
    return {
        name: parameter
        for name, parameter in signature(function).parameters.items()
        if parameter.default is not Parameter.empty or parameter.kind is Parameter.KEYWORD_ONLY
    }
