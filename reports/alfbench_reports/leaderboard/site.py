"""The site: one page, which needs no server and no network."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from alfbench_reports.leaderboard.standings import Track
from alfbench_reports.ranking import RULE

PAGE = "index.html"


def render_site(tracks: Sequence[Track], entries: pd.DataFrame, suite: str) -> str:
    """`entries` is indexed by name, and includes those without a rank.

    Its columns are text, and may be empty: author, description, selector, source and problem.
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(__package__), PackageLoader("alfbench_reports")]),
        undefined=StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(signed=_signed, spans=_spans)
    numbered = entries.assign(number=range(len(entries)))
    return environment.get_template("leaderboard.html").render(
        tracks=tracks, entries=numbered.to_dict("index"), suite=suite, rule=RULE
    )


def _signed(value: float, digits: int = 1) -> str:
    return f"{value:+z.{digits}f}".replace("-", "−")


def _spans(columns: pd.MultiIndex, level: int) -> list[tuple[str, int]]:
    """The headings of one level, each with the number of columns under it."""
    runs = groupby(column[: level + 1] for column in columns)
    return [(heading[-1], len(list(run))) for heading, run in runs]
