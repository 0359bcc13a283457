"""What the benchmarks share: CPU timing on one core, and the public tasks."""

import os
import sys
import time
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

SHARED = Path(os.environ.get("EVOMARKER_SHARED", Path(__file__).parents[2] / "shared"))


def cpu_seconds(work, repeats=1):
    """The least CPU time that `work()` takes on one thread, and its last result."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            began = time.process_time()
            result = work()
            times.append(time.process_time() - began)
    return min(times), result


def bench_tasks():
    """The module that defines the ten real tasks (`TASKS`) and their `splits`."""
    if not (SHARED / "bench" / "tasks.py").exists():
        sys.exit("Skipped: set EVOMARKER_SHARED to the folder of public cohorts and tasks.")
    sys.path.insert(0, str(SHARED / "bench"))
    return import_module("tasks")
