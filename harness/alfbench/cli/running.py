"""`run` and `list`."""

import sys
from pathlib import Path
from shutil import get_terminal_size
from textwrap import TextWrapper
from typing import Annotated

import typer

import alfbench
from alfbench.cli.options import Data, Device

app = typer.Typer()


@app.command()
def run(
    suite: Annotated[str, typer.Argument(help="A suite file, or a bundled suite such as mini.")],
    out: Annotated[Path | None, typer.Option(help="Default: results/<name>.")] = None,
    episodes: Annotated[int | None, typer.Option(help="Default: the suite's.")] = None,
    data: Data = None,
    device: Device = "auto",
    workers: Annotated[int, typer.Option(help="Processes. They take the GPUs in turn.")] = 1,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    shard: Annotated[str | None, typer.Option(help="i/n: that part of the episodes.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Recompute stored results.")] = False,
) -> None:
    """Run a suite and write its results. A rerun computes only what is missing or changed."""
    from alfbench.suite.loading import load_suite

    load_suite(suite)  # so that a mistake in the file is reported before torch is imported
    from alfbench.display import show_plan, show_results

    if dry_run:
        show_plan(alfbench.plan(suite, episodes=episodes, data=data))
        return
    results = alfbench.run(
        suite,
        out=out,
        episodes=episodes,
        data=data,
        device=device,
        workers=workers,
        scheduler=scheduler,
        shard=shard,
        fresh=fresh,
        progress=True,
    )
    show_results(results)
    for failure in results.failures:
        print(f"failed: {failure}", file=sys.stderr)
    raise typer.Exit(1 if results.failures else 0)


@app.command("list")
def list_installed(
    kind: Annotated[str | None, typer.Argument(help="Describe each of one kind.")] = None,
) -> None:
    """Name the data sets, learners, backbones, selectors, bounds and suites that are installed."""
    from alfbench.listing import catalogue, names

    if kind:
        from alfbench.display import show_catalogue

        show_catalogue(catalogue(kind))
        return
    lines = TextWrapper(get_terminal_size().columns, "", " " * 11, break_on_hyphens=False)
    for each, found in names().items():
        print(lines.fill(f"{each + 's':11}{'  '.join(found)}"))
    print("\nFor summaries and parameters, name a kind: alfbench list selectors")
