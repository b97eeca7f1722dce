"""`alfbench list`."""

from inspect import getdoc

import pandas as pd

from alfbench import registry
from alfbench.method import settable
from alfbench.suite.loading import bundled_suites


def catalogue() -> pd.DataFrame:
    """Everything that a suite can name: `kind`, `name`, `summary` and `parameters`."""
    rows = []
    for kind in ("dataset", "learner", "backbone", "selector", "bound"):
        for name in registry.registered(kind):
            item = registry.load(kind, name)
            summary = (getdoc(item) or "").partition("\n")[0] if callable(item) else item.summary
            configured = item if callable(item) else getattr(item, "head", lambda: None)
            defaults = [f"{key}={value.default}" for key, value in settable(configured).items()]
            rows.append((str(kind), name, summary, ", ".join(defaults)))
    for name, path in bundled_suites().items():
        rows.append(("suite", name, path.read_text("utf-8").partition("\n")[0].lstrip("# "), ""))
    return pd.DataFrame(rows, columns=["kind", "name", "summary", "parameters"])
