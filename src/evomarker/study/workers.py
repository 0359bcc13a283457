"""Running tasks on this process, on local processes, or on a Dask cluster."""

import os
import pickle
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from joblib import cpu_count
from joblib.externals import loky

from evomarker.errors import EvomarkerError
from evomarker.interrupts import ctrl_c_kept_from_children
from evomarker.process import ONE_THREAD, tune_process
from evomarker.results import layout
from evomarker.results.records import Failure
from evomarker.study.fitting import Files, Task, run_task
from evomarker.study.plan import Plan

TaskResult = tuple[Task, Files | Failure]

WORKER_DIED = "Its worker process died, most often for want of memory."


class Workers(Protocol):
    def start(self, tasks: Sequence[Task]) -> Iterator[TaskResult]:
        """Begin at once, and give each task's result as it ends."""
        ...


def count_workers(plan: Plan) -> int:
    """As many as were asked for, or as there are cores, but no more than there are fits."""
    settings = plan.settings
    n_tasks = len(settings.methods) * (len(plan.splits) + 1 + settings.permutations)
    return min(settings.compute.jobs or int(cpu_count()), n_tasks)


def open_workers(plan: Plan, folder: Path) -> AbstractContextManager[Workers]:
    if plan.settings.compute.backend == "dask":
        from evomarker.study.cluster import open_cluster

        return open_cluster(plan)
    return _open_local(plan, folder / layout.PLAN)


@contextmanager
def _open_local(plan: Plan, plan_file: Path) -> Iterator[Workers]:
    n_workers = count_workers(plan)
    if n_workers == 1:
        yield _InProcess(plan)
        return
    processes = _Processes(plan_file, n_workers)
    try:
        # Through a pipe, each worker would hold up the next until it had imported its libraries.
        with plan_file.open("wb") as file:
            pickle.dump(plan, file, pickle.HIGHEST_PROTOCOL)
        yield processes
    finally:
        processes.stop()
        plan_file.unlink(missing_ok=True)


class _InProcess:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def start(self, tasks: Sequence[Task]) -> Iterator[TaskResult]:
        return ((task, run_task(self._plan, task)) for task in tasks)


class _Processes:
    """A pool that outlives the death of a worker."""

    def __init__(self, plan_file: Path, n_workers: int) -> None:
        self._plan_file = plan_file
        self._n_workers = n_workers
        self._pool: Any = None
        self._futures: list[Any] = []

    def start(self, tasks: Sequence[Task]) -> Iterator[TaskResult]:
        return self._results(self._submit(tasks))

    def stop(self) -> None:
        if self._pool is not None:
            # As it kills its workers, loky raises a KeyError for any task still in this queue.
            # No public call empties it, so pyproject.toml bounds joblib's version.
            with self._pool._work_ids.mutex:
                self._pool._work_ids.queue.clear()
            self._pool.shutdown(kill_workers=not all(one.done() for one in self._futures))
            self._pool = None

    def _submit(self, tasks: Sequence[Task]) -> dict[Any, Task]:
        if tasks and self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                self._n_workers,
                initializer=_start_worker,
                initargs=(self._plan_file, os.getpid()),
                env=ONE_THREAD,
            )
        with ctrl_c_kept_from_children():
            self._futures = [self._future(task) for task in tasks]
        return dict(zip(self._futures, tasks, strict=True))

    def _future(self, task: Task) -> Any:
        try:
            return self._pool.submit(_run_in_worker, task)
        except loky.BrokenProcessPool as error:
            (broken := loky.Future()).set_exception(error)
            return broken

    def _results(self, futures: dict[Any, Task]) -> Iterator[TaskResult]:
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

    def _until_broken(self, futures: dict[Any, Task]) -> Iterator[TaskResult]:
        """Remove and give the tasks that end. Those that a dead worker cost are left."""
        for future in loky.as_completed(futures):
            if not isinstance(future.exception(), loky.BrokenProcessPool):
                yield futures.pop(future), future.result()
        if futures:
            self.stop()


_worker_plan: Plan


def _start_worker(plan_file: Path, parent: int) -> None:
    global _worker_plan
    tune_process()
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with plan_file.open("rb") as file:
        _worker_plan = pickle.load(file)


def _exit_with(parent: int) -> None:
    """A study that is killed outright leaves no worker computing."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run_in_worker(task: Task) -> Files | Failure:
    return run_if_same_code(_worker_plan, task)


def run_if_same_code(plan: Plan, task: Task) -> Files | Failure:
    """A worker may be on another machine, or have started after a file was edited."""
    try:
        difference = plan.code.difference
    except EvomarkerError:
        difference = "an older version of your own code"
    if difference:
        return task.failure(f"Its worker has {difference}. Give it the study's, and restart it.")
    return run_task(plan, task)
