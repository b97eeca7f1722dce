"""From a file to a rank, by the command line."""

from pathlib import Path

import numpy as np
import pytest

import alfbench
from alfbench.submissions.benchmark import Benchmark
from alfbench.submissions.folder import read_submission
from alfbench.submissions.submit import Entrant
from support import command

FIRST = """import numpy as np
def select(features, budget, skip=0):
    return np.roll(range(len(features)), -skip)[:budget]
"""


@pytest.fixture
def submit(small):
    Path("first.py").write_text(FIRST)
    return lambda *arguments: command("submit", *arguments, "--suite", small.suite)


def test_a_file_is_submitted_verified_and_ranked(submit, small, board, capsys):
    assert submit("first.py", "--author", "Grace", "--name", "../First", "--set", "skip=2") == 0
    submission = read_submission(board / "first")
    assert submission.source == Path("first.py").read_bytes()
    assert (submission.record.author, submission.record.options) == ("Grace", {"skip": 2})
    assert (submission.picks["one round: skewed, protonet, 1-shot"] == np.arange(2, 7)).all()
    in_rounds = np.arange(2, 27)
    assert (submission.picks["rounds of 5: fc100, protonet, 5-shot"] == in_rounds).all()

    assert command("verify", board / "first", "--suite", small.suite) == 0
    assert "Not shown: that its source made these picks" in capsys.readouterr().out
    assert command("leaderboard", "--suite", small.suite) == 0
    assert "../First" in capsys.readouterr().out
    assert "Grace" in Path("results/site/index.html").read_text("utf-8")


def test_the_scores_are_those_of_an_ordinary_run(small, board):
    summary = alfbench.run(small.suite).summary.query("selector == 'kmeans'")
    scores = read_submission(board / "kmeans").record.scores
    assert len(summary) == 4
    for cell in summary.itertuples():
        key = f"one round: {cell.dataset}, {cell.learner}, {cell.shots}-shot"
        assert scores[key] == pytest.approx(cell.mean, abs=1e-3)


def test_a_selector_that_breaks_the_contract_leaves_nothing(submit, capsys):
    Path("bad.py").write_text("def select(features, budget):\n    return [0] * budget\n")
    assert submit("bad.py") == 1
    assert "more than once" in capsys.readouterr().out
    assert not Path("reports").exists()


def test_a_name_with_a_leading_underscore_gets_a_folder_that_is_listed():
    assert Entrant("random", {}, Path("board"), name="_try").folder == Path("board/try")


def test_a_file_must_stand_alone(submit, capsys):
    Path("second.py").write_text("from first import select\n")
    assert submit("second.py") == 2
    assert "must work as one file: No module named 'first'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name", "central"], "holds 'central' by 'Ada'"),
        (["--name", "Central!", "--author", "Ada"], "holds 'central' by 'Ada'"),
        (["--name", "notes"], "remove it, or choose a --name"),
        (["--author", "two\nlines"], "author: must be one line"),
        (["--name", "x" * 101], "at most 100 characters"),
    ],
)
def test_refusals_come_before_any_work(submit, board, arguments, message, capsys, monkeypatch):
    (board / "notes").mkdir()
    (board / "notes" / "mine.txt").touch()
    monkeypatch.delattr(Benchmark, "play")
    assert submit("first.py", *arguments) == 2
    assert message in capsys.readouterr().err
