"""Held-out AUC and CPU time of the baselines: on the real tasks, and on large synthetic data.

python benchmarks/baselines.py tasks|sizes [NAME ...]
"""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, bench_tasks, cpu_seconds
from sklearn.metrics import brier_score_loss, roc_auc_score

from evomarker.learners.baselines.boosting import BoostingClassifier
from evomarker.learners.baselines.forest import ForestClassifier
from evomarker.learners.baselines.linear import LinearClassifier
from evomarker.learners.baselines.logistic import LogisticClassifier
from evomarker.learners.baselines.mlp import MLPClassifier
from evomarker.learners.baselines.trivial import BestMarkerClassifier
from evomarker.learners.storage import save_model

LEARNERS = {
    "logistic": LogisticClassifier(random_state=0),
    "boosting": BoostingClassifier(random_state=0),
    "forest": ForestClassifier(random_state=0),
    "mlp": MLPClassifier(random_state=0),
    "linear": LinearClassifier(random_state=0),
    "best_marker": BestMarkerClassifier(random_state=0),
}
PEERS = {"logistic": "ridge", "boosting": "lightgbm", "forest": "forest"}
SIZES = [(100_000, 50), (200, 25_000)]


def on_tasks(name, learner):
    tasks, rows = bench_tasks(), []
    for task, load in tasks.TASKS.items():
        X, y = load()
        for train, test in tasks.splits(y):
            seconds, _ = cpu_seconds(partial(learner.fit, X.iloc[train], y[train]))
            risks = learner.predict_proba(X.iloc[test])[:, 1]
            auc, brier = roc_auc_score(y[test], risks), brier_score_loss(y[test], risks)
            rows.append({"task": task, "auc": auc, "brier": brier, "cpu_seconds": seconds})
    table = pd.DataFrame(rows).groupby("task").mean()
    if name in PEERS:
        peers = pd.read_csv(SHARED / "bench/peer_results.csv")
        table["peer_auc"] = peers[peers.peer == PEERS[name]].groupby("task").auc.mean()
    table.loc["mean"] = table.mean()
    return table


def at_sizes(name, learner):
    rows = {}
    learner.fit(*synthetic(50, 10))  # Loads the compiled kernels.
    for n_rows, n_columns in SIZES:
        X, y = synthetic(n_rows + 1000, n_columns)
        fit = partial(learner.fit, X[:n_rows], y[:n_rows])
        seconds, _ = cpu_seconds(fit)
        tracemalloc.start()  # It slows Python down, so memory gets a run of its own.
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        with tempfile.TemporaryDirectory() as folder:
            size = save_model(learner.model_, Path(folder, name)).stat().st_size
        rows[f"{n_rows} x {n_columns}"] = {
            "auc": roc_auc_score(y[n_rows:], learner.scores(X[n_rows:])),
            "cpu_seconds": seconds,
            "expected": learner.expected_seconds(n_rows, n_columns),
            "peak_MB": peak / 1e6,
            "file_MB": size / 1e6,
        }
    return pd.DataFrame(rows).T


def synthetic(n_rows, n_columns):
    """Log-normal markers, of which five carry the signal."""
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(n_rows, n_columns))
    return np.exp(logs), (logs[:, :5].sum(axis=1) > rng.logistic(size=n_rows)).astype(int)


if __name__ == "__main__":
    measure = {"tasks": on_tasks, "sizes": at_sizes}.get("".join(sys.argv[1:2])) or sys.exit(
        __doc__
    )
    for name in sys.argv[2:] or LEARNERS:
        print(f"\n{name}\n{measure(name, LEARNERS[name]).round(3).to_string()}", flush=True)
