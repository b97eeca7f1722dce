"""The files of a report, and how they take the place of an earlier one."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from alfbench_reports.analysis import Analysis, analyse_run
from alfbench_reports.escaping import spreadsheet
from alfbench_reports.folder import STORED_FILES, StoredRun

_FRAMES = ("summary", "curves", "spearman")
_INDEX = "latex/all.tex"  # it names the other files in its folder
REPORT_FILES = (*(f"{n}.csv" for n in _FRAMES), "report.html", "tables.tex", "tables.md", _INDEX)
RESULT_FILES = (*STORED_FILES, *REPORT_FILES)


@contextmanager
def replacing(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a staging folder. Nothing in `folder` changes until every file is ready."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as temporary:
        (staging := Path(temporary)).joinpath(_INDEX).parent.mkdir()
        yield staging
        (folder / _INDEX).parent.mkdir(exist_ok=True)
        for name in dict.fromkeys([*names, *_indexed(folder), *_indexed(staging)]):
            if (staging / name).exists():
                (staging / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


def report_files(folder: Path) -> list[str]:
    """Those that `folder` holds."""
    return [name for name in (*REPORT_FILES, *_indexed(folder)) if (folder / name).is_file()]


def _indexed(folder: Path) -> list[str]:
    index = (folder / _INDEX).read_bytes() if (folder / _INDEX).exists() else b""
    return [
        f"latex/{name.decode()}.{suffix}"
        for kind, suffix in ((b"table", "tex"), (b"figure", "pdf"))
        for name in re.findall(rb"\{(%s-[a-z0-9-]+)\}" % kind, index)
    ]


def write_report(run: StoredRun, staging: Path) -> Analysis:
    """A CSV file that would have no rows is not written, unless it is the summary."""
    # Imported here so that only what draws has to wait for matplotlib.
    from alfbench_reports.documents import documents

    analysis = analyse_run(run)
    for name in _FRAMES:
        if len(frame := getattr(analysis, name)) or name == "summary":
            text = {
                key: frame[key].map(spreadsheet) for key in frame.select_dtypes(exclude="number")
            }
            frame.assign(**text).to_csv(staging / f"{name}.csv", index=False)
    for name, content in documents(analysis, run.exhibit):
        (staging / name).write_bytes(content)
    return analysis
