"""Held-out AUC and CPU time of the baselines on the real tasks.

python benchmarks/baselines.py [NAME ...]
"""

import sys
from functools import partial

import pandas as pd
from common import SHARED, bench_tasks, cpu_seconds
from sklearn.metrics import brier_score_loss, roc_auc_score

from evomarker.learners.baselines.boosting import BoostingClassifier
from evomarker.learners.baselines.forest import ForestClassifier
from evomarker.learners.baselines.lasso import LassoClassifier
from evomarker.learners.baselines.linear import LinearClassifier
from evomarker.learners.baselines.logistic import LogisticClassifier
from evomarker.learners.baselines.mlp import MLPClassifier
from evomarker.learners.baselines.trivial import BestMarkerClassifier

LEARNERS = {
    "logistic": LogisticClassifier(random_state=0),
    "lasso": LassoClassifier(random_state=0),
    "lasso5": LassoClassifier(max_markers=5, random_state=0),
    "boosting": BoostingClassifier(random_state=0),
    "forest": ForestClassifier(random_state=0),
    "mlp": MLPClassifier(random_state=0),
    "linear": LinearClassifier(random_state=0),
    "best_marker": BestMarkerClassifier(random_state=0),
}
PEERS = {"logistic": "ridge", "lasso5": "lasso5", "boosting": "lightgbm", "forest": "forest"}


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


if __name__ == "__main__":
    for name in sys.argv[1:] or LEARNERS:
        print(f"\n{name}\n{on_tasks(name, LEARNERS[name]).round(3).to_string()}", flush=True)
