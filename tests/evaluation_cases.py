"""Synthetic inputs of the tests in evaluation/.

The 80 patients come from arithmetic and no random generator, so that the values which other
programs gave for them stay valid.
"""

import numpy as np
import pandas as pd

from evomarker.data.cohort import Cohort
from evomarker.evaluation.decision import DecisionSettings
from evomarker.evaluation.predictions import Predictions
from evomarker.model.outputs import Link
from evomarker.outcomes import Classes, TimeToEvent

PATIENT = np.arange(80)
SCORE = (PATIENT * 37 % 23) / 4
RISK = 1 / (1 + np.exp(3 - SCORE))
TIED = TimeToEvent(
    1.0 + PATIENT * 29 % 17 + (22 - PATIENT * 37 % 23) // 3, PATIENT * 7 % 10 < 6, horizons=(12.0,)
)
UNTIED = TimeToEvent(TIED.time + (PATIENT + 1) / 100, TIED.event, horizons=(12.0,))
Y = TIED.event_by_horizon.astype(int)
ONES = np.ones(80)


def cohort_of(y, ids=None, survival=None):
    y = np.asarray(y, dtype=int)
    classes = tuple("abcdef"[: max(y.max() + 1, 2)])
    X = pd.DataFrame({"marker": np.arange(len(y), dtype=float)})
    return Cohort("synthetic", X, survival or Classes(y, classes), "outcome", ids)


def predictions_of(y, scores, weights=None, patients=None, survival=None, **options):
    """Predictions of a model whose scores are log-odds."""
    risks = Link(1.0, (0.0,) * (1 if scores.ndim == 1 else scores.shape[1])).probabilities(scores)
    if weights is None:
        weights = np.ones(len(y)) if survival is None else survival.weights()
    patients = np.arange(len(y)) if patients is None else patients
    classes = tuple("abcdef"[: risks.shape[1]])
    predicted = risks.argmax(axis=1)
    outcome = survival or Classes(y.astype(int), classes)
    decision = DecisionSettings(**options)
    return Predictions(outcome, predicted, scores, risks, weights, patients, decision)


def noisy(n, n_classes=2, seed=0):
    """Outcomes, informative scores with ties, and uneven weights of which some are zero."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    signal = y - 0.5 if n_classes == 2 else np.eye(n_classes)[y]
    scores = (signal + rng.normal(size=signal.shape)).round(1)
    return y, scores, rng.uniform(1, 3, n) * (rng.random(n) > 0.15)
