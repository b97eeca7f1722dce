"""`alfbench gate`."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from alfbench_reports.gate.comparison import compare
from alfbench_reports.gate.reference import Scores
from alfbench_reports.gate.verdict import gate
from support import command

RNG = np.random.default_rng(0)
BEFORE = {name: RNG.normal(50, 9, 100).round(1) for name in ("random", "a <&|\x01")}
NOISE = RNG.normal(0, 2, 100).round(1)
HOSTILE = list(BEFORE)[1]


@pytest.fixture
def run(made_up):
    """A run whose figures are in `reference.json`."""
    run = made_up().add(BEFORE, bank={"images": "i", "weights": "w"})
    assert command("gate", run.write(), "--against", "reference.json", "--update") == 0
    return run


def statuses(run, keep=None, **options):
    verdict = gate(run.write(keep=keep), Path("reference.json"), **options)
    failures = ElementTree.parse("run/gate.xml").findall(".//failure")
    assert verdict.passed == (not failures) == ("gate passed" in Path("run/gate.md").read_text())
    return [outcome.status for outcome in verdict.outcomes]


def test_an_unchanged_run_passes_even_with_no_tolerance(run, capsys):
    assert command("gate", "run", "--against", "reference.json", "--tolerance", 0) == 0
    assert command("gate", "run", "--against", "run") == 0
    assert "a drop of 0.50 in any one cell would be caught" in capsys.readouterr().out


def test_a_regression_fails_until_it_is_accepted(run, capsys):
    run.frames[1]["score"] += NOISE - 3
    assert statuses(run) == ["ok", "regression"]
    assert r"a \<\&\|  | **regression**" in Path("run/gate.md").read_text()
    assert ElementTree.parse("run/gate.xml").find(".//*[failure]").get("name").endswith("a <&| ")
    assert statuses(run, tolerance=3) == ["ok", "ok"]
    assert command("gate", "run", "--against", "reference.json") == 1
    assert "worse by" in capsys.readouterr().out
    assert command("gate", "run", "--against", "reference.json", "--update") == 0
    assert statuses(run) == ["ok", "ok"]


def test_the_threshold_is_scipys_one_sided_test_corrected_for_two_cells(run):
    run.frames[1]["score"] += NOISE - 3
    drop = stats.ttest_1samp(3 - NOISE, 0, alternative="greater").confidence_interval(0.975).low
    assert statuses(run, tolerance=drop - 0.001) == ["ok", "regression"]
    assert statuses(run, tolerance=drop + 0.001) == ["ok", "ok"]


def test_a_larger_error_is_the_regression(run):
    run.manifest["banks"][0]["metric"] = "pixels"
    run.frames[0]["score"] -= 3
    run.frames[1]["score"] += 3
    assert statuses(run) == ["improved", "regression"]


def test_new_weights_code_cells_and_rounding_pass(run):
    run.manifest["banks"][0] |= {"weights": "new", "features": "new"}
    run.manifest["selectors"]["random"]["code"] = "new"
    run.frames[0].loc[:2, "score"] -= 8  # another machine breaks a few ties the other way
    run.add({"added": NOISE}, bank={"images": "i"})
    assert statuses(run) == ["ok", "ok", "new"]


@pytest.mark.parametrize(
    "change",
    [
        lambda run: run.manifest["suite"].update(seed=1),
        lambda run: run.manifest["banks"][0]["shape"].update(queries=1),
        lambda run: run.manifest["banks"][0].update(images="other"),
        lambda run: [frame.update(frame["episode"] + 1) for frame in run.frames],
        lambda run: setattr(run, "frames", [frame[:99] for frame in run.frames]),
    ],
)
def test_different_episodes_fail(run, change):
    change(run)
    assert statuses(run) == ["different episodes"] * 2
    assert command("gate", "run", "--against", "reference.json") == 1


def test_missing_failed_and_empty_runs_fail_and_say_why(run):
    assert statuses(run, "selector == 'random'") == ["ok", "missing"]
    assert statuses(run, "episode < 0") == ["missing", "missing"]
    assert statuses(run.fail(HOSTILE, "no luck"), "selector == 'random'") == ["ok", "failed"]
    assert "no luck" in Path("run/gate.md").read_text()
    assert command("gate", "run", "--against", "reference.json", "--update") == 2

    Path("nothing").mkdir()
    assert command("gate", "nothing", "--against", "reference.json") == 1
    assert "The run is empty" in Path("nothing/gate.md").read_text()
    assert command("gate", run.write(keep="episode < 0"), "--against", "reference.json") == 1


def test_a_folder_with_a_failed_cell_is_no_reference(run, capsys):
    run.fail(HOSTILE, "no luck").write("old", keep="selector == 'random'")
    assert command("gate", "run", "--against", "old") == 2
    assert "old: only a complete run can be a reference" in capsys.readouterr().err


def test_a_run_with_no_cell_in_common_fails(run, made_up):
    assert statuses(made_up().add({"other": NOISE})) == ["missing", "missing", "new"]


def test_training_seeds_are_paired_and_must_all_be_there(made_up):
    scores = RNG.normal(50, 9, (3, 50))
    command("gate", made_up().add({"a": scores}).write(), "--against", "reference.json", "--update")
    assert statuses(made_up().add({"a": scores - 2})) == ["regression"]
    assert statuses(made_up().add({"a": scores - [[0], [0], [6]]})) == ["regression"]
    assert statuses(made_up().add({"a": scores[:2]})) == ["missing"]


def test_seeds_are_averaged_so_two_of_them_cannot_hide_a_collapse(made_up):
    rng = np.random.default_rng(2)
    scores, drop = rng.normal(50, 9, (2, 50)).round(1), rng.normal([[20], [30]], 4, (2, 50)).round()
    reference = made_up().add({"a": scores}).write("old")
    [outcome] = gate(made_up().add({"a": scores - drop}).write(), reference).outcomes
    low, high = stats.ttest_1samp(drop.mean(0), 0).confidence_interval()
    assert (outcome.status, outcome.ci95) == ("regression", pytest.approx((high - low) / 2))


def test_a_reference_survives_a_windows_checkout(run):
    path = Path("reference.json")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert statuses(run) == ["ok", "ok"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent --against reference.json", "no such folder"),
        ("run --against absent.json", "with --update"),
        ("run --against reference.json --tolerance nan", "from 0 up"),
        ("run --against run/manifest.json", "lacks 'cells'"),
        ("run --against run/manifest.json --update", "lacks 'cells'"),
        ("run --against damaged.json", "damaged"),
    ],
)
def test_bad_input(run, arguments, message, capsys):
    Path("damaged.json").write_text('{"format": 1, "cells": [{"dataset": "d"}]}')
    assert command("gate", *arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_false_alarms_and_power_by_simulation(made_up):
    """ci/simulate.py has the full figures, on real episodes."""
    rng, manifest, trials = np.random.default_rng(1), made_up().manifest, 100
    key = {"dataset": "d", "learner": "l", "shots": 1, "stratification": "train", "episodes": {}}

    def cells(drop=0.0):
        scores = rng.normal(50, 7, (12, 1, 600))
        scores[0] -= drop
        return [
            Scores.model_construct(**key, selector=f"{index}", scores=each)
            for index, each in enumerate(scores)
        ]

    def failures(drop):
        verdicts = (compare(cells(drop), manifest, cells(), 0.5) for _ in range(trials))
        return sum(not all(outcome.passed for outcome in outcomes) for outcomes in verdicts)

    assert failures(0) < 0.05 * trials
    assert failures(3) >= 0.95 * trials
    detectable = compare(cells(), manifest, cells(), 0.5)[0].detectable
    assert 0.88 * trials <= failures(detectable) < trials
