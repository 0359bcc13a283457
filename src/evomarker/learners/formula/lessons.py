"""What the search fits: real and synthetic patients, with a teacher's risks as their outcomes.

With few patients, the markers that best fit the labels are partly those that fit their noise. A
teacher's risks are less noisy, and can be had for any number of patients. The more patients there
are, the more their own labels count.
"""

from dataclasses import dataclass, replace

import numpy as np

from evomarker.expression.nodes import Feature
from evomarker.learners.cross_fitting import complete_folds
from evomarker.learners.formula.boosting import balanced
from evomarker.learners.formula.teacher import Fold, normal_scores, screen, teach
from evomarker.learners.training import Training

MOST_ROWS = 12_000
_FOLDS = 5
# The features that a fold's teachers read, shared out among the classes.
_WIDTH = 200
_SYNTHETIC_ROWS = 3000
# The share of a synthetic patient's markers that come from others of the same class.
_SWAPPED = 0.3
# The real patients' share of the teacher's weight. They show which markers can stand in for the
# many that it reads.
_TAUGHT_ON_REAL_ROWS = 0.4
# The size of a balanced cohort whose labels earn half trust, and a quarter of all the weight.
_EVEN_AT = 600


@dataclass(frozen=True, eq=False)
class Lessons:
    """Arrays with a column a lesson: first the rows of `training`, then the synthetic patients.

    Attributes:
        training: The rows and markers that the search sees.
        donors: For each marker, the row of `training` that gives the lesson its value.
        ranks: Normal scores, a row a feature.
        outcomes: Risks, a row a class; for two classes, one row.
        weights: They add up to the effective number of patients.
        label_share: How much of the outcomes is raw labels, and so carries their noise.
    """

    training: Training
    donors: np.ndarray
    ranks: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray
    label_share: float


def prepare_lessons(
    training: Training, forced: np.ndarray, missing_terms: bool, rng: np.random.Generator
) -> Lessons:
    training = _sampled(training, rng)
    training = _with_gap_features(training) if missing_terms else training
    weights, labels = patient_weights(training), indicators(training)
    training, ranks, folds = _screened(training, forced, labels, weights, rng)
    donors, synthetic_weights = _synthesise(training, rng)
    ranks = np.take_along_axis(ranks, donors[training.marker_of], axis=1)
    outcomes = np.array(
        [teach(ranks, y, weights, own, rng) for y, own in zip(labels, folds, strict=True)]
    )
    if len(outcomes) > 1:
        outcomes /= outcomes.sum(axis=0)

    # The size of the balanced cohort that would tell as much about each score.
    prevalence = labels @ weights / weights.sum()
    size = 4 * weights.sum() * np.mean(prevalence * (1 - prevalence))
    trust = float(size / (size + _EVEN_AT))
    label_share = trust * max(trust, 0.5)
    real_share = label_share + (1 - label_share) * _TAUGHT_ON_REAL_ROWS
    real = outcomes[:, : len(training)]
    real += label_share / real_share * (labels - real)
    weights = np.r_[real_share * weights, (1 - real_share) * weights.sum() * synthetic_weights]
    return Lessons(training, donors, ranks, outcomes, weights, label_share)


def indicators(training: Training) -> np.ndarray:
    """1 where a row has the class: a row a class, or just the positive one of two."""
    classes = np.arange(training.n_classes == 2, training.n_classes)
    return (training.y == classes[:, None]).astype(float)


def patient_weights(training: Training) -> np.ndarray:
    """The weights, scaled to add up to Kish's effective number of patients."""
    shares = training.weights / training.weights.sum()
    by_patient = np.bincount(training.groups, shares)
    return shares / (by_patient @ by_patient)


def _sampled(training: Training, rng: np.random.Generator) -> Training:
    """About `MOST_ROWS` rows at most. Rare classes stay whole, and weights restore the shares."""
    if len(training) <= MOST_ROWS:
        return training
    kept, weights, room = [], training.weights.copy(), MOST_ROWS
    for done, code in enumerate(np.argsort(np.bincount(training.y), kind="stable")):
        members = np.flatnonzero(training.y == code)
        count = min(len(members), max(room // (training.n_classes - done), 1))
        kept.append(rng.choice(members, count, replace=False))
        weights[kept[-1]] *= weights[members].sum() / weights[kept[-1]].sum()
        room -= count
    return replace(training, weights=weights).take(np.sort(np.concatenate(kept)))


def _with_gap_features(training: Training) -> Training:
    """Add, after each marker that has gaps, a feature that says where."""
    gaps = np.isnan(training.markers.values)
    markers = np.flatnonzero(gaps.any(axis=0))
    added = (Feature(training.markers.names[marker], missing=True) for marker in markers)
    features, marker_of = (*training.features, *added), np.r_[training.marker_of, markers]
    order = np.argsort(marker_of, kind="stable")
    X = np.hstack([training.X, gaps[:, markers]])[:, order]
    return replace(
        training, features=tuple(features[at] for at in order), marker_of=marker_of[order], X=X
    )


def _screened(
    training: Training,
    forced: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Training, np.ndarray, list[list[Fold]]]:
    """The markers that some fold picks, their features' ranks, and each class's folds."""
    ranks, count = normal_scores(training.X), max(_WIDTH // len(labels), _WIDTH // 4)
    always = np.flatnonzero(np.isin(training.marker_of, forced))
    splits = list(complete_folds(training, _FOLDS, rng))
    folds = [
        [
            Fold(train, test, np.union1d(screen(ranks, y, weights, train, count), always))
            for train, test in splits
        ]
        for y in labels
    ]
    markers = training.marker_of[np.concatenate([fold.features for own in folds for fold in own])]
    kept = np.flatnonzero(np.isin(training.marker_of, markers))
    renumbered = [
        [replace(fold, features=np.searchsorted(kept, fold.features)) for fold in own]
        for own in folds
    ]
    return training.select(markers), ranks[kept], renumbered


def _synthesise(training: Training, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`Lessons.donors`, and each synthetic patient's share of their weight.

    Swapping values within a class keeps each marker's distribution there, and weakens the
    correlations between markers, which a small cohort knows least well.
    """
    y, shares = training.y, balanced(training.y, training.weights)
    order = np.argsort(y, kind="stable")
    edges = np.cumsum(shares[order])[:-1]
    bases = order[np.searchsorted(edges, (np.arange(_SYNTHETIC_ROWS) + 0.5) / _SYNTHETIC_ROWS)]
    # Each class holds an equal run of the bases, so donors drawn from that run follow the weights.
    counts = np.bincount(y[bases], minlength=training.n_classes)
    shape = (len(training.markers.names), _SYNTHETIC_ROWS)
    offsets = (rng.random(shape) * counts[y[bases]]).astype(int)
    others = bases[(np.cumsum(counts) - counts)[y[bases]] + offsets]
    donors = np.empty((shape[0], len(y) + _SYNTHETIC_ROWS), np.int32)
    donors[:, : len(y)] = np.arange(len(y))
    donors[:, len(y) :] = np.where(rng.random(shape) < _SWAPPED, others, bases)
    return donors, training.prevalence[y[bases]] / counts[y[bases]]
