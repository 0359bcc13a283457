"""The formula's held-out quality and stability beside its peers', and the CPU time of a fit.

python benchmarks/formula.py held_back  twenty tasks that pip installs, unseen during design
python benchmarks/formula.py design     twenty more of the same packages
python benchmarks/formula.py quality    ten public tasks in EVOMARKER_SHARED
python benchmarks/formula.py further    eleven more from there
python benchmarks/formula.py speed

The peers need lightgbm and abess, and `--no-peers` leaves them out.
"""

import argparse
import resource
from importlib import import_module
from itertools import combinations

import numpy as np
import pandas as pd
from common import bench_tasks, cpu_seconds
from protocol import splits
from sklearn.metrics import brier_score_loss, roc_auc_score
from synthetic import planted
from threadpoolctl import threadpool_limits

from evomarker import FormulaClassifier
from evomarker.stats.calibration import calibration

SETS = {
    "held_back": lambda: import_module("formula_packaged").halves()[1],
    "design": lambda: import_module("formula_packaged").halves()[0],
    "quality": lambda: bench_tasks().TASKS,
    "further": lambda: import_module("formula_cohorts").TASKS,
}
SHAPES = [(500, 50), (25_000, 50), (100_000, 50), (300, 25_000)]


def held_out(X, y, max_markers, seed):
    """Mean AUC and Brier score over the splits, and the slope of their pooled risks."""
    labels, risks = [], []
    for split, (train, test) in enumerate(splits(y)):
        learner = FormulaClassifier(max_markers=max_markers, random_state=[split, seed])
        risks.append(learner.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1])
        labels.append(y[test])
    pooled = np.concatenate(labels), np.concatenate(risks)
    return {
        f"auc{max_markers}": np.mean(list(map(roc_auc_score, labels, risks))),
        f"brier{max_markers}": np.mean(list(map(brier_score_loss, labels, risks))),
        f"slope{max_markers}": calibration(*pooled, np.ones(len(pooled[0]))).slope,
    }


def overlap(X, y, seed):
    """The mean Jaccard index of the panels from five seeds, each with the rows in a new order."""
    panels = []
    for repeat in range(5):
        rows = np.random.default_rng([repeat, seed]).permutation(len(y))
        learner = FormulaClassifier(random_state=[repeat, seed]).fit(X.iloc[rows], y[rows])
        panels.append(set(learner.markers_))
    return {"overlap": np.mean([len(a & b) / len(a | b) for a, b in combinations(panels, 2)])}


def compare(tasks, seed, with_peers):
    rows = {}
    for name, load in tasks.items():
        X, y = load()
        rows[name] = held_out(X, y, 5, seed) | held_out(X, y, 10, seed) | overlap(X, y, seed)
        if with_peers:
            rows[name] |= import_module("formula_peers").peer_aucs(X, y)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(pd.concat([table, table.agg(["mean", "median", "min"])]).round(4).to_string())


def speed(seed):
    """On synthetic cohorts. Peak memory is that of the whole process so far, data included."""
    learner = FormulaClassifier(random_state=seed).fit(*planted(seed, 50, 5)[:2])
    for n_rows, n_markers in SHAPES:
        X, y, _ = planted(seed, n_rows, n_markers)
        seconds, _ = cpu_seconds(lambda X=X, y=y: learner.fit(X, y))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{n_rows:>7,} x {n_markers:<6,} {seconds:5.2f} s  {peak:4.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=[*SETS, "speed"], nargs="?", default="held_back")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.part == "speed":
            speed(arguments.seed)
        else:
            compare(SETS[arguments.part](), arguments.seed, arguments.peers)
