"""`alfbench report`: rebuilding, merging, and folders that 0.1.0 stored."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alfbench
from alfbench_reports import ResultsError, report
from support import command

RELEASED = Path(__file__).parent / "stored-by-0.1.0"
SCORES = np.random.default_rng(0).normal(50, 5, (3, 2, 12))


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("alfbench_reports.documents.chapters", lambda *_: [])


def test_a_released_folder_opens_whole_without_torch():
    shutil.copytree(RELEASED, "old")
    script = (
        "import sys; from alfbench.cli import app\n"
        "for line in ('report old', 'gate old --against old'):\n"
        "    assert not app(line.split(), standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    for name in ("summary.csv", "curves.csv", "spearman.csv"):
        then, now = pd.read_csv(RELEASED / name), pd.read_csv(Path("old", name))
        exact = [column for column in then if column not in ("low", "high")]  # not bootstrapped
        pd.testing.assert_frame_equal(now[exact], then[exact])


@pytest.mark.usefixtures("no_figures")
def test_a_released_folder_keeps_its_correlations_when_merged(made_up):
    merged = report([RELEASED, made_up().add({"other": SCORES[0]}).write()], "merged").analysis
    then = pd.read_csv(RELEASED / "spearman.csv").query("analysis == 'candidates'")
    assert merged.correlations("candidates")["rho"].tolist() == pytest.approx(then["rho"].tolist())
    assert set(merged.summary["dataset"]) == {"fc100", "d"}


@pytest.mark.usefixtures("no_figures")
def test_two_runs_merge_into_what_one_run_gives(suite):
    names = ["random", "entropy", "coreset"]
    for out, selectors in (("both", names), ("a", names[:2]), ("b", names[::2])):
        alfbench.run(suite(selectors=selectors, spearman=1), out=out)
    report(["a", "b"], "merged")
    for name in ("summary.csv", "spearman.csv", "exhibit.json"):
        assert Path("merged", name).read_text() == Path("both", name).read_text()


@pytest.fixture
def shards(made_up, no_figures):
    run = made_up().add(dict(zip(["random", "a", "b"], SCORES, strict=True)))
    report([run.write("whole")])
    parts = ["episode < 4", *(f"episode >= 4 and training_seed == {seed}" for seed in (0, 1))]
    for index, part in enumerate(parts, 1):
        run.manifest["shard"] = {"index": index, "count": 3}
        run.write(f"shard{index}", keep=part)
    return run


def test_shards_merge_into_the_whole_run_in_any_order(shards, capsys):
    assert command("report", "shard3", "shard1", "--out", "merged") == 1
    assert "shard 2 of 3 is missing" in capsys.readouterr().out
    assert "shard 2 of 3 is missing" in Path("merged/report.html").read_text("utf-8")
    assert set(pd.read_csv("merged/summary.csv")["episodes"]) == {4}

    assert command("report", "merged", "shard2", "shard1", "--out", "merged") == 0
    assert Path("merged/summary.csv").read_text() == Path("whole/summary.csv").read_text()


def test_a_cell_that_failed_in_one_shard_has_failed(shards):
    shards.fail("b").write("shard3", keep="episode >= 4 and training_seed > 0 and selector != 'b'")
    summary = report(["shard1", "shard2", "shard3"]).analysis.summary
    assert summary.set_index("selector")["episodes"].to_dict() == {"random": 12, "a": 12, "b": 0}


def test_shards_of_suites_that_differ_are_refused_even_after_a_merge(shards):
    report(["shard1", "shard2"], "merged")
    shards.manifest["suite"] |= {"selectors": ["more"], "time_limit": 9}
    for earlier in ("shard1", "merged"):
        with pytest.raises(ResultsError, match=r"suite 'made-up' differs in selectors$"):
            report([earlier, shards.write("shard3")], "out")


@pytest.mark.usefixtures("no_figures")
def test_a_merge_is_replaced_only_by_one_that_has_its_suites(made_up):
    run = made_up().add({"a": SCORES[0]})
    report([run.write("first")], "merged")
    run.manifest["suite"]["name"] = "other"
    with pytest.raises(ResultsError, match="holds the merged results of 'made-up'"):
        report([run.write("second")], "merged")
    both = report(["first", "second"], "merged").analysis
    assert both.manifest["suite"]["name"] == "made-up + other"


def test_an_empty_shard_has_a_report(shards):
    assert report([shards.write("empty", keep="episode < 0")]).analysis.summary.empty


@pytest.mark.usefixtures("no_figures")
def test_a_later_run_makes_good_a_failure(made_up):
    failed = made_up().add({"a": SCORES[0], "b": SCORES[1]}).fail("b")
    folders = [failed.write("x", "selector == 'a'"), made_up().add({"b": SCORES[1]}).write("y")]
    assert report(folders).analysis.summary["episodes"].tolist() == [12, 12]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m["suite"].update(seed=1), r"seed \(0 against 1\)"),
        (lambda m: m["suite"].update(episodes=5), r"episodes \(12 against 5\)"),
        (lambda m: m["suite"].update(per_round=1), "per_round"),
        (lambda m: m["banks"][0]["shape"].update(pool=7), r"pool \(9 against 7\)"),
        (lambda m: m["banks"][0].update(features="other"), "data"),
        (lambda m: m["banks"][0].update(weights="other"), "weights"),
        (lambda m: m["selectors"]["a"].update(code="other"), "'a' differs in its code"),
        (lambda m: m["selectors"]["a"].update(parameters={"k": 1}), "its parameters"),
        (lambda m: m["suite"]["learners"].append({"x": {"name": "l", "head": "y"}}), "options"),
        (lambda m: m["versions"].update(alfbench="9"), "version"),
    ],
)
def test_runs_that_differ_are_not_merged(made_up, change, cause):
    run = made_up().add({"a": SCORES[0]})
    first = run.write("first")
    change(run.manifest)
    with pytest.raises(ResultsError, match=f"first and second cannot be merged: .*{cause}"):
        report([first, run.write("second")], "merged")
    assert not Path("merged").exists()


def test_other_training_seeds_are_not_merged(made_up):
    folders = [made_up().add({"a": SCORES[:n, 0]}).write(f"seeds{n}") for n in (2, 3)]
    with pytest.raises(ResultsError, match="training seeds"):
        report(folders)


@pytest.mark.usefixtures("no_figures")
def test_only_our_own_files_are_replaced(made_up):
    run = made_up().add({"a": SCORES[0]})
    first, second = run.write("first"), run.write("second")
    with pytest.raises(ResultsError, match="that no merge wrote"):
        report([first, second], second)
    (first / "latex").mkdir()
    for name in ("table-of-mine.tex", "table-of-an-earlier-run.tex", "all.tex"):
        (first / "latex" / name).write_text(r"\input{table-of-an-earlier-run}")
    report([first])
    assert (first / "latex/table-of-mine.tex").exists()
    assert not (first / "latex/table-of-an-earlier-run.tex").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", None, "holds no manifest.json"),
        ("manifest.json", "{", "not valid JSON"),
        ("manifest.json", "[]", "did not write"),
        ("manifest.json", json.dumps({"format": 1}), "lacks 'suite'"),
        ("manifest.json", json.dumps({"format": 99}), "a later alfbench"),
        ("episodes.parquet", "cut short", "episodes.parquet: cannot be read"),
        ("episodes.parquet", None, "episodes.parquet: cannot be read"),
    ],
)
def test_a_damaged_folder_gets_one_message(name, content, message, capsys):
    path = Path(shutil.copytree(RELEASED, "old"), name)
    path.write_text(content) if content else path.unlink()
    assert command("report", "old") == 2
    assert message in capsys.readouterr().err
