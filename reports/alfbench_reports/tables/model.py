"""A table, in no format yet."""

import math
from dataclasses import dataclass
from itertools import groupby

from alfbench_reports.captions import Caption


@dataclass(frozen=True)
class Entry:
    value: str
    detail: str = ""  # its interval
    best: bool = False
    strip: tuple[float, ...] = ()  # where zero, low, mean and high lie, in percent of a drawing


Section = list[tuple[str, list[Entry]]]  # named rows


@dataclass(frozen=True)
class Table:
    caption: Caption
    corner: str
    columns: list[tuple[str, str]]  # each with the heading of its group
    sections: list[Section]  # with a rule between them

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each group's heading, and how many columns it spans."""
        return [(name, len(list(run))) for name, run in groupby(group for group, _ in self.columns)]


ABSENT = Entry("n/a")


def plus_minus(
    mean: float, ci95: float, digits: int, signed: bool = False, best: bool = False
) -> Entry:
    if math.isnan(mean):
        return ABSENT
    detail = "" if math.isnan(ci95) else f"±{ci95:.{digits}f}"
    return Entry(f"{mean:{'+' if signed else ''}z.{digits}f}", detail, best)


def with_interval(value: float, low: float, high: float, digits: int) -> Entry:
    if math.isnan(value):
        return ABSENT
    detail = "" if math.isnan(low) else f"[{low:z.{digits}f}, {high:z.{digits}f}]"
    return Entry(f"{value:z.{digits}f}", detail)
