"""`train` and `embed`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import alfbench
from alfbench.cli.options import Data, Device

app = typer.Typer()

Bfloat16 = Annotated[
    bool, typer.Option("--bfloat16", help="About twice as fast, if the processor supports it.")
]
Backbone = Annotated[
    str | None, typer.Option(help="A registered backbone, a timm name, or a .py file of your own.")
]


@app.command()
def train(
    learner: str,
    dataset: str,
    out: Annotated[Path | None, typer.Option(help="Default: in alfbench's folder.")] = None,
    data: Data = None,
    recipe: str = "quick",
    backbone: Backbone = None,
    stratified: Annotated[
        bool,
        typer.Option("--stratified/--unstratified", help="Equal class counts in each support."),
    ] = True,
    picker: Annotated[
        str | None, typer.Option(help="A selector to choose the supports. Default: at random.")
    ] = None,
    updates: Annotated[int | None, typer.Option(help="Default: the recipe's.")] = None,
    seed: int = 0,
    bfloat16: Bfloat16 = False,
    device: Device = "auto",
) -> None:
    """Train a learner. Run it again to resume."""
    from alfbench.training.checkpoint import Checkpoint

    path = alfbench.train(
        learner,
        dataset,
        out=out,
        data=data,
        recipe=recipe,
        backbone=backbone,
        stratified=stratified,
        picker=picker,
        updates=updates,
        seed=seed,
        bfloat16=bfloat16,
        device=device,
        progress=True,
    )
    record = Checkpoint.read(path).record
    unit = "%" if record.metric == "accuracy" else f" {record.metric}"
    print(f"{path}: {record.validation_score:.1f}{unit} on validation, at update {record.update}")
    chosen = json.dumps(str(path.absolute()))
    print(f"To use it in a suite: learners: [{{{record.learner}: {{checkpoint: {chosen}}}}}]")


@app.command()
def embed(
    out: Annotated[Path, typer.Option(help="The features file to write, as .npz.")],
    checkpoint: Annotated[
        Path | None, typer.Argument(help="Leave it out for a pretrained --backbone.")
    ] = None,
    backbone: Backbone = None,
    dataset: Annotated[str | None, typer.Option(help="Default: the one trained on.")] = None,
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "test",
    data: Data = None,
    per_class: Annotated[int | None, typer.Option(help="Default: every image.")] = None,
    compact: Annotated[bool, typer.Option("--compact", help="Round to 8 bits.")] = False,
    bfloat16: Bfloat16 = False,
    device: Device = "auto",
) -> None:
    """Turn a data set's images into a features file."""
    path = alfbench.embed(
        checkpoint,
        out,
        backbone=backbone,
        dataset=dataset,
        split=split,
        data=data,
        per_class=per_class,
        compact=compact,
        bfloat16=bfloat16,
        device=device,
        progress=True,
    )
    print(path)
