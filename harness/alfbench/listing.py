"""What a suite can name."""

from inspect import getdoc
from typing import TYPE_CHECKING

from alfbench import registry
from alfbench.errors import InputError, unknown_name
from alfbench.suite.loading import bundled_suites

if TYPE_CHECKING:
    import pandas as pd

_REGISTERED: tuple[registry.Kind, ...] = ("dataset", "learner", "backbone", "selector", "bound")


def names() -> dict[str, list[str]]:
    """By kind. Nothing is loaded."""
    found: dict[str, list[str]] = {kind: list(registry.registered(kind)) for kind in _REGISTERED}
    return found | {"suite": list(bundled_suites())}


def catalogue(kind: str | None = None) -> "pd.DataFrame":
    """Everything that a suite can name, or one kind: `kind`, `name`, `summary` and `parameters`."""
    import pandas as pd

    known = names()
    wanted = [kind.lower().removesuffix("s")] if kind else list(known)
    if wanted[0] not in known:
        raise InputError(unknown_name("kind", str(kind), [f"{each}s" for each in known]))
    rows = [(each, name, *_described(each, name)) for each in wanted for name in known[each]]
    return pd.DataFrame(rows, columns=["kind", "name", "summary", "parameters"])


def _described(kind: str, name: str) -> tuple[str, str]:
    if kind not in _REGISTERED:
        return bundled_suites()[name].read_text("utf-8").partition("\n")[0].lstrip("# "), ""
    from alfbench.method import settable

    item = registry.load(kind, name)
    summary = (getdoc(item) or "").partition("\n")[0] if callable(item) else item.summary
    configured = item if callable(item) else getattr(item, "head", lambda: None)
    return summary, ", ".join(f"{key}={each.default}" for key, each in settable(configured).items())
