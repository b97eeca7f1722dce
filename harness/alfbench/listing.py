"""`alfbench list`."""

from inspect import getdoc
from typing import get_args

import pandas as pd

from alfbench import registry
from alfbench.method import settable
from alfbench.suite.loading import bundled_suites


def catalogue() -> pd.DataFrame:
    """Everything that a suite can name: `kind`, `name`, `summary` and `parameters`."""
    rows = []
    for kind in get_args(registry.Kind):
        for name in registry.registered(kind):
            item = registry.load(kind, name)
            if callable(item):
                defaults = [f"{key}={value.default}" for key, value in settable(item).items()]
                rows.append(
                    (kind, name, (getdoc(item) or "").partition("\n")[0], ", ".join(defaults))
                )
            else:
                rows.append((kind, name, item.summary, ""))
    for name, path in bundled_suites().items():
        rows.append(("suite", name, path.read_text("utf-8").partition("\n")[0].lstrip("# "), ""))
    return pd.DataFrame(rows, columns=["kind", "name", "summary", "parameters"])
