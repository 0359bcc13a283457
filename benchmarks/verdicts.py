"""How often each verdict is given to synthetic cohorts whose truth is known.

python benchmarks/verdicts.py [COHORTS]

The model has an AUC of 0.80 in its own population, where a third are cases. To save time,
intervals come from 200 resamples, where `validate` takes 1,000.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from evomarker.evaluation.external.verdict import checks_of_two_classes, judge
from evomarker.stats.calibration import calibration
from evomarker.stats.discrimination import auc
from evomarker.stats.intervals import Estimate

# The true log odds from the model's, and the share of labels that are flipped.
TRUTHS = {
    "as in its study": (lambda x: x, 0),
    "odds halved": (lambda x: x - np.log(2), 0),
    "38% of labels flipped": (lambda x: x, 0.38),
    "no signal": (lambda x: 0 * x - 0.7, 0),
}


def cohort(n, truth, flipped, rng):
    log_odds = rng.normal(-0.95, 1.4, n)
    y = (rng.random(n) < expit(truth(log_odds))) ^ (rng.random(n) < flipped)
    return y.astype(int), expit(log_odds)


def measures(y, risks):
    found = calibration(y, risks, ones := np.ones(len(y)))
    return auc(y, risks, ones), found.observed_over_expected, found.slope


def verdict(y, risks, own, rng):
    drawn = rng.integers(len(y), size=(200, len(y)))
    ends = pd.DataFrame(measures(y[rows], risks[rows]) for rows in drawn).quantile([0.025, 0.975])
    ranking, cases, slope = map(Estimate, measures(y, risks), *ends.to_numpy())
    checks = checks_of_two_classes(cases, slope, y.mean())
    return judge("auc", ranking, own, checks, np.bincount(y).min()).answer


if __name__ == "__main__":
    rng, repeats = np.random.default_rng(0), int(sys.argv[1]) if sys.argv[1:] else 100
    own = measures(*cohort(200_000, *TRUTHS["as in its study"], rng))[0]
    rows = [
        (name, n, verdict(*cohort(n, *truth, rng), own, rng))
        for name, truth in TRUTHS.items()
        for n in (100, 300, 1000)
        for _ in range(repeats)
    ]
    truths, sizes, answers = map(np.array, zip(*rows, strict=True))
    print(f"Own AUC {own:.3f}. Per cent of {repeats} cohorts:")
    print((100 * pd.crosstab([truths, sizes], answers, normalize="index")).round().to_string())
