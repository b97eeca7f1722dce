"""The command line. Commands are thin, and import the heavy libraries only when they run."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from alfbench.errors import InputError

app = typer.Typer(
    help="Benchmark which few examples to label for a few-shot learner.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Data = Annotated[Path | None, typer.Option(help="Your copy of the images. Default: a download.")]


@app.callback()
def _root() -> None: ...


@app.command()
def train(
    learner: str,
    dataset: str,
    out: Annotated[Path | None, typer.Option(help="Default: where suites look for it.")] = None,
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
    from alfbench.training.train import train

    path = train(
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


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
