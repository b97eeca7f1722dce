import re
from pathlib import Path

import numpy as np
import pytest

import alfbench
from alfbench import InputError


def write(code, name="mine"):
    Path(f"{name}.py").write_text(code)
    return f"./{name}.py"


def picks_of(results, selector):
    return np.stack(results.episodes.query("selector == @selector")["picks"])


@pytest.mark.parametrize("rounds", [{}, {"initial": 1, "per_round": 3}])
def test_both_forms_agree(suite, rounds):
    one = write(
        "def select(features, budget, rng):\n return (-features[:, 0]).argsort()[:budget]", "one"
    )
    many = write(
        "def select(pool, budget):\n return pool.top(pool.features[..., 0], budget)", "many"
    )
    results = alfbench.run(
        suite(selectors=[one, many], stratification=["full", "train"], shots=3, **rounds)
    )
    assert np.array_equal(picks_of(results, "one"), picks_of(results, "many"))


def test_each_episode_has_its_own_repeatable_generator(suite):
    mine = write("def select(x, budget, rng):\n return rng.choice(len(x), budget, replace=False)")
    long, short = (
        picks_of(alfbench.run(suite(selectors=mine, episodes=count)), "mine") for count in (12, 5)
    )
    assert np.array_equal(long[:5], short)


def test_the_one_episode_form_can_ask_for_predictions_and_parameters(suite):
    mine = write(
        "def select(x, budget, rng, probabilities, labels, labelled_features, sign: int = -1):\n"
        " assert len(labels) == len(labelled_features) == 30 - len(x)\n"
        " return (sign * probabilities.max(1)).argsort()[:budget]"
    )
    results = alfbench.run(
        suite(selectors=[{mine: {"sign": "1"}}, "least-confidence"], per_round=2)
    )
    assert np.array_equal(picks_of(results, "mine(sign=1)"), picks_of(results, "least-confidence"))


@pytest.mark.parametrize(
    ("signature", "body", "message"),
    [
        ("x, budget, rng", "return [2, 2, 3]", "mine, episode 0: picked position 2 more than once"),
        ("x, budget, rng", "return [0, 1]", "episode 0: returned shape (2,) where 3 positions"),
        (
            "x, budget, rng",
            "return [0, 1, -1]",
            "picked position -1 of a pool that runs from 0 to 29",
        ),
        ("x, budget, rng", "return [0.0, 1.0, 2.0]", "float64 values where whole numbers"),
        ("x, budget, rng", "pass", "returned None where 3 positions"),
        (
            "x, budget, rng",
            "1 / 0",
            "episode 0: ZeroDivisionError: division by zero (mine.py, line 2)",
        ),
        ("x, budget, rng", "raise SystemExit(0)", "episode 0: SystemExit"),
        (
            "pool, budget",
            "return [[0, 1, 2]] * 4 + [[0, 1, 1]] * 8",
            "mine, episode 4: picked position 1",
        ),
        ("pool, budget", "return [[0, 1, 30]] * 12", "picked position 30"),
        ("pool, budget", "return [0, 1, 2]", "returned shape (3,) where (12, 3) was due"),
        ("pool, budget", "pool.probabilities", "traits(predictions=True)"),
        ("pool, budget", "pool.hidden", "episodes 0 to 11: AttributeError"),
    ],
)
def test_a_broken_selector_fails_its_own_cell(suite, signature, body, message):
    results = alfbench.run(
        suite(selectors=[write(f"def select({signature}):\n {body}"), "random"], shots=1)
    )
    [failure] = results.failures
    assert message in failure
    cells = results.summary.set_index("selector")
    assert cells.loc["random", "episodes"] == 12
    assert np.isnan(cells.loc["mine", "mean"])
    assert cells.loc["mine", "error"] == failure
    assert "Failed cells" in (results.folder / "report.html").read_text()


def test_a_label_cannot_be_bought_twice(suite):
    mine = write("def select(pool, budget):\n return pool.labelled")
    assert "already has a label" in alfbench.run(suite(selectors=mine, initial=1)).failures[0]


@pytest.mark.parametrize(
    "code",
    [
        "def select(x, budget, rng):\n x *= 0\n return range(budget)",
        "def select(pool, budget):\n pool.features.zero_()\n return pool.random(budget)",
    ],
)
def test_writing_to_the_pool_harms_no_other_cell(suite, code):
    clean = alfbench.run(suite(selectors="gmm")).episodes["score"].tolist()
    results = alfbench.run(suite(selectors=[write(code), "gmm"]), fresh=True)
    assert not results.failures
    assert results.episodes.query("selector == 'gmm'")["score"].tolist() == clean


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("mine", "def choose(): ...", "defines no function named `select`"),
        ("mine", "def select(x): ...", "write `select(features, budget, rng)` or"),
        ("mine", "def select(:", "cannot be loaded: SyntaxError"),
        ("mine", "\nimport nothing_such", "No module named 'nothing_such' (mine.py, line 2)"),
        ("random", "def select(pool, budget): ...", "would pass for random's; rename"),
    ],
)
def test_an_unusable_file_is_refused_before_any_work(suite, name, code, message):
    with pytest.raises(InputError, match=re.escape(message)):
        alfbench.plan(suite(selectors=write(code, name)))


@pytest.mark.parametrize(
    "signature",
    [
        "features, budget",
        "pool, budget, rng",
        "x, budget, /, seed=0",
        "features, labels, budget, rng",
        "features, budget, *, rng",
    ],
)
def test_signatures_as_people_write_them(suite, signature):
    first = signature.partition(",")[0]
    mine = write(
        f"def select({signature}):\n assert {first}.shape == (30, 12)\n return range(budget)"
    )
    assert not alfbench.run(suite(selectors=mine)).failures


def test_parameters_are_checked_where_their_annotation_allows(suite):
    mine = write(
        "from __future__ import annotations\nfrom typing import Literal\nimport numpy as np\n"
        "def select(x: Unknown, n, rng, mode: Literal['a'] = 'a', w: np.ndarray = None, v=0): ..."
    )
    [cell] = alfbench.plan(suite(selectors={mine: {"w": [1], "v": 2}})).cells
    assert cell.method.parameters == {"mode": "a", "w": [1], "v": 2}
    with pytest.raises(InputError, match="mode: should be 'a'"):
        alfbench.plan(suite(selectors={mine: {"mode": "b"}}))
