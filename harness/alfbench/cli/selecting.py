"""`select`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import alfbench
from alfbench.cli.options import Device
from alfbench.cli.submitting import Settings, parsed_settings

app = typer.Typer()

SHOWN_NOTES = 10


@app.command()
def select(
    source: Annotated[Path, typer.Argument(help="A folder of images, or features: .npy or .npz.")],
    budget: Annotated[int, typer.Option(help="How many to label in this round.")] = 25,
    labels: Annotated[Path | None, typer.Option(help="A CSV file of the labels so far.")] = None,
    out: Annotated[Path, typer.Option(help="For the CSV file and the sheet.")] = Path("to-label"),
    selector: Annotated[str, typer.Option(help="A name, or a Python file.")] = "recommended",
    settings: Settings = None,
    backbone: Annotated[str, typer.Option(help="A name, timm's too, or a file.")] = "dinov2-small",
    classes: Annotated[int | None, typer.Option(help="How many you expect in all.")] = None,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Choose which of your own images to label. Given the labels so far, choose the next round."""
    options = parsed_settings(settings)
    chosen = alfbench.select(
        source,
        budget,
        labels=labels,
        selector=selector,
        options=options,
        backbone=backbone,
        classes=classes,
        seed=seed,
        out=out,
        device=device,
        progress=True,
    )
    from alfbench_reports.escaping import printable

    more = len(chosen.notes) - SHOWN_NOTES
    for note in chosen.notes[-SHOWN_NOTES:] + [f"{more:,} more were left out"] * (more > 0):
        print(f"note: {printable(note)}", file=sys.stderr)
    if counts := Counter(chosen.labels.values()).most_common():
        print("Labels so far:", ", ".join(f"{printable(label)} ({n})" for label, n in counts))
    table, *sheet = chosen.written
    print(f"Chose {budget} of {chosen.examples:,} distinct examples.")
    print(f"Fill in {table}" + "".join(f", with the pictures in {path}" for path in sheet) + ".")
    print("For the next round, pass that file as --labels.")
