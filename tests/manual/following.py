"""Does what a page tells its reader to do, in the current folder and in this process."""

import os
import re
import runpy
import shlex
from glob import glob
from pathlib import Path
from unittest.mock import patch

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from alfbench import cli
from manual import stand_ins
from manual.pages import ROOT, blocks, commands
from support import command

# A pattern for a command or a block, and why it cannot run here. Its options are still checked.
NOT_RUN = {
    r"^pip install ": "it needs a package index; .ci/run and ci/check_wheel.sh install",
    r"^pytest\b": "these are the tests",
    r"^(python )?ci/(?!bundle_banks)": "the maintainers' scripts take minutes, or rewrite files",
    r"\bdask worker |--scheduler ": "it needs a Dask cluster",
    r"\bSLURMCluster\b": "it needs SLURM",
    r"--device cuda": "it needs a GPU",
    r"^alfbench run \S*(bae2024|pezeshkpour2020|low-budget)": "its pools need whole data sets",
    r"^alfbench run \S*selector-features": "its images must be those of the bundled bank",
    r"^alfbench run \S*leaderboard": "a minute for all the baselines; `submit` runs one of them",
    r"^\[project\.entry-points": "it is part of another package's pyproject.toml",
}


def follow(markdown):
    examples = blocks(markdown)
    for block in examples:
        if block.file_name:
            Path(block.file_name).write_text(block.text, "utf-8")
    for block in examples:
        if block.language == "sh":
            _script(block.text)
        elif block.language == "python":
            _python(block)
        elif block.language == "yaml":
            _yaml(block)
        elif block.language != "text" and not _excused(block.text):
            pytest.fail(f"mark this block sh, python, yaml or text, or list it:\n{block.text}")


def check_options(words):
    """The command and each of its options exist."""
    found, rest = get_command(cli.app), words[1:]
    while rest and hasattr(found, "commands") and not rest[0].startswith("-"):
        assert rest[0] in found.commands, f"no such command: {shlex.join(words)}"
        found = found.commands[rest.pop(0)]
    known = {name for option in found.params for name in (*option.opts, *option.secondary_opts)}
    given = {word.partition("=")[0] for word in rest if word.startswith("--")}
    assert given <= known | {"--help"}, f"no such option: {shlex.join(words)}"


def _excused(text):
    return any(re.search(pattern, text) for pattern in NOT_RUN)


def _script(text):
    for words in commands(text):
        if _excused(shlex.join(words)):
            _check_without_running(words)
        elif words[0] == "alfbench":
            _alfbench(*words[1:])
        elif words[0] == "sbatch":
            _job_array(words)
        elif words[:2] == ["python", "ci/bundle_banks.py"]:
            _bundle_banks(words[1:])
        else:
            pytest.fail(f"neither run nor listed in NOT_RUN: {shlex.join(words)}")


def _check_without_running(words):
    if words[0] == "alfbench":
        check_options(words)
    for word in words:
        if word.startswith(("ci/", "suites/", "tests/")):
            assert (ROOT / word).exists(), f"no such file: {shlex.join(words)}"


def _alfbench(*words):
    print(line := shlex.join(["alfbench", *words]))
    stand_ins.write_those_named(line)
    stand_ins.fill_in_labels()
    paths = map(os.path.expanduser, words)
    expanded = [path for pattern in paths for path in sorted(glob(pattern)) or [pattern]]  # noqa: PTH207
    assert command(*expanded) == 0, line


def _job_array(words):
    first, last = map(int, words[words.index("--array") + 1].split("-"))
    for task in range(first, last + 1):
        _script(words[words.index("--wrap") + 1].replace("$SLURM_ARRAY_TASK_ID", str(task)))


def _bundle_banks(words):
    (banks := Path("banks")).mkdir(exist_ok=True)
    with (
        patch("alfbench_baselines.bundle.BANKS", banks),
        patch("sys.argv", words),
        pytest.raises(SystemExit, match=r"^0$"),
    ):
        runpy.run_path(ROOT / words[0], run_name="__main__")


def _python(block):
    code = compile(block.text, block.file_name or "<example>", "exec")
    if not _excused(block.text):
        stand_ins.write_those_named(block.text)
        exec(code, {})
        if re.search(r"^def select\(", block.text, re.MULTILINE):
            Path(name := block.file_name or "example.py").write_text(block.text, "utf-8")
            _alfbench("check", name)


def _yaml(block):
    """A workflow's steps are run. A suite's excerpt gets the fields that it lacks."""
    fields = (yaml := YAML(typ="safe")).load(block.text)
    if "jobs" in fields:
        for job in fields["jobs"].values():
            _script("\n".join(step.get("run", "") for step in job["steps"]))
    elif not _excused(block.text):
        if not block.file_name:
            yaml.dump(stand_ins.SUITE | fields, Path("example.yaml"))
        stand_ins.write_those_named(block.text)
        _alfbench("run", block.file_name or "example.yaml")
