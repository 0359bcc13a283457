"""CPU time and memory of `evomarker report`, imports included, on synthetic studies."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from evomarker import read_cohort, run_study

# Rows, columns, methods and splits.
SHAPES = [(300, 70, 6, 50), (300, 70, 16, 50), (300, 25_000, 2, 5), (100_000, 10, 4, 5)]


def synthetic_study(out, n_rows, n_columns, n_methods, n_splits):
    """With censoring, which makes the most figures. The learners are cheap: they are not timed."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("g")
    event_at, censored_at = rng.exponential(8 * np.exp(-X.g0)), rng.uniform(0, 20, n_rows)
    outcome = pd.DataFrame(
        {"years": np.minimum(event_at, censored_at), "dead": event_at < censored_at}
    )
    cohort = read_cohort(X.join(outcome), "dead", time="years", horizon=5)
    methods = {f"method_{at}": "linear" for at in range(n_methods)}
    words = [
        "tracking=none",
        "split=repeated_holdout",
        f"split.repeats={n_splits}",
        "filter={keep: 5}",
    ]
    run_study(cohort, model=methods, overrides=words, out=out, jobs=1, quiet=True)


def measure(folder):
    command = [sys.executable, "-m", "evomarker", "report", folder]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # A child of this process would count its memory too, so a small one stands between.
    timer = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", timer, *command], env=os.environ | threads
    )
    return map(float, output.split())


if __name__ == "__main__":
    for shape in SHAPES:
        with TemporaryDirectory() as folder:
            synthetic_study(folder, *shape)
            seconds, megabytes = measure(folder)
        described = "{:,} rows x {:,} columns, {} methods x {} splits".format(*shape)
        print(f"{described}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
