"""Checks and standings in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:  # `check` has no use for pandas
    from alfbench_reports.leaderboard import Track


def say(passed: bool, text: str) -> bool:
    """A stranger's text cannot start a line of its own, or send codes to the terminal."""
    shown = "".join(character if character.isprintable() else " " for character in text)
    print(f"{'ok' if passed else 'FAIL':6}{shown}", flush=True)
    return passed


def show_standings(tracks: Sequence["Track"]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for track in tracks:
        figures = (Column(name, justify="right") for name in ("accuracy", "gain over random"))
        selector = Column(f"selector, in {track.name}", overflow="fold")
        table = Table(Column("rank", justify="right"), selector, *figures, box=box.SIMPLE_HEAD)
        for name, row in track.overall.iterrows():
            gain = f"{row['gain']:+z.2f} ± {row['gain_ci95']:.2f}"
            table.add_row(f"{row['rank']:.0f}", name, f"{row['mean']:.2f}", gain)
        console.print(table)
