"""A child process for users' selectors, which may hang or crash. It is no security barrier."""

import faulthandler
import multiprocessing
import os
import re
import signal
import sys
from collections.abc import Iterator, MutableSequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch

from alfbench.scheduler.bench import Bench
from alfbench.scheduler.jobs import METHODS, Failure, Job, Outcomes, Parcel, Parcels
from alfbench.tensors import keep_freed_memory
from alfbench.watchdog import watchdog

# A fork server imports torch once, so that a child starts in milliseconds, yet inherits neither
# the driver's threads nor its GPU context.
START_METHOD = "spawn" if sys.platform == "win32" else "forkserver"


@contextmanager
def starting_children() -> Iterator[None]:
    """Children must not rerun the user's script, nor take their `select.py` for Python's."""
    main = sys.modules["__main__"]
    with (
        patch.multiple(main, __spec__=None, __file__=None, create=True),
        patch.dict(os.environ, PYTHONSAFEPATH="1"),
    ):
        yield


class Sandbox:
    """It serves jobs of one cell each, until one of them ends its process."""

    def __init__(self, device: torch.device, time_limit: float) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        context.set_forkserver_preload([__name__])
        self._time_limit, self._held = time_limit, set[str]()
        self._folder = TemporaryDirectory(prefix="alfbench-")
        self._log, self._episodes = Path(self._folder.name, "log"), context.RawArray("q", 2)
        self._log.touch()
        self._pipe, theirs = context.Pipe()
        settings = (device, torch.get_num_threads(), dict(os.environ))
        watch = (self._log, time_limit, self._episodes)
        self._process = context.Process(target=_serve, args=(theirs, *settings, *watch))
        parent = multiprocessing.current_process()
        daemon, parent.daemon = parent.daemon, False  # as a Dask worker is, and it has no children
        with starting_children(), theirs:
            self._process.start()
        parent.daemon = daemon

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def compute(self, job: Job, parcels: Parcels) -> Outcomes:
        self._episodes[:] = job.block[0], job.block[-1]
        with suppress(EOFError, ConnectionError):
            self._pipe.send((job, {n: None if n in self._held else parcels[n] for n in parcels}))
            self._held = set(parcels)
            if self._pipe in wait([self._pipe, self._process.sentinel]):
                return self._pipe.recv()
        self._stop()
        first, last = self._episodes
        return dict.fromkeys(job.trials, Failure(first, last, self._cause_of_death()))

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def _stop(self) -> None:
        self._pipe.close()
        self._process.join(1)
        self._process.kill()
        self._process.join()

    def _cause_of_death(self) -> str:
        log, status = self._log.read_text(errors="replace"), self._process.exitcode
        if log.startswith("Timeout"):
            cause = f"no answer within the suite's `time_limit` of {self._time_limit:g} s"
        elif status < 0:
            cause = f"its process was ended by signal {-status}, {signal.strsignal(-status)}"
        else:
            cause = f"it ended its process, with status {status}"
        return cause + _place(log)


def _place(log: str) -> str:
    """The last line reached in the file that alfbench called. The log lists inner frames first."""
    frames, engine = re.findall(r'File "(.*)", line (\d+)', log), str(Path(__file__).parents[1])
    caller = next((n for n, (file, _) in enumerate(frames) if file.startswith(engine + os.sep)), 0)
    theirs = [(file, line) for file, line in frames[:caller] if file == frames[caller - 1][0]]
    return "".join(f" ({Path(file).name}, line {line})" for file, line in theirs[:1])


def _serve(
    pipe: Connection,
    device: torch.device,
    threads: int,
    environment: dict[str, str],
    log: Path,
    time_limit: float,
    episodes: MutableSequence[int],
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver to act on
    os.environ.clear()
    os.environ.update(environment)
    torch.set_num_threads(threads)
    keep_freed_memory()
    watchdog.log, watchdog.limit, watchdog.episodes = log.open("a"), time_limit, episodes
    faulthandler.enable(watchdog.log)
    bench, parcels = None, dict[str, Parcel]()
    with suppress(EOFError, ConnectionError):  # the driver is done, or gone
        while True:
            job, sent = pipe.recv()
            parcels = {name: parcel or parcels[name] for name, parcel in sent.items()}
            [trial] = job.trials
            try:
                if not (bench and bench.setup == job.setup):
                    bench = Bench(job.setup, parcels, device)
                method = watchdog.watching(parcels[METHODS].open()[trial.method].method)
                outcomes = bench.compute(job.block, {trial: method}, lambda _: None)
            except Exception as error:
                outcomes = {trial: Failure.of(error, job.block)}
            torch.cuda.empty_cache()  # the driver's turn on the card
            pipe.send(outcomes)
