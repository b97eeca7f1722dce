"""`report` and `gate`. Neither imports torch."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from alfbench.errors import InputError

app = typer.Typer()


@contextmanager
def _as_input_errors() -> Iterator[None]:
    from alfbench_reports import ResultsError

    try:
        yield
    except ResultsError as error:
        raise InputError(str(error)) from None


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(help="Folders of results, or of shards.")],
    out: Annotated[
        Path | None, typer.Option(help="Default: the folder itself; for several, results/merged.")
    ] = None,
) -> None:
    """Rebuild the tables and figures of stored results, merging several runs or shards."""
    import alfbench_reports
    from alfbench.display import show_results
    from alfbench_reports.manifest import missing_shards, problems

    with _as_input_errors():
        written = alfbench_reports.report(folders, out)
    show_results(written)
    failures = problems(manifest := written.analysis.manifest)
    for failure in failures:
        print(f"failed: {failure}", file=sys.stderr)
    raise typer.Exit(1 if failures or missing_shards(manifest) else 0)


@app.command()
def gate(
    folder: Annotated[Path, typer.Argument(help="A folder of results.")],
    against: Annotated[Path, typer.Option(help="A reference file, or a folder of results.")],
    tolerance: Annotated[float, typer.Option(help="The drop, in points, that is allowed.")] = 0.5,
    out: Annotated[
        Path | None, typer.Option(help="Where gate.md and gate.xml go. Default: the folder.")
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Make this run the reference.")] = False,
) -> None:
    """Fail if any cell is worse than in a reference, or is missing or failed."""
    from alfbench.display import show_verdict
    from alfbench_reports.gate import verdict

    with _as_input_errors():
        if update:
            path, cells = verdict.update(folder, against)
            print(f"{path} now holds {cells} cells of {folder}")
            return
        found = verdict.gate(folder, against, tolerance, out)
    show_verdict(found)
    raise typer.Exit(0 if found.passed else 1)
