"""What whole points cost in held-out quality, beside the formula on the same splits.

python benchmarks/points.py [held_back|design|quality|further|survival]

The first four are the sets of tasks in formula.py. The last needs EVOMARKER_SHARED and
scikit-survival.
"""

import argparse
import time
from importlib import import_module

import numpy as np
import pandas as pd
from common import bench_tasks
from formula import SETS
from protocol import splits
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from evomarker import FormulaClassifier, PointsClassifier, SurvivalFormula, SurvivalPoints
from evomarker.model.bedside.points import points_card
from evomarker.stats.calibration import calibration


def fits(kind, X, y, folds):
    for split, (train, test) in enumerate(folds):
        yield kind(random_state=[split, 0]).fit(X.iloc[train], y[train]), X.iloc[test], y[test]


def classes(X, y):
    row = {}
    for name, kind in {"formula": FormulaClassifier, "points": PointsClassifier}.items():
        began = time.process_time()
        learners, tests, labels = zip(*fits(kind, X, y, splits(y)), strict=True)
        row[f"{name} s"] = (time.process_time() - began) / len(learners)
        risks = [one.predict_proba(test)[:, 1] for one, test in zip(learners, tests, strict=True)]
        row[name] = np.mean(list(map(roc_auc_score, labels, risks)))
    pooled = np.concatenate(labels), np.concatenate(risks)
    cards = [points_card(one.model_) for one in learners]
    return row | {
        "slope": calibration(*pooled, np.ones(len(pooled[0]))).slope,
        "highest total": np.mean([card.totals[-1] for card in cards if card]),
    }


def times_to_event(X, y):
    folds = list(import_module("survival_tasks").splits(y))
    return {
        name: np.mean([one.score(*test) for one, *test in fits(kind, X, y, folds)])
        for name, kind in {"formula": SurvivalFormula, "points": SurvivalPoints}.items()
    }


def survival_tasks():
    bench_tasks()
    return import_module("survival_tasks").TASKS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=[*SETS, "survival"], nargs="?", default="held_back")
    part = parser.parse_args().part
    tasks, measure = (SETS[part], classes) if part in SETS else (survival_tasks, times_to_event)
    with threadpool_limits(1):
        rows = {name: measure(*load()) for name, load in tasks().items()}
    table = pd.DataFrame.from_dict(rows, orient="index")
    table["lost"] = table.formula - table.points
    print(pd.concat([table, table.agg(["mean", "median"])]).round(4).to_string())
