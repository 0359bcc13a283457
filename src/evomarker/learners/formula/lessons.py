"""What the search fits: real and synthetic patients, with a teacher's risks as their outcomes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from evomarker.learners.calibration import fit_link
from evomarker.learners.formula.teacher import normal_scores, strongest, teach
from evomarker.learners.training import Training

N_SYNTHETIC = 3000
SWAP = 0.3
PRIOR_ROWS = 1000
LABEL = 0.5


@dataclass(frozen=True, eq=False)
class Lessons:
    training: Training
    X: np.ndarray
    ranks: np.ndarray
    risks: np.ndarray
    weights: np.ndarray


def prepare(training: Training, forced: np.ndarray, rng: np.random.Generator) -> Lessons:
    by_patient = np.bincount(training.groups, training.weights)
    weights = training.weights * by_patient.sum() / (by_patient @ by_patient)
    classes = np.arange(training.n_classes == 2, training.n_classes)
    outcomes = (training.y == classes[:, None]).astype(float)
    ranks = normal_scores(training.X)
    folds = list(training.folds(5, rng))
    rows = np.arange(len(training))
    screens = np.array(
        [
            [strongest(ranks, y, weights * np.isin(rows, train)) for train, _ in folds]
            for y in outcomes
        ]
    )
    markers = np.union1d(training.marker_of[screens], forced)
    kept = np.flatnonzero(np.isin(training.marker_of, markers))
    training, ranks, screens = (
        training.select(markers),
        ranks[kept],
        np.searchsorted(kept, screens),
    )
    donors = _donors(training, rng)[training.marker_of]
    asked = np.take_along_axis(ranks, donors, axis=1)
    risks = []
    for y, screen in zip(outcomes, screens, strict=True):
        scores, held = teach(ranks, y, weights, folds, screen, asked, rng)
        link = fit_link(held, y.astype(int), weights)
        risk = expit(
            np.clip(link.slope, 0.2, 2) * (scores - np.average(held, weights=weights))
            + link.slope * np.average(held, weights=weights)
            + link.intercepts[0]
        )
        risk[: len(y)] += LABEL * (y - risk[: len(y)])
        risks.append(risk)
    synthetic = PRIOR_ROWS / (PRIOR_ROWS + weights.sum())
    weights = np.r_[
        (1 - synthetic) * weights, np.full(N_SYNTHETIC, synthetic * weights.sum() / N_SYNTHETIC)
    ]
    X = np.take_along_axis(training.X.T, donors, axis=1)
    return Lessons(training, X, asked, np.array(risks), weights)


def _donors(training: Training, rng: np.random.Generator) -> np.ndarray:
    """For each marker, the training row that gives each lesson its value."""
    order = np.argsort(training.y, kind="stable")
    shares = np.cumsum(training.weights[order]) / training.weights.sum()
    bases = order[np.searchsorted(shares, (np.arange(N_SYNTHETIC) + 0.5) / N_SYNTHETIC)]
    shape = (len(training.markers.names), N_SYNTHETIC)
    counts, classes = np.bincount(training.y), training.y[bases]
    others = order[
        (np.cumsum(counts) - counts)[classes] + (rng.random(shape) * counts[classes]).astype(int)
    ]
    real = np.broadcast_to(np.arange(len(training)), (shape[0], len(training)))
    return np.hstack([real, np.where(rng.random(shape) < SWAP, others, bases)])
