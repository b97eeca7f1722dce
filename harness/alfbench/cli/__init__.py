"""The command line. Commands are thin, and import the heavy libraries only when they run."""

import signal
import sys

import typer

from alfbench.cli import data, reporting, running, selecting, submitting, training
from alfbench.errors import InputError

app = typer.Typer(
    help="Benchmark which few examples to label for a few-shot learner.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for commands in (running, reporting, submitting, selecting, training, data):
    app.add_typer(commands.app)


def main() -> None:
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
