"""A method in a form that another process can build again, with the very same code."""

import hashlib
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from inspect import unwrap
from pathlib import Path
from typing import Any

from alfbench.errors import InputError
from alfbench.method import Method, Sweep
from alfbench.registry import registered
from alfbench.suite.choices import choose_method
from alfbench.suite.document import Document
from alfbench.suite.schema import Choice
from alfbench.user_code import UserFiles, executed


@dataclass
class Portable:
    """A user's file travels as source, and an installed method by name."""

    label: str
    origin: UserFiles | str
    options: dict[
        str, Any
    ]  # as written: validated values and defaults may be objects of the user's
    sweep: Sweep | None
    sources: dict[str, str]
    foreign: bool  # a selector that is not alfbench's own

    @classmethod
    def of(cls, method: Method) -> "Portable":
        files, name = executed.get(method.code), method.code.partition(":")[2]
        entry = registered("selector").get(name)
        own = method.is_bound or (entry and entry.dist and entry.dist.name == "alfbench")
        sweep = method.sweep and method.sweep._replace(value=None)
        sources = {} if files else hashed_sources(unwrap(method.function).__module__)
        portable = cls(method.label, files or name, dict(method.options), sweep, sources, not own)
        portable.method = method
        return portable

    @cached_property
    def method(self) -> Method:
        if isinstance(self.origin, str):
            require_sources(self.sources)
            return self._chosen(self.origin)
        with self.origin.on_disk() as path:
            return self._chosen(str(path))

    def _chosen(self, name: str) -> Method:
        choice = Choice.model_validate({name: self.options})
        method = choose_method(choice, Document(self.label, Path()), ())
        return replace(method, label=self.label, sweep=self.sweep)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "method"}


def hashed_sources(module: str) -> dict[str, str]:
    """A hash for each module of its package that `code_digest` has put into a block's key."""
    package = module.partition(".")[0]
    names = [name for name in list(sys.modules) if name.partition(".")[0] == package]
    specs = {name: getattr(sys.modules[name], "__spec__", None) for name in names}
    return {name: _hash(name) for name in names if hasattr(specs[name], "alfbench_source")}


def require_sources(sources: dict[str, str]) -> None:
    """Or what other code computes would be stored as the work of the driver's."""
    for name, expected in sources.items():
        if _hash(name) != expected:
            raise InputError(
                f"{name} is not the code that the run began with: "
                "install the same version for all workers, or restart Python after an edit"
            )


def _hash(name: str) -> str:
    if not (spec := find_spec(name)) or not spec.origin:
        return ""
    source = getattr(spec, "alfbench_source", None)
    return hashlib.sha256(Path(spec.origin).read_bytes() if source is None else source).hexdigest()
