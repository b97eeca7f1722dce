"""`report` and `gate`."""

import typer

app = typer.Typer()
