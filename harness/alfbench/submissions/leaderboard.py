"""`alfbench leaderboard`: every entry is rescored, so no claimed figure reaches the site."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from alfbench.errors import InputError
from alfbench.files import replacing
from alfbench.submissions.benchmark import Benchmark, Scores
from alfbench.submissions.verify import Verdict, verify
from alfbench_reports.leaderboard import PAGE, Track, render_site, tracks


def build_leaderboard(
    board: Path, out: Path, benchmark: Benchmark
) -> tuple[list[Track], list[Verdict]]:
    """Write the site for the submissions in `board`."""
    folders = sorted(path for path in board.glob("[!._]*") if path.is_dir())
    if not folders:
        raise InputError(f"{board}: holds no submission; the baselines' are in a clone of alfbench")
    if (out / PAGE).exists() and b'"alfbench leaderboard"' not in (out / PAGE).read_bytes():
        raise InputError(f"{out}: holds an {PAGE} that is no leaderboard; choose another --out")
    random, verdicts = verify(folders, benchmark)
    named: dict[str, Verdict] = {}
    for verdict in verdicts:
        name = verdict.submission.record.name if verdict.submission else verdict.folder.name
        if named.setdefault(name, verdict) is not verdict:
            raise InputError(f"{named[name].folder} and {verdict.folder} are both named {name!r}")

    scores = {name: v.scores for name, v in named.items() if v.scores is not None}
    ranked = standings(scores, random, benchmark)
    entries = pd.DataFrame(map(_entry, verdicts), index=list(named))
    with replacing(out / PAGE) as temporary:
        temporary.write_text(render_site(ranked, entries, benchmark.name), "utf-8")
    return ranked, verdicts


def standings(scores: Mapping[str, Scores], random: Scores, benchmark: Benchmark) -> list[Track]:
    cells = pd.DataFrame(list(benchmark.cells))
    shapes = [cell.stage.shape for cell in benchmark.cells.values()]
    cells["pools"] = ["imbalanced" if shape.imbalance else "balanced" for shape in shapes]
    rows = pd.DataFrame({"episode": np.arange(benchmark.episodes)}).merge(cells, how="cross")
    frames = [
        rows.assign(name=name, score=own.ravel(), gain=(own - random).ravel())
        for name, own in scores.items()
    ]
    return tracks(pd.concat(frames)) if frames else []


def _entry(verdict: Verdict) -> dict[str, str]:
    entry = dict.fromkeys(("author", "description", "selector", "source"), "")
    if submission := verdict.submission:
        record = submission.record
        options = json.dumps(record.options) if record.options else ""
        entry = {
            "author": record.author,
            "description": record.description,
            "selector": f"{'' if submission.source else record.selector} {options}".strip(),
            "source": (submission.source or b"").decode("utf-8-sig", "replace"),
        }
    return entry | {"problem": verdict.problem or ""}
