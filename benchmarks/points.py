"""What whole points cost in held-out quality, beside the formula on the same splits.

python benchmarks/points.py [held_back|design|quality|further|survival]

The first four are the sets of tasks in formula.py, and the last is that of survival.py.
"""

import argparse
import time

import numpy as np
import pandas as pd
from formula import SETS
from protocol import splits
from sklearn.metrics import roc_auc_score
from survival_packaged import cohorts, repeated_folds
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
    folds = repeated_folds(y)
    return {
        name: np.mean([one.score(*test) for one, *test in fits(kind, X, y, folds)])
        for name, kind in {"formula": SurvivalFormula, "points": SurvivalPoints}.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=[*SETS, "survival"], nargs="?", default="held_back")
    part = parser.parse_args().part
    with threadpool_limits(1):
        if part == "survival":
            rows = {name: times_to_event(X, y) for name, X, y in cohorts()}
        else:
            rows = {name: classes(*load()) for name, load in SETS[part]().items()}
    table = pd.DataFrame.from_dict(rows, orient="index")
    table["lost"] = table.formula - table.points
    print(pd.concat([table, table.agg(["mean", "median"])]).round(4).to_string())
