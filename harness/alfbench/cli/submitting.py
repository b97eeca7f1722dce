"""`check`, `submit`, `verify` and `leaderboard`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from alfbench.cli.options import Device
from alfbench.errors import InputError, SelectorError

app = typer.Typer()

BOARD = Path("reports/leaderboard")
Selector = Annotated[
    str, typer.Argument(help="A Python file, or a name such as gmm or skactiveml:CoreSet.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", help="A parameter of the selector, as NAME=VALUE.")
]
Suite = Annotated[str, typer.Option(help="The suite, for a leaderboard of your own.")]


@app.command()
def check(selector: Selector, settings: Settings = None) -> None:
    """Hold a selector to the contract that the built-in ones pass, and explain any failure."""
    options = parsed_settings(settings)
    from alfbench.submissions.contract import breaches, load_selector
    from alfbench.submissions.display import say

    passed = True
    for rule, breach in breaches(load_selector(selector, **options)):
        passed &= say(not breach, f"{rule} But: {breach}." if breach else rule)
    raise typer.Exit(0 if passed else 1)


@app.command()
def submit(
    selector: Selector,
    author: Annotated[str, typer.Option(help="Your name, for the leaderboard.")] = "anonymous",
    name: Annotated[str | None, typer.Option(help="Default: the selector's.")] = None,
    settings: Settings = None,
    board: Annotated[Path, typer.Option(help="The submission becomes a folder in this.")] = BOARD,
    suite: Suite = "leaderboard",
    device: Device = "auto",
) -> None:
    """Run a selector on the leaderboard's suite, and write a folder ready for a pull request."""
    options = parsed_settings(settings)
    from alfbench.submissions.benchmark import Benchmark
    from alfbench.submissions.contract import Breach
    from alfbench.submissions.display import say, show_standings
    from alfbench.submissions.leaderboard import standings
    from alfbench.submissions.submit import Entrant

    entrant = Entrant(selector, options, board, author, name)
    benchmark = Benchmark(suite, progress=True)
    try:
        played = entrant.submit(benchmark, device)
    except (Breach, SelectorError) as error:
        say(False, f"{error}. Nothing was written.")
        raise typer.Exit(1) from None
    random, _ = benchmark.rescore([])
    scores = {"random": random, entrant.credit.name: played.scores}
    show_standings(standings(scores, random, benchmark))
    print(f"Wrote {entrant.folder}. `alfbench leaderboard` ranks it; a pull request publishes it.")


@app.command()
def verify(
    folders: Annotated[list[Path], typer.Argument(help="What `submit` wrote.")],
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Also run its code, with your rights, on new episodes.")
    ] = False,
    minutes: Annotated[float, typer.Option(min=0, max=1e4, help="Time limit of a rerun.")] = 30,
    memory: Annotated[float, typer.Option(min=1, max=1e4, help="Its memory limit, in GB.")] = 8,
    suite: Suite = "leaderboard",
) -> None:
    """Rescore submissions' picks, without running their code unless --rerun is given."""
    from alfbench.submissions import rerun as again
    from alfbench.submissions.benchmark import Benchmark
    from alfbench.submissions.display import say
    from alfbench.submissions.verify import verify as verify_folders

    benchmark, passed = Benchmark(suite, progress=True), True
    for verdict in verify_folders(folders, benchmark)[1]:
        text = verdict.problem or "complete, up to date, and its picks give its scores"
        passed &= say(not verdict.problem, f"{verdict.folder}: {text}")
        if rerun and not verdict.problem:
            for finding in again.rerun(verdict, benchmark, again.Limits(minutes, memory)):
                passed &= say(finding.passed, f"{verdict.folder}: {finding.text}")
    if passed and rerun:
        print("Not shown: that it neither looks labels up nor was tuned on these classes.")
    elif passed:
        print("Not shown: that its source made these picks. --rerun tests that.")
    raise typer.Exit(0 if passed else 1)


@app.command()
def leaderboard(
    board: Annotated[Path, typer.Argument(help="A folder of submissions.")] = BOARD,
    out: Annotated[Path, typer.Option(help="The site's folder.")] = Path("results/site"),
    suite: Suite = "leaderboard",
) -> None:
    """Rescore and rank every submission, and build the static site."""
    from alfbench.submissions.benchmark import Benchmark
    from alfbench.submissions.display import say, show_standings
    from alfbench.submissions.leaderboard import build_leaderboard

    tracks, verdicts = build_leaderboard(board, out, Benchmark(suite, progress=True))
    show_standings(tracks)
    for verdict in verdicts:
        if verdict.problem:
            say(False, f"{verdict.folder} has no rank, {verdict.problem}")
    print(f"The site is {out.absolute() / 'index.html'}")


def parsed_settings(settings: list[str] | None) -> dict[str, Any]:
    """Values are YAML, as they are in a suite."""
    from pydantic import JsonValue, TypeAdapter
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    options: dict[str, Any] = {}
    for setting in settings or []:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or key in options:
            raise InputError(f"--set {setting}: write NAME=VALUE, once for each name")
        try:
            options[key] = TypeAdapter(JsonValue).validate_python(YAML(typ="safe").load(value))
        except (YAMLError, ValueError):
            raise InputError(f"--set {setting}: not a number, word, list or mapping") from None
    return options
