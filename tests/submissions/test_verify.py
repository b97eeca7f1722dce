"""What `verify` catches, what it lets pass, and what only `--rerun` can catch."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from alfbench.submissions import rerun as reruns
from alfbench.submissions.benchmark import Benchmark
from alfbench.submissions.folder import read_submission
from alfbench.submissions.rerun import Limits, rerun
from alfbench.submissions.submit import Entrant
from alfbench.submissions.verify import verify
from support import command

CELL = "one round: skewed, protonet, 1-shot"
QUERY = 100 / (12 * 250)  # of a cell's mean


@pytest.fixture
def folder(board):
    return board / "central"


@pytest.fixture
def problem(folder, small):
    """Why the entry fails, after a change. A careful forger also mends the hashes."""

    def after(change, careful=False):
        submission = read_submission(folder)
        change(submission)
        if careful:
            submission.record.hashes |= submission.hashes()
        submission.write(folder)
        return verdict_on(folder, small).problem

    return after


def verdict_on(folder, benchmark):
    return verify([folder], benchmark)[1][0]


def raise_score(points):
    return lambda entry: entry.record.scores.update({CELL: entry.record.scores[CELL] + points})


def set_picks(*picks):
    return lambda entry: entry.picks[CELL].__setitem__(3, picks)


@pytest.mark.parametrize(
    ("change", "careful", "cause"),
    [
        (raise_score(0.001), False, "edited: the hash of its scores"),
        (raise_score(6 * QUERY), True, "wrong score: it claims"),
        (set_picks(0, 1, 2, 3, 4), True, "wrong score: it claims"),
        (set_picks(0, 1, 2, 3, 3), True, "episode 3, it picked position 3 more than once"),
        (set_picks(0, 1, 2, 3, 100), True, "picked position 100 of a pool that runs from 0 to 99"),
        (lambda entry: entry.picks.pop(CELL), True, f"incomplete: it has no picks for [{CELL}]"),
        (lambda entry: entry.record.scores.pop(CELL), True, "incomplete: it has no score"),
        (lambda entry: entry.picks.update({CELL: entry.picks[CELL][1:]}), True, "(11, 5), not"),
        (lambda entry: entry.record.options.update(k=1), False, "edited: the hash of its source"),
        (lambda entry: entry.record.hashes.update(suite="0"), True, "outdated"),
        (lambda entry: setattr(entry.record, "suite", "small-0"), True, "ran on small-0"),
        (lambda entry: setattr(entry.record, "selector", "../x.py"), True, "must be selector.py"),
        (lambda entry: setattr(entry.record, "format", 2), True, "format: should be 1"),
    ],
)
def test_a_spoilt_entry_fails(problem, change, careful, cause):
    assert cause in problem(change, careful)


def test_an_edited_pick_fails_even_where_no_score_moves(problem, monkeypatch):
    monkeypatch.setattr("alfbench.submissions.verify.TOLERANCE", 3000)
    assert "edited: the hash of its picks" in problem(set_picks(0, 1, 2, 3, 4))


def test_another_machines_rounding_passes_and_the_rescored_figure_counts(problem, folder, small):
    before = verdict_on(folder, small).scores
    assert problem(raise_score(4 * QUERY), careful=True) is None
    assert (verdict_on(folder, small).scores == before).all()


def test_files_as_windows_saves_them_and_a_corrected_author_pass(folder, small):
    record = (folder / "submission.json").read_text().replace("Ada", "Ada Lovelace")
    (folder / "submission.json").write_text(record, "utf-8-sig", newline="\r\n")
    (folder / "selector.py").write_text((folder / "selector.py").read_text(), newline="\r\n")
    assert verdict_on(folder, small).problem is None


@pytest.mark.parametrize(
    ("file", "spoil", "cause"),
    [
        ("submission.json", lambda path: path.write_text("{"), "at line 1 column 1"),
        ("submission.json", lambda path: path.write_text("[" * 10_000), "recursion limit"),
        ("submission.json", lambda path: path.write_text(" " * 2**21), "over the limit of 1 MB"),
        ("picks.npz", lambda path: path.write_text("<html>"), "picks.npz cannot be read"),
        ("picks.npz", lambda path: np.savez(path, a=[[print]]), "picks.npz cannot be read"),
        ("picks.npz", lambda path: np.savez_compressed(path, a=np.zeros(3 << 20)), "than 16 MB"),
        ("selector.py", lambda path: path.symlink_to("submission.json"), "not a plain file"),
        ("selector.py", lambda path: path.write_text("open('ran', 'w')"), "hash of its source"),
    ],
)
def test_a_damaged_file_is_named_and_no_code_runs(folder, small, file, spoil, cause):
    (folder / file).unlink()
    spoil(folder / file)
    assert cause in verdict_on(folder, small).problem
    assert not Path("ran").exists()


def test_exit_statuses(folder, small):
    record = json.loads((folder / "submission.json").read_text())
    record["scores"][CELL] = float("nan")
    (folder / "submission.json").write_text(json.dumps(record))
    assert command("verify", folder.with_name("kmeans"), folder, "--suite", small.suite) == 1
    assert command("verify", "absent", "--suite", small.suite) == 2


def test_a_change_to_the_suite_outdates_entries_unless_it_only_adds_a_baseline(folder, small):
    text = Path(small.suite).read_text()
    Path("more.yaml").write_text(text.replace("[random,", "[gmm, random,"))
    Path("other.yaml").write_text(text.replace("queries: 50", "queries: 49"))
    assert verdict_on(folder, Benchmark("more.yaml")).problem is None
    assert "outdated" in verdict_on(folder, Benchmark("other.yaml")).problem


def entry_of(source, played, board, benchmark):
    Path("mine.py").write_text(source)
    Entrant("mine.py", {}, board).write(benchmark, played)
    verdict = verdict_on(board / "mine", benchmark)
    assert verdict.problem is None
    return verdict


def test_an_honest_entry_passes_a_rerun(folder, small):
    findings = rerun(verdict_on(folder, small), small, Limits(), seed=1)
    assert [finding.passed for finding in findings] == [True] * 3
    assert "repeats 100.0% of the stored picks" in findings[0].text


def test_a_rerun_finds_the_files_and_imported_sets_of_a_users_suite(suite):
    tiles = np.random.default_rng(0).integers(256, size=(90, 4, 4), dtype=np.uint8)
    for number, tile in enumerate(tiles):
        Path(f"photos/test/{number % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(tile).save(f"photos/test/{number % 3}/{number}.png")
    assert command("data", "import", "birds", "photos") == 0
    birds = {"name": "birds", "learners": [{"nearest-mean": {"backbone": "pixels"}}]}
    Path("own.yaml").write_text(json.dumps(suite(datasets=[*suite()["datasets"], birds])))
    benchmark, entrant = Benchmark("own.yaml"), Entrant("coreset", {}, Path("board"))
    entrant.write(benchmark, *benchmark.play(["coreset"]))
    finding = rerun(verdict_on(entrant.folder, benchmark), benchmark, Limits(), seed=1)[0]
    assert "repeats 100.0% of the stored picks" in finding.text
    assert not Path("public.npz").exists()


def test_a_tie_that_falls_otherwise_in_every_episode_passes_a_rerun(board, small, monkeypatch):
    verdict = verdict_on(board / "random", small)
    again = {cell: picks.copy() for cell, picks in verdict.submission.picks.items()}
    for row in (row for picks in again.values() for row in picks):
        row[-1] = min(set(range(100)) - set(row))
    monkeypatch.setattr(reruns, "_play_in_child", lambda *_: [again, again])
    finding = rerun(verdict, small, Limits(), seed=1)[0]
    assert finding.passed
    assert "repeats 90.7% of the stored picks" in finding.text  # 4 of 5, or 24 of 25


@pytest.mark.parametrize("remembers", [False, True])
def test_an_oracles_picks_pass_verify_and_fail_a_rerun(original, board, remembers, monkeypatch):
    """Whether the source makes other picks, or has learnt the public episodes by heart."""
    small, _, oracle = original
    ordinary = read_submission(board / "coreset").picks
    verdict = entry_of("def select(features, budget): ...", oracle, board, small)
    public = verdict.submission.picks if remembers else ordinary
    monkeypatch.setattr(reruns, "_play_in_child", lambda *_: [public, ordinary])
    findings = rerun(verdict, small, Limits(), seed=1)
    assert [finding.passed for finding in findings] == [remembers, False, False]


@pytest.mark.parametrize(
    ("statement", "limits", "cause"),
    [
        ("bytearray(5 << 30)", Limits(gigabytes=4), "MemoryError"),
        ("__import__('time').sleep(600)", Limits(minutes=0.01), "past the limit of 0.01 minutes"),
    ],
)
def test_a_runaway_is_stopped(original, board, statement, limits, cause):
    small, _, oracle = original
    verdict = entry_of(f"def select(features, budget):\n    {statement}\n", oracle, board, small)
    [finding] = rerun(verdict, small, limits)
    assert not finding.passed
    assert cause in finding.text
