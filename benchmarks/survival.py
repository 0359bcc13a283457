"""The learners of time to event: accuracy, calibration and CPU time on public cohorts.

    python benchmarks/survival.py [tasks] [further] [external] [forest] [rows]

`further` and `external` read EVOMARKER_SHARED. `forest` needs scikit-survival, which is GPL and so
no dependency.
"""

import sys

import numpy as np
import pandas as pd
from common import SHARED, cpu_seconds
from sklearn.base import clone
from survival_packaged import cohorts, five_folds, follow_up, repeated_folds

from evomarker import SurvivalFormula
from evomarker.learners.survival.boosting import BoostedCox
from evomarker.learners.survival.cox import LassoCox, RidgeCox
from evomarker.outcomes import TimeToEvent
from evomarker.stats.calibration import calibration

DATA = SHARED / "data"
LEARNERS = {
    "formula, 5": SurvivalFormula(5),
    "formula, 10": SurvivalFormula(10),
    "lasso Cox, 5": LassoCox(max_markers=5),
    "lasso Cox": LassoCox(),
    "ridge Cox": RidgeCox(),
    "boosted Cox": BoostedCox(),
}


def further_tasks():
    """Cohorts outside the twelve, five of them with competing events."""
    for name in ("mgus2", "pbc", "melanoma", "byar_prostate"):
        rows = pd.read_csv(DATA / f"competing/{name}.csv.gz")
        yield name, rows.filter(like="clin_"), follow_up(rows.event, rows.time)
    rows = pd.read_csv(DATA / "as-found/cbio_metabric_patient.txt", sep="\t", comment="#")
    rows = rows.dropna(subset=["VITAL_STATUS", "OS_MONTHS"])
    cause = rows.VITAL_STATUS.map({"Living": 0, "Died of Disease": 1, "Died of Other Causes": 2})
    X = rows.drop(columns=rows.filter(regex="_ID|OS_|RFS_|VITAL|COHORT").columns)
    yield "metabric", X, follow_up(cause, rows.OS_MONTHS)
    rows = pd.read_csv(DATA / "clinical/rotterdam.csv")
    yield "rotterdam", rows.loc[:, "age":"chemo"], follow_up(rows.death, rows.dtime)
    rows = pd.read_csv(DATA / "expression/transbig307_70genes.csv")
    yield "transbig", rows.iloc[:, -70:], follow_up(rows.os_event, rows.os_years)
    rows = pd.read_csv(DATA / "expression/gse3494_250_signature_subset.csv")
    rows = rows.dropna(subset=["dss_event", "dss_days"])
    yield "gse3494", rows.loc[:, "p53":], follow_up(rows.dss_event, rows.dss_days)
    for path in sorted(DATA.glob("families/*/*.csv.gz")):
        rows = pd.read_csv(path)
        if "time" in rows and (rows.event == 1).sum() >= 50:
            X = rows.drop(columns=["id", "time", "event"]).select_dtypes("number")
            X = X[X.var().nlargest(500).index]
            yield path.name.partition(".")[0], X, follow_up(rows.event, rows.time)


def measure(learner, X, y, splits):
    """Calibration is that of the pooled held-out risks, when two thirds of events have come."""
    outcome = TimeToEvent.of(y)
    outcome = outcome.judged_at(np.quantile(outcome.time[outcome.event], 2 / 3))
    found, rows, risks = [], [], []
    for train, test in splits:
        fitted = clone(learner).set_params(random_state=0)
        seconds, _ = cpu_seconds(lambda: fitted.fit(X.iloc[train], y[train]))  # noqa: B023
        found.append((fitted.score(X.iloc[test], y[test]), len(fitted.markers_), seconds))
        rows += test.tolist()
        risks += fitted.predict_risk(X.iloc[test], outcome.horizon)[:, 0].tolist()
    fit = calibration(outcome.y[rows], np.array(risks), outcome.weights()[rows])
    means = dict(zip(("C", "markers", "seconds"), np.mean(found, axis=0), strict=True))
    return means | {"slope": fit.slope, "O/E": fit.observed_over_expected}


def compare(named_cohorts, splits):
    table = pd.DataFrame(
        {"task": task, "learner": name, **measure(learner, X, y, splits(y))}
        for task, X, y in named_cohorts
        for name, learner in LEARNERS.items()
    )
    print(table.pivot(index="task", columns="learner", values="C").round(3).to_string())
    summary = dict.fromkeys(("C", "markers", "seconds"), "mean") | {
        "slope": "median",
        "O/E": "median",
    }
    print(table.groupby("learner").agg(summary).round(4).to_string())


def tasks():
    compare(cohorts(), repeated_folds)


def further():
    compare(further_tasks(), five_folds)


def external():
    """Rotterdam's formula on GBSG, against an unpenalised Cox model of the same markers."""
    old, new = (pd.read_csv(DATA / f"clinical/{name}.csv") for name in ("rotterdam", "gbsg"))
    new["size"] = pd.cut(new["size"], [0, 20, 50, 999], labels=["<=20", "20-50", ">50"])
    X = old[["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]]
    y = follow_up(old.recur | old.death, old.rtime.where(old.recur == 1, old.dtime))
    formula = SurvivalFormula(random_state=0).fit(X, y)
    print(formula.formula_)
    for name, fitted in {
        "formula": formula,
        "Cox": RidgeCox(1e-6, temper=False).fit(X[formula.markers_], y),
        "Cox with logarithms": RidgeCox(1e-6).fit(X[formula.markers_], y),
    }.items():
        print(f"{name}: C {fitted.score(new, follow_up(new.status, new.rfstime)):.4f}")


def forest():
    """A fit and its predictions, on the first split of each task."""
    from sksurv.ensemble import RandomSurvivalForest

    def seconds_of(learner, X, y, repeats):
        train, test = five_folds(y)[0]
        return cpu_seconds(lambda: learner.fit(X[train], y[train]).predict(X[test]), repeats)[0]

    seconds = {}
    for name, table, y in cohorts():
        X, leaf = table.fillna(table.median()).to_numpy(), max(8, len(y) // 125)
        peer = RandomSurvivalForest(150, min_samples_leaf=leaf, low_memory=True, random_state=0)
        seconds[name] = seconds_of(SurvivalFormula(), X, y, 2), seconds_of(peer, X, y, 1)
    table = pd.DataFrame(seconds, ["formula", "forest"]).T
    table.loc["mean"] = table.mean()
    print(table.assign(ratio=table.forest / table.formula).round(3).to_string())


def rows():
    """CPU seconds on synthetic cohorts of 20 markers, with ties and competing events."""
    rng, seconds = np.random.default_rng(0), {}
    for n_rows in (1_000, 10_000, 30_000, 100_000):
        X = rng.normal(size=(n_rows, 20))
        scales = [np.full(n_rows, 1000), 2000 * np.exp(-X[:, :5].sum(axis=1) / 3), [4000] * n_rows]
        ends = rng.exponential(scales)
        y = follow_up(ends.argmin(axis=0), np.ceil(ends.min(axis=0)))
        seconds[n_rows] = {
            name: cpu_seconds(lambda: clone(one).fit(X, y), 1 + (n_rows == 1000))[0]  # noqa: B023
            for name, one in LEARNERS.items()
        }
    print(pd.DataFrame(seconds).round(2).to_string())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tasks, further, external, forest, rows)}
    for name in sys.argv[1:] or parts:
        parts[name]()
