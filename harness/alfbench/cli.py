"""The command line. Commands are thin, and import the heavy libraries only when they run."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

import alfbench
from alfbench.errors import InputError

app = typer.Typer(
    help="Benchmark which few examples to label for a few-shot learner.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Data = Annotated[Path | None, typer.Option(help="Your copy of the images. Default: a download.")]


@app.command()
def run(
    suite: Annotated[str, typer.Argument(help="A suite file, or a bundled suite such as mini.")],
    out: Annotated[Path | None, typer.Option(help="Default: results/<name>.")] = None,
    episodes: Annotated[int | None, typer.Option(help="Default: the suite's.")] = None,
    data: Data = None,
    device: Device = "auto",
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
        suite, out=out, episodes=episodes, data=data, device=device, fresh=fresh, progress=True
    )
    show_results(results)
    for failure in results.failures:
        print(f"failed: {failure}", file=sys.stderr)
    raise typer.Exit(1 if results.failures else 0)


@app.command("list")
def list_registered() -> None:
    """Show the data sets, learners, selectors, bounds and suites that are installed."""
    from alfbench.display import show_catalogue

    show_catalogue(alfbench.catalogue())


@app.command()
def train(
    learner: str,
    dataset: str,
    out: Annotated[Path | None, typer.Option(help="Default: in alfbench's folder.")] = None,
    data: Data = None,
    recipe: str = "quick",
    stratified: Annotated[
        bool,
        typer.Option("--stratified/--unstratified", help="Equal class counts in each support."),
    ] = True,
    updates: Annotated[int | None, typer.Option(help="Default: the recipe's.")] = None,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Train a learner's backbone. Run it again to resume."""
    from alfbench.training.checkpoint import Checkpoint

    path = alfbench.train(
        learner,
        dataset,
        out=out,
        data=data,
        recipe=recipe,
        stratified=stratified,
        updates=updates,
        seed=seed,
        device=device,
        progress=True,
    )
    record = Checkpoint.read(path).record
    print(f"{path}: {record.validation_accuracy:.1f}% on validation, at update {record.update}")
    chosen = json.dumps(str(path.absolute()))
    print(f"To use it in a suite: learners: [{{{record.learner}: {{checkpoint: {chosen}}}}}]")


@app.command()
def embed(
    checkpoint: Path,
    out: Annotated[Path, typer.Option(help="The features file to write, as .npz.")],
    dataset: Annotated[str | None, typer.Option(help="Default: the one trained on.")] = None,
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "test",
    data: Data = None,
    per_class: Annotated[int | None, typer.Option(help="Default: every image.")] = None,
    compact: Annotated[bool, typer.Option("--compact", help="Round to 8 bits.")] = False,
    device: Device = "auto",
) -> None:
    """Turn a data set's images into a features file."""
    path = alfbench.embed(
        checkpoint,
        out,
        dataset=dataset,
        split=split,
        data=data,
        per_class=per_class,
        compact=compact,
        device=device,
        progress=True,
    )
    print(path)


def main() -> None:
    # OpenMP's idle threads spin for long by default, which makes a run crawl on shared cores.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for ± in ASCII logs
    try:
        app()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            print("stopped; finished work is kept, and the same command resumes", file=sys.stderr)
        raise
