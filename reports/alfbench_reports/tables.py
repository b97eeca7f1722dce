"""The one table model that the terminal, HTML and LaTeX all show."""

import math
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Entry:
    value: str
    detail: str = ""  # its interval
    best: bool = False


Section = list[tuple[str, list[Entry]]]  # named rows


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    corner: str
    columns: list[tuple[str, str]]  # each with the heading of its group
    sections: list[Section]  # with a rule between them

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each group's heading, and how many columns it spans."""
        return [(name, len(list(run))) for name, run in groupby(group for group, _ in self.columns)]


def plus_minus(mean: float, ci95: float, signed: bool = False, best: bool = False) -> Entry:
    if math.isnan(mean):
        return Entry("n/a")
    detail = "" if math.isnan(ci95) else f"±{ci95:.1f}"
    return Entry(f"{mean:+z.1f}" if signed else f"{mean:.1f}", detail, best)


def with_interval(value: float, low: float, high: float, digits: int) -> Entry:
    if math.isnan(value):
        return Entry("n/a")
    detail = "" if math.isnan(low) else f"[{low:z.{digits}f}, {high:z.{digits}f}]"
    return Entry(f"{value:z.{digits}f}", detail)
