"""Do the tests and weights keep their promises? Synthetic cohorts in which the truth is known.

    python benchmarks/statistics_simulations.py [--studies 1000]

Each simulated study compares learners that are equally good by symmetry: the same learner on
separate, identically distributed blocks of markers. Any significant difference is a false one.
The last scenario gives the first method a true lead, to show what caution costs in power.
"""

import argparse
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind, ttest_rel

from evomarker.data.cohort import Cohort
from evomarker.evaluation.comparison import corrected_t, holm
from evomarker.evaluation.splits import SplitSettings, make_splits
from evomarker.outcomes import Classes, TimeToEvent
from evomarker.stats.discrimination import auc

METHODS = 4
DESIGNS = {
    "50 x 70/30": SplitSettings(kind="holdout", repeats=50, test_share=0.3),
    "2 x 5-fold": SplitSettings(kind="kfold", repeats=2, folds=5),
    "10 x 5-fold": SplitSettings(kind="kfold", repeats=10, folds=5),
}


@dataclass(frozen=True)
class Scenario:
    """Each method sees `markers`, of which `informative` are `shift` higher in cases."""

    learner: str
    patients: int
    prevalence: float
    markers: int
    informative: int
    shift: float
    lead: float = 0.0


SCENARIOS = {
    "centroid, 70 genes": Scenario("centroid", 148, 0.5, 70, 20, 0.35),
    "centroid, 10 markers, 20% cases": Scenario("centroid", 300, 0.2, 10, 4, 0.6),
    "best of 20 markers": Scenario("best", 148, 0.5, 20, 5, 0.8),
    "centroid, no signal": Scenario("centroid", 148, 0.5, 20, 0, 0.0),
    "a true lead (power)": Scenario("centroid", 300, 0.2, 10, 4, 0.6, lead=0.3),
}


def held_out_aucs(scenario, X, y, train):
    """The AUC of each method on each split. `train` is a mask of the shape (splits, patients)."""
    cases, controls = (train & (y == one) for one in (1, 0))
    contrast = cases / cases.sum(1, keepdims=True) - controls / controls.sum(1, keepdims=True)
    directions = contrast @ X
    if scenario.learner == "best":
        directions *= np.abs(directions) == np.abs(directions).max(axis=2, keepdims=True)
    order = np.argsort(directions @ X.transpose(0, 2, 1), axis=2)
    test_cases, test_controls = (
        np.take_along_axis((~train & (y == one))[None], order, axis=2) for one in (1, 0)
    )
    rightly_ordered = (test_cases * np.cumsum(test_controls, axis=2)).sum(axis=2)
    return rightly_ordered / (test_cases.sum(axis=2) * test_controls.sum(axis=2))


def simulate(scenario, settings, studies, rng):
    """AUCs of the shape (studies, methods, splits), and the ratio of test to training rows."""
    y = (np.arange(scenario.patients) < scenario.prevalence * scenario.patients).astype(int)
    cohort = Cohort("synthetic", pd.DataFrame(index=range(len(y))), Classes(y, ("0", "1")), "y")
    # Patients are drawn anew for each study, so one set of splits serves them all.
    splits = make_splits(cohort, settings, seed=0)
    train = np.array([np.isin(np.arange(len(y)), split.train) for split in splits])
    aucs = []
    for _ in range(studies):
        X = rng.standard_normal((METHODS, len(y), scenario.markers))
        X[:, y == 1, : scenario.informative] += scenario.shift
        X[0, y == 1, : scenario.informative] += scenario.lead
        aucs.append(held_out_aucs(scenario, X, y, train))
    return np.array(aucs), (~train).sum() / train.sum()


def rejections(scenario, aucs, overlap):
    """The share of tests that are significant at 5%; with Holm, of studies with any such test."""
    pairs = np.array(list(combinations(range(METHODS), 2)))
    first, second = aucs[:, pairs[:, 0]], aucs[:, pairs[:, 1]]
    counted = pairs[:, 0] == 0 if scenario.lead else slice(None)
    rates = {
        "plain unpaired": np.mean(ttest_ind(first, second, axis=2).pvalue[:, counted] < 0.05),
        "plain paired": np.mean(ttest_rel(first, second, axis=2).pvalue[:, counted] < 0.05),
    }
    for name, ratio in (("corrected", overlap),):
        p = np.array([[corrected_t(pair, ratio).p for pair in study] for study in first - second])
        rates[name] = np.mean(p[:, counted] < 0.05)
        rates[f"{name}, Holm"] = np.mean([holm(study)[counted].min() < 0.05 for study in p])
    return {"first AUC": aucs[:, 0].mean(), "others": aucs[:, 1:].mean(), **rates}


def censored_study(rng, patients=300, horizon=10.0):
    """Estimates from one cohort in which a marker raises the hazard, and censoring is uniform."""
    marker = rng.standard_normal(patients)
    event_time = rng.exponential(1 / (0.028 * np.exp(marker)))
    lost = rng.uniform(0, 2 * horizon, patients)
    survival = TimeToEvent(np.minimum(event_time, lost), event_time <= lost, (horizon,))
    seen = survival.event_by_horizon
    views = {
        "no censoring": (event_time <= horizon, np.ones(patients)),
        "weighted": (seen, survival.weights()),
        "censored dropped": (seen, survival.known * 1.0),
    }
    return {
        (view, name): value
        for view, (y, weights) in views.items()
        for name, value in {
            "risk": np.average(y, weights=weights),
            "risk, high marker": np.average(y, weights=weights * (marker > 0)),
            "risk, low marker": np.average(y, weights=weights * (marker <= 0)),
            "AUC": auc(y, marker, weights),
        }.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    rng = np.random.default_rng(0)
    rates = {
        (name, design): rejections(scenario, *simulate(scenario, settings, studies, rng))
        for name, scenario in SCENARIOS.items()
        for design, settings in DESIGNS.items()
    }
    print(f"Rejections at the 5% level: {studies:,} studies of {METHODS} methods each")
    print(pd.DataFrame(rates).T.round(3).to_string())
    means = pd.DataFrame([censored_study(rng) for _ in range(studies)]).mean()
    print(f"\nMeans of {studies:,} censored cohorts of 300 patients")
    print(pd.Series(means.to_dict()).unstack(sort=False).round(3).to_string())


if __name__ == "__main__":
    main()
