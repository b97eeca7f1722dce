import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alfbench.files import home
from alfbench.registry import registered
from support import command


@pytest.fixture
def suite_file(suite):
    def write(**changes):
        Path("s.yaml").write_text(json.dumps(suite(**changes)))
        return "s.yaml"

    return write


def test_a_run_prints_a_table_and_leaves_its_files(suite_file, capsys):
    assert (
        command("run", suite_file(selectors=["random", "gmm"]), "--out", "out", "--episodes", 7)
        == 0
    )
    names = {"summary.csv", "episodes.parquet", "report.html", "tables.tex", "manifest.json"}
    assert {path.name for path in Path("out").iterdir()} >= names
    summary, episodes = pd.read_csv("out/summary.csv"), pd.read_parquet("out/episodes.parquet")
    key = ["dataset", "learner", "shots", "stratification", "selector"]
    measures = ["episodes", "mean", "ci95", "gain", "gain_ci95", "classes_covered"]
    assert list(summary)[:11] == key + measures
    assert list(episodes)[:8] == [*key, "episode", "score", "picks"]
    assert len(episodes) == 14
    assert f"{summary['mean'][1]:.1f} ±{summary['ci95'][1]:.1f}" in capsys.readouterr().out
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert (manifest["format"], manifest["suite"]["episodes"]) == (1, 7)

    Path("again.yaml").write_text(json.dumps(manifest["suite"]))
    assert command("run", "again.yaml", "--out", "again", "--fresh") == 0
    assert Path("again/summary.csv").read_text() == Path("out/summary.csv").read_text()


def test_a_dry_run_prints_the_plan_and_does_nothing(suite_file, capsys):
    assert command("run", suite_file(stratification=["train", "none"]), "--dry-run") == 0
    printed = capsys.readouterr().out
    assert "1 cells of 12 episodes" in printed
    assert "not applicable: blobs, nearest-mean, 2-shot, none" in printed
    assert not home().exists()
    assert not Path("results").exists()


def test_list_shows_everything_registered(capsys):
    assert command("list", "selectors") == command("list") == 0
    printed = capsys.readouterr().out.split()
    assert {*registered("selector"), *registered("bound"), "fc100", "protonet", "mini"} <= {
        *printed
    }


def test_a_run_in_which_every_cell_fails_says_so_and_exits_with_one(suite_file, capsys):
    Path("bad.py").write_text("def select(x, n, rng): raise ValueError('no luck')")
    assert command("run", suite_file(selectors="./bad.py")) == 1
    assert "bad, episode 0: ValueError: no luck" in capsys.readouterr().err
    assert "no luck" in Path("results/small/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nothing.yaml"], "no such suite file"),
        (["run", "s.yaml", "--device", "cuda:99"], "device 'cuda:99' is not available"),
        (["run", "s.yaml", "--episodes", "0"], "episodes must be from 1"),
        (["run", "s.yaml", "--workers", "0"], "workers must be from 1"),
        (["run", "s.yaml", "--workers", "2", "--scheduler", "x"], "give one or the other"),
        (["run", "s.yaml", "--shard", "0/3"], "with i from 1 to n, not '0/3'"),
        (["run", "s.yaml", "--shard", "1/13"], "12 episodes cannot fill 13 shards"),
        (["run", "s.yaml", "--out", "s.yaml"], "is a file"),
        (["train", "nearest-mean", "fc100"], "no backbone to train"),
        (["train", "protonet", "fc100", "--data", "nowhere"], "no such file or folder"),
        (["embed", "s.yaml", "--out", "x.npz"], "not a checkpoint"),
    ],
)
def test_bad_input_gets_one_line_and_status_two(suite_file, capsys, arguments, message):
    suite_file()
    assert command(*arguments) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_files_that_are_not_this_suites_are_not_overwritten(suite_file, capsys):
    assert command("run", suite_file(), "--out", "out") == 0
    assert command("run", suite_file(name="other"), "--out", "out") == 2
    Path("report.html").write_text("mine")
    assert command("run", suite_file(), "--out", ".") == 2
    assert Path("report.html").read_text() == "mine"


def status_and_torch(*arguments):
    script = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules));"
        "from alfbench.cli import main; main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    return process.returncode, process.stdout.split()[-1]


@pytest.mark.parametrize("argument", ["--help", "list"])
def test_questions_are_answered_without_importing_torch(argument):
    assert status_and_torch(argument) == (0, "False")


@pytest.mark.parametrize(
    "mistake",
    [
        {"selectors": "gnm"},
        {"shots": [1, 1]},
        {"datasets": {"name": "fc100", "learners": "protnet"}},
    ],
)
def test_a_mistake_is_reported_without_importing_torch(suite_file, mistake):
    assert status_and_torch("run", suite_file(**mistake)) == (2, "False")


def test_repeated_examples_are_reported(suite_file, capsys):
    data = np.load("blobs.npz")
    np.savez("blobs.npz", **{name: np.repeat(data[name], 2, axis=0) for name in data})
    assert command("run", suite_file()) == 0
    assert "320 of 640 examples repeat another" in capsys.readouterr().out
