"""Each rule of the contract catches its own fault, and explains it."""

import sys
from pathlib import Path

import pytest

from alfbench import registry
from alfbench.submissions.contract import breaches, load_selector
from support import command

NUMPY, BATCHED = "def select(features, budget, rng):\n    ", "def select(pool, budget):\n    "
FAULTS = {
    "too few": (NUMPY + "return list(range(budget))[:3]", "where 5 positions were due"),
    "repeats": (NUMPY + "return [2] * budget", "picked position 2 more than once"),
    "raises": (BATCHED + "return 1 / 0", "division by zero (mine.py, line 4)"),
    "labelled": (BATCHED + "return [list(range(budget))] * 2", "already has a label"),
    "degenerate": (
        NUMPY + "return np.unique(features, axis=0, return_index=True)[1][:budget]",
        "ten rows at two positions: returned shape (2,)",
    ),
    "global seed": (
        NUMPY + "return np.random.permutation(len(features))[:budget]",
        "two calls gave different picks",
    ),
    "writes to an array": (NUMPY + "features -= 1; return range(budget)", "not `x -= y`"),
    "writes to a tensor": (
        BATCHED + "return pool.top(pool.geometry.pairwise.neg_().sum(2), budget)",
        "it wrote to `pool.geometry.pairwise`",
    ),
    "mixes episodes": (
        BATCHED + "return pool.top((pool.features - pool.features.mean(0)).sum(2), budget)",
        "when episodes ran one at a time",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(fault, capsys):
    source, explanation = FAULTS[fault]
    Path("mine.py").write_text(f"import numpy as np\n\n{source}\n")
    assert command("check", "mine.py") == 1
    first = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("FAIL"))
    assert explanation in first


def test_a_sound_selector_passes_with_its_parameters_and_predictions(capsys):
    Path("mine.py").write_text(
        "def select(features, budget, probabilities, *, sign: int):\n"
        "    return (sign * probabilities.max(1)).argsort()[:budget]\n"
    )
    assert command("check", "mine.py", "--set", "sign=-1") == 0
    assert capsys.readouterr().out.count("ok ") == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "no such selector file"),
        (["gmn"], "did you mean 'gmm'"),
        (["oracle-single"], "reads hidden labels"),
        (["gmm", "--set", "iterations"], "write NAME=VALUE"),
        (["gmm", "--set", "iterations=[1"], "not a number, word, list or mapping"),
        (["gmm", "--set", "iterations=[1, 2]"], "give it one value"),
        (["gmm", "--set", "iterations=0"], "greater than or equal to 1"),
    ],
)
def test_bad_input(arguments, message, capsys):
    assert command("check", *arguments) == 2
    assert message in capsys.readouterr().err


def test_a_selector_from_an_installed_package(tmp_path, monkeypatch, request):
    Path("plug_in.py").write_text(NUMPY + "return rng.permutation(len(features))[:budget]\n")
    (info := Path("plug_in-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: plug-in\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[alfbench.selectors]\nshuffled = plug_in:select\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry.registered.cache_clear()
    request.addfinalizer(registry.registered.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("plug_in", None))
    assert [breach for _, breach in breaches(load_selector("shuffled"))] == [None] * 5
