"""The command line, stopped at any moment, goes on to the same results."""

import os
import signal
import time
from collections import Counter

import numpy as np
import pandas as pd
from studies import DATA_FLAGS, finish, press_ctrl_c, start, synthetic_table, timeless, wait_for

from evomarker.tracking.settings import sqlite_uri
from evomarker.tracking.store import open_client

N_KILLS = 20 if os.environ.get("EVOMARKER_TEST_FULL") else 3
N_SPLITS = 3 * N_KILLS + 6
STUDY = [
    *("study", *DATA_FLAGS, "split=holdout", f"split.repeats={N_SPLITS}", "--jobs", "1"),
    "methods={slow:{_target_:studies.Troubled,trouble:sleep},svm_k1:{}}",
]


def test_a_study_that_is_killed_again_and_again_ends_as_an_unbroken_one(tmp_path):
    synthetic_table().to_csv(tmp_path / "cohort.csv", index=False)
    rng = np.random.default_rng(0)

    def saved():
        return len(list(tmp_path.glob("broken/splits/*/*")))

    for kill in range(N_KILLS + 1):
        # The first kill lands as the store is being made. The last stop is Ctrl-C.
        with start(*STUDY, "--out", "broken", cwd=tmp_path) as study:
            before = saved()
            wait_for(
                (lambda n=before: saved() > n) if kill else (tmp_path / "mlflow.db.lock").exists,
                study,
            )
            time.sleep(rng.uniform(0, 0.25))
            if kill < N_KILLS:
                os.killpg(study.pid, signal.SIGKILL)
                finish(study, -signal.SIGKILL)
            else:
                press_ctrl_c(study)
    client = open_client(sqlite_uri(tmp_path / "mlflow.db"))
    experiments = [client.get_experiment_by_name("cohort").experiment_id]
    assert "RUNNING" not in {run.info.status for run in client.search_runs(experiments)}

    unbroken = start(*STUDY, "tracking=none", "--out", "unbroken", cwd=tmp_path)
    finish(start(*STUDY, "--out", "broken", cwd=tmp_path))
    finish(unbroken)
    pd.testing.assert_frame_equal(timeless(tmp_path / "broken"), timeless(tmp_path / "unbroken"))
    runs = client.search_runs(experiments)
    found = Counter(
        (run.data.tags["method"], run.data.tags.get("split"), run.info.status) for run in runs
    )
    splits = [None, *map(str, range(N_SPLITS))]
    assert found == {
        (method, split, "FINISHED"): 1 for method in ("slow", "svm_k1") for split in splits
    }
    assert all("auc" in run.data.metrics for run in runs)
