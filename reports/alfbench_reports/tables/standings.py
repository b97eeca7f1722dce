"""A leaderboard as a table, and in a few sentences."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from alfbench_reports.analysis import Analysis
from alfbench_reports.boards import Board
from alfbench_reports.captions import Caption, assisted, caption, covers, subjects_in
from alfbench_reports.manifest import ASSISTED, BASELINE, Manifest, setting_name
from alfbench_reports.ranking import RULE
from alfbench_reports.tables.model import ABSENT, Entry, Section, Table, plus_minus

_NAMED_TIES = 4  # more are counted


def board_name(board: Board) -> str:
    first, count = board.cells.iloc[0], board.settings
    if count == 1:
        return setting_name(first)
    kind = ASSISTED if board.scope.assisted else "deployable"
    if len(board.cells.drop_duplicates(["dataset", "learner"])) == 1:
        return f"{first.dataset}, {first.learner}, {count} {kind} settings"
    return f"All {count} {kind} settings"


def board_caption(board: Board, manifest: Manifest, what: str, *notes: str) -> Caption:
    equal = "Settings have equal weight." if board.settings > 1 else ""
    return caption(
        subjects_in(board.cells, manifest),
        f"{board_name(board)}: {what}",
        *notes,
        equal,
        covers(board.cells, board.episodes),
        assisted(board.cells),
    )


def leaderboard(board: Board, manifest: Manifest) -> Table:
    metric, standings = board.metric, board.standings
    has_gain, has_time = (standings[name].notna().any() for name in ("gain", "seconds"))
    firsts = board.cells[board.cells["rank"].eq(1).fillna(False)]["selector"].value_counts()
    gains, spread = board.ranked["gain"], board.ranked["gain_ci95"]
    extent = (gains - spread).min(), (gains + spread).max()

    def entries(row: Any) -> dict[str, Entry]:
        is_first, is_ranked = row.rank == 1, pd.notna(row.rank)
        unranked = "incomplete" if pd.isna(row.mean) else "n/a"
        shown = {"rank": Entry(f"{row.rank:.0f}" if is_ranked else unranked, best=is_first)}
        if has_gain:
            gain = plus_minus(row.gain, row.gain_ci95, metric.digits, True, is_first)
            strip = _strip(row, *extent) if is_ranked else ()
            shown[f"gain ({metric.gain_unit})"] = replace(gain, strip=strip)
        shown[metric.label] = plus_minus(row.mean, row.ci95, metric.digits, best=is_first)
        if board.settings > 1:
            count = Entry(f"{firsts.get(row.Index, 0)}") if is_ranked else ABSENT
            shown["first in"] = count
        if has_time:
            shown["ms"] = plus_minus(1000 * row.seconds, np.nan, 2)
        return shown

    selectors: Section = []
    bounds: Section = []
    for row in standings.itertuples():
        shown = entries(row)
        (selectors if row.role == "selector" else bounds).append((row.Index, [*shown.values()]))
    words = board_caption(
        board,
        manifest,
        f"leaderboard, {metric.label}",
        RULE,
        "Gains are over random, on the same episodes." if has_gain else "",
        "A lower error is better, and a positive gain." if metric.sign < 0 else "",
        "First in: the settings where its rank is 1." if board.settings > 1 else "",
        "Times are per episode." if has_time else "",
        "Oracles and all-labels use hidden labels, and have no rank." if bounds else "",
        "A selector that lacks a setting has no figures." if standings["mean"].hasnans else "",
    )
    columns = [("", name) for name in shown]
    return Table(words, "selector", columns, [part for part in (selectors, bounds) if part])


def _strip(row: Any, low: float, high: float) -> tuple[float, ...]:
    if not high > low:
        return ()
    points = (0, row.gain - row.gain_ci95, row.gain, row.gain + row.gain_ci95)
    return tuple(round(100 * (point - low) / (high - low), 1) for point in points)


@dataclass(frozen=True)
class Answer:
    """Which selector, by how much, and how sure?"""

    lead: str
    evidence: str
    caption: Caption


def overall(analysis: Analysis) -> list[Board]:
    """The widest boards with a ranking: the deployable ones, if there are any."""
    boards = [board for board in analysis.boards if not board.scope.within and len(board.ranked)]
    return [board for board in boards if not board.scope.assisted] or boards


def answer(board: Board, manifest: Manifest) -> Answer:
    metric, ranked = board.metric, board.ranked
    best, tied = ranked.iloc[0], list(ranked.index[ranked["rank"] == 1])

    def amount(mean: float, ci95: float, unit: str = metric.gain_unit) -> str:
        entry = plus_minus(mean, ci95, metric.digits)
        return " ".join(filter(None, [entry.value, entry.detail, unit]))

    if len(ranked) == 1:
        lead = f"{best.name} is the only selector to rank."
    elif BASELINE in tied:
        lead = f"No selector clearly beats {BASELINE}."
    elif len(tied) == 1:
        lead = f"{best.name} picks best."
    else:
        rest = tied[-1] if len(tied) <= _NAMED_TIES else f"{len(tied) - _NAMED_TIES + 1} others"
        lead = f"{', '.join(tied[:-1][: _NAMED_TIES - 1])} and {rest} tie for first."

    evidence = f"{best.name} has a mean {metric.quantity} of"
    evidence += f" {amount(best['mean'], best['ci95'], metric.unit)}".replace(" %", "%")
    if best.name != BASELINE and pd.notna(best["gain"]):
        evidence += f", and gains {amount(best['gain'], best['gain_ci95'])} over {BASELINE}"
    evidence += "."
    if len(ranked) > 1:
        second = ranked.iloc[1]
        verdict = "cannot separate" if len(tied) > 1 else "separate"
        evidence += f" It leads {second.name} by {amount(second['behind'], second['behind_ci95'])};"
        evidence += f" Holm-corrected paired tests {verdict} the two."
    if unranked := (board.standings["role"] == "selector").sum() - len(ranked):
        evidence += f" Selectors left out, for lack of a setting: {unranked}."
    return Answer(lead, evidence, board_caption(board, manifest, metric.label))
