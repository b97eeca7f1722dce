"""A selector outside any suite, named as it would be in one."""

from pathlib import Path
from typing import Any

from alfbench.errors import InputError
from alfbench.method import Method
from alfbench.suite.choices import choose_methods
from alfbench.suite.document import Document
from alfbench.suite.schema import Choice


def load_selector(selector: str | Path, /, **options: Any) -> Method:
    """From a Python file, an installed selector's name, or a name such as `skactiveml:CoreSet`."""
    if not str(selector).strip():
        raise InputError("name a selector, or a Python file that holds one")
    choice = Choice.model_validate({str(selector): options})
    method, *_ = choose_methods(choice, Document("", Path()), ())
    if method.sweep:
        raise InputError(f"{selector}: a list would sweep a parameter; give it one value")
    if method.is_bound:
        raise InputError(f"{method.label} reads hidden labels, so it is a bound and not a selector")
    return method
