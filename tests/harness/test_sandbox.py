"""A user's selector that hangs or crashes fails its own cells, and no others."""

import json
import multiprocessing
import os
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import pandas as pd
import pytest

import alfbench
from alfbench.registry import registered
from support import command

SOUND = "def select(x, n, rng):\n return rng.permutation(len(x))[:n]"


def faulty(fault):
    """It goes wrong in the 16th pool with a budget of 1: under `full`, that is episode 5."""
    return (
        "import ctypes, os, time\ncalls = []\ndef select(x, n, rng):\n calls.append(n)\n"
        f" if n == 1 and calls.count(1) == 16: {fault}\n return range(n)"
    )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("time.sleep(99)", "no answer within the suite's `time_limit` of 1 s (bad.py, line 5)"),
        ("9 ** 9 ** 99", "no answer within"),  # it never lets go of the interpreter
        ("os._exit(0)", "it ended its process, with status 0"),
        ("os.kill(os.getpid(), 9)", "its process was ended by signal 9"),
        ("ctypes.string_at(0)", "its process was ended by signal 11, Segmentation fault (bad.py,"),
    ],
)
def test_the_cause_and_the_episode_are_named(suite, capsys, fault, cause):
    Path("bad.py").write_text(faulty(fault))
    Path("good.py").write_text(SOUND)
    grid = {"selectors": ["./bad.py", "./good.py", "gmm"], "shots": [1, 2], "time_limit": 1}
    Path("s.yaml").write_text(json.dumps(suite(stratification="full", **grid)))
    assert command("run", "s.yaml", "--out", "out") == 1
    assert f"failed: bad, episode 5: {cause}" in capsys.readouterr().err
    summary = pd.read_csv("out/summary.csv")
    assert summary[summary["mean"].isna()][["selector", "shots"]].values.tolist() == [["bad", 1]]
    assert len(summary) == 6
    assert "bad, episode 5" in Path("out/report.html").read_text()
    assert not multiprocessing.active_children()


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A third party's selector `theirs`, with the code that is given."""
    monkeypatch.syspath_prepend(tmp_path)
    entry = EntryPoint("theirs", "their_package:select", "alfbench.selectors")
    monkeypatch.setitem(registered("selector"), "theirs", entry)
    yield Path("their_package.py").write_text
    del sys.modules["their_package"]


def test_a_packages_selector_is_kept_apart_too(suite, installed):
    installed("import os\ndef select(pool, budget):\n os._exit(3)")
    Path("theirs-1.dist-info").mkdir()
    Path("theirs-1.dist-info/METADATA").write_text("Name: theirs")
    declared = "[alfbench.selectors]\ntheirs = their_package:select"
    Path("theirs-1.dist-info/entry_points.txt").write_text(declared)
    [failure] = alfbench.run(suite(selectors=["theirs", "random"])).failures
    assert failure == "theirs, episodes 0 to 11: it ended its process, with status 3"


def test_code_that_changed_since_its_import_is_not_stored_as_the_old(suite, installed):
    installed(SOUND)
    alfbench.plan(suite(selectors="theirs"))
    installed(SOUND.replace("[:n]", "[-n:]"))
    [failure] = alfbench.run(suite(selectors="theirs")).failures
    assert "their_package is not the code that the run began with" in failure


def test_a_child_gives_the_figures_of_the_driver(suite):
    Path("mine.py").write_text(
        "import enum, pathlib, threading\nLOCK, UNSET = threading.Lock(), object()\n"
        "class End(enum.Enum): LOW = 'low'; HIGH = 'high'\n"
        "def select(x, n, rng, end: End = End.LOW, extra=UNSET):\n assert extra is UNSET\n"
        " at = int(pathlib.Path(__file__).with_name('column.txt').read_text())\n"
        " return (x[:, at] + rng.random(len(x))).argsort()[:: -1 if end is End.HIGH else 1][:n]"
    )
    Path("column.txt").write_text("3")
    settings = suite(selectors={"./mine.py": {"end": "high"}})
    apart = alfbench.run(settings)
    within = alfbench.run(settings | {"time_limit": 0}, fresh=True)
    assert not apart.failures
    pd.testing.assert_frame_equal(*(r.episodes.drop(columns="seconds") for r in (apart, within)))


def test_only_users_selectors_get_a_child(suite, monkeypatch):
    monkeypatch.setattr("alfbench.scheduler.worker.Sandbox", None)
    assert not alfbench.run(suite(selectors=["gmm", "oracle-single"])).failures
    Path("mine.py").write_text(f"import os\n{SOUND} if os.getpid() == {os.getpid()} else None")
    assert not alfbench.run(suite(selectors="./mine.py", time_limit=0)).failures


def test_a_script_needs_no_main_guard(suite):
    Path("select.py").write_text(SOUND)  # which is also the name of a module that children need
    Path("scripts").mkdir()
    Path("scripts/go.py").write_text(
        f"import alfbench\nprint(alfbench.run({suite(selectors='./select.py')}).failures)"
    )
    process = subprocess.run([sys.executable, "scripts/go.py"], capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("[]\n", "")


def test_a_parameter_may_be_of_the_files_own_dataclass(suite):
    Path("mine.py").write_text(
        "import dataclasses\n@dataclasses.dataclass\nclass Start:\n at: int = 0\n"
        "def select(x, n, rng, start: Start = Start()):\n"
        " assert start == Start(2)\n return range(n)"
    )
    assert not alfbench.run(suite(selectors=[{"mine.py": {"start": {"at": 2}}}])).failures
