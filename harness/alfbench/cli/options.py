"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Data = Annotated[Path | None, typer.Option(help="Your copy of the images. Default: a download.")]
