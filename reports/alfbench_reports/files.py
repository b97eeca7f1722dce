"""The files of a report, and how they take the place of an earlier one."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from alfbench_reports.analysis import Analysis, analyse
from alfbench_reports.contents import chapters
from alfbench_reports.escaping import spreadsheet
from alfbench_reports.figures.canvas import Figure
from alfbench_reports.figures.curves import lay_out
from alfbench_reports.folder import STORED_FILES, StoredRun
from alfbench_reports.manifest import missing_shards, problems, runs
from alfbench_reports.rendering import render
from alfbench_reports.tables.model import Table
from alfbench_reports.tables.standings import answer, board_name, leaderboard, overall

_FRAMES = ("summary", "curves", "spearman")
_INDEX = "latex/all.tex"  # it names the other files in its folder
REPORT_FILES = (*(f"{n}.csv" for n in _FRAMES), "report.html", "tables.tex", "tables.md", _INDEX)
RESULT_FILES = (*STORED_FILES, *REPORT_FILES)

Shown = TypeVar("Shown", bound=Table | Figure)


@contextmanager
def replacing(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a staging folder. Nothing in `folder` changes until every file is ready."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as temporary:
        yield (staging := Path(temporary))
        (folder / _INDEX).parent.mkdir(exist_ok=True)
        for name in dict.fromkeys([*names, *_indexed(folder), *_indexed(staging)]):
            if (staging / name).exists():
                (staging / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


def _indexed(folder: Path) -> list[str]:
    index = (folder / _INDEX).read_bytes() if (folder / _INDEX).exists() else b""
    return [
        f"latex/{name.decode()}.{suffix}"
        for kind, suffix in ((b"table", "tex"), (b"figure", "pdf"))
        for name in re.findall(rb"\{(%s-[a-z0-9-]+)\}" % kind, index)
    ]


def write_report(run: StoredRun, folder: Path) -> Analysis:
    """A CSV file that would have no rows is not written, unless it is the summary."""
    earlier = run.summarised_probes.to_dict("records")
    analysis = analyse(run.frames(run.episodes), run.frames(run.probes), run.manifest, earlier)
    for name in _FRAMES:
        if len(frame := getattr(analysis, name)) or name == "summary":
            text = {
                key: frame[key].map(spreadsheet) for key in frame.select_dtypes(exclude="number")
            }
            frame.assign(**text).to_csv(folder / f"{name}.csv", index=False)
    (folder / "latex").mkdir()
    for name, content in _documents(analysis, run):
        (folder / name).write_bytes(content)
    return analysis


def _documents(analysis: Analysis, run: StoredRun) -> Iterator[tuple[str, bytes]]:
    manifest, parts = analysis.manifest, list(chapters(analysis, run.exhibit))
    boards = [(board, leaderboard(board, manifest)) for board in analysis.boards]
    tables = [table for board, table in boards if not board.scope.within]
    tables += [table for part in parts for table in part.tables + part.details]
    named_tables = _named("table", tables)
    named_figures = _named("figure", [figure for part in parts for figure in part.figures])
    content = {
        "manifest": manifest,
        "runs": runs(manifest),
        "failed": problems(manifest),
        "missing": missing_shards(manifest),
        "answers": [answer(board, manifest) for board in overall(analysis)],
        "boards": [(board_name(board), table) for board, table in boards],
        "chapters": parts,
        "tables": named_tables,
        "figures": named_figures,
        "curves": list(lay_out(analysis)),
    }
    for name in ("report.html", "tables.md", "tables.tex"):
        yield name, render(name, **content)
    yield _INDEX, render("all.tex", **content)
    for name, table in named_tables.items():
        yield f"latex/{name}.tex", render("table.tex", table=table, label=name)
    for name, figure in named_figures.items():
        yield f"latex/{name}.pdf", figure.pdf


def _named(kind: str, items: list[Shown]) -> dict[str, Shown]:
    """By names that are safe for any file system, and for TeX."""
    named: dict[str, Shown] = {}
    for item in items:
        stem = "-".join([kind, *re.findall(r"[a-z0-9]+", item.caption.title.lower())])[:100]
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in named)
        named[name] = item
    return named
