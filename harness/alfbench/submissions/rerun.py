"""`alfbench verify --rerun`: does the source give these picks, and as much on fresh episodes?

The code runs in a child process, which hands back picks alone: they are scored here.
The limits stop a runaway. They are no sandbox.
"""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from alfbench.errors import InputError, SelectorError
from alfbench.files import home
from alfbench.submissions.benchmark import Benchmark, Picks, Scores
from alfbench.submissions.folder import read_picks
from alfbench.submissions.verify import Verdict, fault_in_entry
from alfbench_reports.statistics import estimate

CONTROL = "maxherding"  # for how hard each episode is: it has no luck of its own, as random has
FALSE_ALARMS = 0.001  # of each comparison
LEAST_AGREEMENT = 0.5  # of picks: another processor breaks ties otherwise, and rounds compound it
_INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "OMP_NUM_THREADS", "LANG", "TERM")
_LENT = ("data", "checkpoints", "banks")  # of alfbench's folder, and never its store of results


@dataclass(frozen=True)
class Limits:
    minutes: float = 30
    gigabytes: float = 8


@dataclass(frozen=True)
class Finding:
    passed: bool
    text: str


def rerun(
    verdict: Verdict, benchmark: Benchmark, limits: Limits, seed: int | None = None
) -> list[Finding]:
    """For a submission that has passed `verify`. By default, no one can know `seed` beforehand."""
    assert verdict.submission
    seed = secrets.randbits(48) if seed is None else seed
    public, fresh = (
        Benchmark(benchmark.suite, episodes, benchmark.progress, CONTROL)
        for episodes in (None, seed)
    )
    try:
        again, unseen = _play_in_child(verdict.folder, benchmark, seed, limits)
    except (SelectorError, InputError) as error:
        return [Finding(False, f"the rerun failed: {error}")]
    stored = verdict.submission.picks
    control, (claimed, repeated) = public.rescore([stored, again])
    fresh_control, [fresh_scores] = fresh.rescore([unseen])

    findings = [_reproduction(stored, again, claimed - repeated)]
    fresh_leads = fresh.by_track(fresh_scores - fresh_control)
    for track, leads in public.by_track(claimed - control).items():
        margin = np.hypot(_margin(leads), _margin(fresh_leads[track]))
        before, after = leads.mean(), fresh_leads[track].mean()
        text = (
            f"{track}: beside {CONTROL}, it scores {before:+.2f} on the public episodes and "
            f"{after:+.2f} on fresh ones (seed {seed}); a drop of over {margin:.2f} is overfitting"
        )
        findings.append(Finding(before - after <= margin, text))
    return findings


def _reproduction(stored: Picks, again: Picks, excess: Scores) -> Finding:
    same = np.mean([(stored[key][..., None] == again[key][:, None]).any(2).mean() for key in again])
    text = (
        f"its source repeats {same:.1%} of the stored picks on the public episodes, "
        f"and the stored ones score {excess.mean():+.2f} beside it"
    )
    return Finding(bool(same >= LEAST_AGREEMENT and excess.mean() <= _margin(excess.ravel())), text)


def _margin(values: Scores) -> float:
    """By how much chance would raise their mean, once in 1 / `FALSE_ALARMS` times."""
    return float(estimate(values[None]).margin(1 - FALSE_ALARMS))


def _play_in_child(folder: Path, benchmark: Benchmark, seed: int, limits: Limits) -> list[Picks]:
    job = (folder.resolve(), benchmark.suite, seed, limits.gigabytes)
    own = Path(benchmark.suite).expanduser().is_file()  # such a suite may name the user's files
    with TemporaryDirectory() as scratch:
        for name in _LENT:
            if own and (home() / name).is_dir():
                Path(scratch, name).symlink_to((home() / name).resolve())
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "alfbench.submissions.child", *map(str, job)],
            cwd=None if own else scratch,
            env={name: os.environ[name] for name in _INHERITED if name in os.environ}
            | {"HOME": str(Path.home()) if own else scratch}
            | {"ALFBENCH_HOME": scratch, "TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=None if benchmark.progress else subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            status = child.wait(60 * limits.minutes)
        except subprocess.TimeoutExpired:
            raise SelectorError(f"it ran past the limit of {limits.minutes:g} minutes") from None
        finally:
            with suppress(ProcessLookupError):  # and whatever it has started
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        if status:
            cause = Path(scratch, "failure.txt")
            said = cause.read_text("utf-8", "replace") if cause.exists() else f"exit {status}"
            raise SelectorError(f"{said[:500]} (its memory was limited to {limits.gigabytes:g} GB)")
        entries = [read_picks(Path(scratch, name)) for name in ("public.npz", "fresh.npz")]
    for picks in entries:
        if fault := fault_in_entry(picks, benchmark):
            raise SelectorError(fault)
    return [{str(key): picks[str(key)] for key in benchmark.cells} for picks in entries]
