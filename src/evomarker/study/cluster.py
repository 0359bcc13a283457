"""Tasks on a Dask cluster. The plan goes once to each worker, and results come back as bytes."""

import logging
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from evomarker.errors import ConfigError
from evomarker.interrupts import ctrl_c_kept_from_children
from evomarker.process import ONE_THREAD
from evomarker.results.records import Failure
from evomarker.study.fitting import Files, Task, run_task
from evomarker.study.plan import Plan
from evomarker.study.workers import WORKER_DIED, TaskResult, Workers, count_workers

try:
    import distributed
except ImportError:
    raise ConfigError("compute=dask needs the dask extra: pip install distributed") from None

CONNECT_SECONDS = 15
# Left to itself, Dask's dashboard listens on every interface.
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


class _PlanPlugin(distributed.WorkerPlugin):
    """Holds the plan on every worker, also on those that join or restart later."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan


class _Cluster:
    def __init__(self, client: Any, plugin_name: str) -> None:
        self._client = client
        self._plugin_name = plugin_name

    def start(self, tasks: Sequence[Task]) -> Iterator[TaskResult]:
        submit = self._client.submit
        return self._results(
            {submit(_run_in_worker, self._plugin_name, task, pure=False): task for task in tasks}
        )

    def _results(self, futures: dict[Any, Task]) -> Iterator[TaskResult]:
        for future in distributed.as_completed(futures, loop=self._client.loop):
            task = futures.pop(future)
            try:
                yield task, future.result()
            except distributed.KilledWorker:
                yield task, task.failure(WORKER_DIED)


@contextmanager
def open_cluster(plan: Plan) -> Iterator[Workers]:
    with ExitStack() as stack:
        with ctrl_c_kept_from_children():
            scheduler = plan.settings.compute.address or stack.enter_context(_local_cluster(plan))
        try:
            client = stack.enter_context(
                distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError):
            raise ConfigError(
                f"No Dask scheduler answers at {scheduler}. Start one, or drop compute.address."
            ) from None
        plugin_name = f"evomarker-{uuid.uuid4().hex}"
        client.register_plugin(_PlanPlugin(_without_ids(plan)), name=plugin_name)
        stack.callback(client.unregister_worker_plugin, plugin_name)
        yield _Cluster(client, plugin_name)


def _local_cluster(plan: Plan) -> Any:
    return distributed.LocalCluster(
        n_workers=count_workers(plan),
        threads_per_worker=1,
        env=ONE_THREAD,
        silence_logs=logging.CRITICAL,
        **LOOPBACK,
    )


def _without_ids(plan: Plan) -> Plan:
    """Workers need to know which rows share a patient, and not who the patient is."""
    return replace(plan, cohort=replace(plan.cohort, ids=plan.cohort.groups))


def _run_in_worker(plugin_name: str, task: Task) -> Files | Failure:
    return run_task(distributed.get_worker().plugins[plugin_name].plan, task)
