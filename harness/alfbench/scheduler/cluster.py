"""The same jobs on dask.distributed, which places them and reruns those of a lost worker."""

from __future__ import annotations  # `Future` takes no subscript in distributed 2025.1

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from uuid import uuid4

import dask
import torch
from distributed import Client, Future, KilledWorker, LocalCluster, as_completed, get_worker

from alfbench.errors import InputError, describe
from alfbench.scheduler.bench import Advance
from alfbench.scheduler.jobs import Failure, Job, Outcomes, Parcel, Parcels
from alfbench.scheduler.portable import hashed_sources, require_sources
from alfbench.scheduler.sandbox import starting_children
from alfbench.scheduler.schedule import Schedule
from alfbench.scheduler.worker import Worker
from alfbench.tensors import resolve_device

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
JOBS_AHEAD = 3  # submitted per worker thread: enough that none waits, too few to hold many banks

# Jobs wait on the scheduler for whichever worker is free, rather than crowd those with their bank.
_LOCAL_CONFIG = {
    "distributed.scheduler.rootish-taskgroup": 0,
    "distributed.scheduler.rootish-taskgroup-dependencies": sys.maxsize,
}


@dataclass(frozen=True)
class Terms:
    """What holds for all the jobs of a run."""

    run: str
    device: str
    threads: int | None  # for each worker that the run starts itself
    time_limit: float
    torch_version: str
    sources: dict[str, str]


class Cluster:
    """`workers` processes on this machine, or else a running scheduler, by address or object."""

    def __init__(self, workers: int | None, scheduler: Any, device: str, time_limit: float) -> None:
        self._workers, self._time_limit, self._wanted = workers, time_limit, device.lower()
        self._run, self._exit = uuid4().hex, ExitStack()
        if workers:
            here = Worker(resolve_device(device), time_limit)
            self.device, self.device_name = here.device, here.device_name
            return
        try:
            self._client = self._connect(scheduler)
            if not self._client.nthreads():
                print("waiting for the cluster's first worker", file=sys.stderr)
            asked = self._client.submit(_device_of_worker, device, pure=False)
            self.device, self.device_name = _result(asked)
        except BaseException:
            self.close()
            raise

    def complete(self, schedule: Schedule, advance: Advance) -> None:
        if not schedule.total:
            return
        if self._workers:
            self._client = self._connect(self._start_workers(self._workers))
        self._exit.callback(self._dismiss_workers)
        waiting = self._submitted(schedule)
        running: dict[Future[Any], Job] = {}
        finished = as_completed(loop=self._client.loop)
        while True:
            room = JOBS_AHEAD * max(1, sum(self._client.nthreads().values())) - len(running)
            for future, job in islice(waiting, max(room, 0)):
                running[future] = job
                finished.add(future)
            if not running:
                return
            job = running.pop(future := next(finished))
            schedule.record(job, _outcomes(future, job))
            advance(len(job.block) * len(job.trials))

    def close(self) -> None:
        self._exit.close()

    def _start_workers(self, count: int) -> LocalCluster:
        self._exit.enter_context(starting_children())
        self._exit.enter_context(dask.config.set(_LOCAL_CONFIG))
        cluster = LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host=LOOPBACK,
            security=True,  # keys for this run alone, or any local user could submit code
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
        return self._exit.enter_context(cluster)

    def _connect(self, scheduler: Any) -> Client:
        if isinstance(scheduler, Client):
            return scheduler
        try:
            client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"no Dask scheduler answers at {scheduler} ({error})") from error
        self._exit.callback(client.close)
        return client

    def _submitted(self, schedule: Schedule) -> Iterator[tuple[Future[Any], Job]]:
        threads = self._workers and max(1, torch.get_num_threads() // self._workers)
        device = self._wanted if ":" in self._wanted else self.device.type
        sources = {
            name: source
            for package in {"alfbench"}.union(*(run.packages for run in schedule.runs.values()))
            for name, source in hashed_sources(package).items()
        }
        terms = Terms(self._run, device, threads, self._time_limit, torch.__version__, sources)
        sent: dict[str, Future[Any]] = {}
        for number, (job, parcels) in enumerate(schedule.jobs()):
            sent = {name: sent.get(name) or self._send(parcels[name]) for name in parcels}
            yield self._client.submit(_compute, terms, job, sent, priority=-number, pure=False), job

    def _send(self, parcel: Parcel) -> Future[Any]:
        """As a task, which outlives the workers that hold its result. Scattered data does not."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_deliver, parcel, pure=False)

    def _dismiss_workers(self) -> None:
        with suppress(OSError, CancelledError):
            self._client.run(_dismiss, self._run, on_error="ignore")


def _outcomes(future: Future[Any], job: Job) -> Outcomes:
    if future.status == "error" and isinstance(future.exception(), KilledWorker):
        cause = "every worker that took this block died, perhaps for lack of memory"
        return dict.fromkeys(job.trials, Failure(job.block[0], job.block[-1], cause))
    return _result(future)


def _result(future: Future[Any]) -> Any:
    try:
        return future.result()
    except CancelledError as error:
        raise OSError(
            "the scheduler is gone; finished work is kept, and a rerun resumes"
        ) from error
    except Exception as error:
        cause = error if isinstance(error, InputError) else describe(error)
        raise InputError(f"on a worker: {cause}") from error


# What follows runs on the workers.

_hired: dict[int, tuple[str, Worker]] = {}  # for each thread, the run that it last worked for


def _deliver(parcel: Parcel) -> Parcel:
    return parcel


def _device_of_worker(name: str) -> tuple[torch.device, str]:
    worker = Worker(resolve_device(name), 0)
    return worker.device, worker.device_name


def _compute(terms: Terms, job: Job, parcels: Parcels) -> Outcomes:
    run, worker = _hired.get(threading.get_ident(), (None, None))
    if not worker or run != terms.run:
        if worker:
            worker.close()
        _hired[threading.get_ident()] = terms.run, (worker := _hire(terms))
    return worker.compute(job, parcels, lambda _: None)


def _hire(terms: Terms) -> Worker:
    if torch.__version__ != terms.torch_version:
        raise InputError(f"torch is {torch.__version__}, and the driver's is {terms.torch_version}")
    require_sources(terms.sources)
    device = resolve_device(terms.device)
    if terms.threads:
        torch.set_num_threads(terms.threads)
        if terms.device == "cuda":  # local workers are numbered, and take the cards in turn
            device = torch.device("cuda", int(str(get_worker().name)) % torch.cuda.device_count())
    if device.index is not None:
        torch.cuda.set_device(device)
    return Worker(device, terms.time_limit)


def _dismiss(run: str) -> None:
    for thread, (employer, worker) in list(_hired.items()):
        if employer == run:
            del _hired[thread]
            worker.close()
