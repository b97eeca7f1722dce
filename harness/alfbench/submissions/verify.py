"""`alfbench verify`: are a submission's scores those of its picks? None of its code runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from alfbench.errors import InputError
from alfbench.picks import fault_in_picks
from alfbench.submissions.benchmark import Benchmark, Picks, Scores
from alfbench.submissions.folder import Submission, read_submission

# Queries in a cell. Another processor, or the labels in another order, may decide a near tie the
# other way. Ranks use the rescored figures, so this slack buys nothing.
TOLERANCE = 5


@dataclass
class Verdict:
    folder: Path
    submission: Submission | None = None  # None if it cannot be read
    problem: str | None = None
    scores: Scores | None = None  # rescored; None if there is a problem


def verify(folders: Sequence[Path], benchmark: Benchmark) -> tuple[Scores, list[Verdict]]:
    """The scores of `random`, and a verdict on each folder."""
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
    verdicts = [_inspect(folder, benchmark) for folder in folders]
    sound = [(v, v.submission) for v in verdicts if v.submission and not v.problem]
    random, rescored = benchmark.rescore([submission.picks for _, submission in sound])
    for (verdict, submission), scores in zip(sound, rescored, strict=True):
        verdict.problem = _wrong_score(submission, scores, benchmark) or _edit(submission)
        verdict.scores = None if verdict.problem else scores
    return random, verdicts


def fault_in_entry(picks: Picks, benchmark: Benchmark) -> str | None:
    """Why these picks cannot be scored, if they cannot."""
    for key in benchmark.cells:
        rows, (budget, size) = picks.get(str(key)), benchmark.sizes(key)
        if rows is None:
            return f"incomplete: it has no picks for [{key}]"
        if rows.shape != (due := (benchmark.episodes, budget)):
            return f"incomplete: its picks for [{key}] have shape {rows.shape}, not {due}"
        faulty = (np.diff(np.sort(rows)) == 0).any(1) | ((rows < 0) | (rows >= size)).any(1)
        if faulty.any():
            episode = faulty.argmax()
            fault = fault_in_picks(rows[episode], budget, size)
            return f"invalid: in [{key}], episode {episode}, it {fault}"
    return None


def _inspect(folder: Path, benchmark: Benchmark) -> Verdict:
    try:
        submission = read_submission(folder)
    except InputError as error:
        return Verdict(folder, problem=f"unreadable: {error}")
    record = submission.record
    if (record.suite, record.hashes.get("suite")) != (benchmark.name, benchmark.fingerprint):
        made = "another version of it" if record.suite == benchmark.name else record.suite
        problem = f"outdated: the suite is {benchmark.name}, and this ran on {made}; submit again"
        return Verdict(folder, submission, problem)
    if missing := [key for key in benchmark.cells if str(key) not in record.scores]:
        return Verdict(folder, submission, f"incomplete: it has no score for [{missing[0]}]")
    return Verdict(folder, submission, fault_in_entry(submission.picks, benchmark))


def _wrong_score(submission: Submission, scores: Scores, benchmark: Benchmark) -> str | None:
    for (key, cell), found in zip(benchmark.cells.items(), scores.mean(0), strict=True):
        claimed, shape = submission.record.scores[str(key)], cell.stage.shape
        slack = 100 * TOLERANCE / (len(scores) * shape.ways * shape.queries) + 0.001  # 3 decimals
        if not abs(claimed - found) <= slack:  # so written that NaN fails
            return f"wrong score: it claims {claimed:.3f} for [{key}]; its picks give {found:.3f}"
    return None


def _edit(submission: Submission) -> str | None:
    for part, found in submission.hashes().items():
        if submission.record.hashes.get(part) != found:
            return f"edited: the hash of its {part} is not the one recorded; submit again"
    return None
