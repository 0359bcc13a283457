"""Running tasks on this process, on local processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from joblib import cpu_count
from joblib.externals import loky

from evomarker.config.schema import ComputeSettings
from evomarker.process import ONE_THREAD, tune_process
from evomarker.results.records import Failure
from evomarker.study.fitting import Files, Task, perform
from evomarker.study.plan import Plan

Outcome = tuple[Task, Files | Failure]

WORKER_DIED = "Its worker process died, most often for want of memory."


class Workers(Protocol):
    def start(self, tasks: Sequence[Task]) -> Iterator[Outcome]:
        """Begin at once, and give each task's outcome as it ends."""
        ...


def count_workers(compute: ComputeSettings) -> int:
    return compute.jobs or int(cpu_count())


def open_workers(plan: Plan) -> AbstractContextManager[Workers]:
    if plan.settings.compute.backend == "dask":
        from evomarker.study.cluster import open_cluster

        return open_cluster(plan)
    return _open_local(plan)


@contextmanager
def _open_local(plan: Plan) -> Iterator[Workers]:
    n_workers = count_workers(plan.settings.compute)
    if n_workers == 1:
        yield _InProcess(plan)
        return
    processes = _Processes(plan, n_workers)
    try:
        yield processes
    finally:
        processes.stop()


class _InProcess:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def start(self, tasks: Sequence[Task]) -> Iterator[Outcome]:
        return ((task, perform(self._plan, task)) for task in tasks)


class _Processes:
    """A pool that outlives the death of a worker."""

    def __init__(self, plan: Plan, n_workers: int) -> None:
        self._plan = plan
        self._n_workers = n_workers
        self._pool: Any = None

    def start(self, tasks: Sequence[Task]) -> Iterator[Outcome]:
        return self._outcomes(self._submit(tasks))

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def _submit(self, tasks: Sequence[Task]) -> dict[Any, Task]:
        if tasks and self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                self._n_workers,
                initializer=_adopt,
                initargs=(self._plan, os.getpid()),
                env=ONE_THREAD,
            )
        futures = {}
        for task in tasks:
            try:
                future = self._pool.submit(_perform_adopted, task)
            except loky.BrokenProcessPool as error:
                future = loky.Future()
                future.set_exception(error)
            futures[future] = task
        return futures

    def _outcomes(self, futures: dict[Any, Task]) -> Iterator[Outcome]:
        while futures:
            yield from self._until_broken(futures)
            # Tasks start in order, so the ones that were running are the first of those left. Each
            # is tried alone, which tells a task that kills its worker from a bystander.
            left = list(futures.values())
            for task in left[: self._n_workers]:
                yield from self._until_broken(alone := self._submit([task]))
                if alone:
                    yield task, task.failure(WORKER_DIED)
            futures = self._submit(left[self._n_workers :])

    def _until_broken(self, futures: dict[Any, Task]) -> Iterator[Outcome]:
        """Remove and give the tasks that end. Those that a dead worker cost are left."""
        for future in loky.as_completed(futures):
            if not isinstance(future.exception(), loky.BrokenProcessPool):
                yield futures.pop(future), future.result()
        if futures:
            self.stop()


_adopted: Plan


def _adopt(plan: Plan, parent: int) -> None:
    global _adopted
    _adopted = plan
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A study that is killed outright leaves no worker computing."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _perform_adopted(task: Task) -> Files | Failure:
    return perform(_adopted, task)
