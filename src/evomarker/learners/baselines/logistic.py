"""Ridge logistic regression on every marker, with skewed ones on a log scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import PositiveFloat

from evomarker.expression.nodes import Node
from evomarker.expression.rounding import significant
from evomarker.learners.about import About
from evomarker.learners.base import Learned, Learner
from evomarker.learners.baselines.ridge_path import fit_ridge_logistic
from evomarker.learners.linear_terms import linear_expressions
from evomarker.learners.training import Training
from evomarker.model.model import Link
from evomarker.preprocessing.clipping import marker_clips, usual_ranges
from evomarker.preprocessing.logarithms import log_shifts, logged, take_logs


class LogisticClassifier(Learner):
    """The score is the log odds, cut at 0. With more than two classes it is multinomial.

    Args:
        penalty: On the standardised slopes; it is 1 / C in scikit-learn. By default it is chosen
            by log loss on five inner folds.
        temper: Whether to clip each marker to its 1st and 99th percentiles, and take the
            logarithm of those that are skewed to the right and never negative.
    """

    penalty: PositiveFloat | None = None
    temper: bool = True

    about = About(
        "logistic regression",
        "A weighted sum of every marker, with a ridge penalty.",
        role="readable",
    )
    multiclass = True

    def learn(self, training: Training, rng: np.random.Generator) -> Learned:
        if not self.temper:
            return learn_logistic(training.features, training.X, training, self.penalty, rng)
        terms, values, clips = _tempered(training)
        return replace(learn_logistic(terms, values, training, self.penalty, rng), clips=clips)


def learn_logistic(
    terms: Sequence[Node],
    values: np.ndarray,
    training: Training,
    penalty: float | None,
    rng: np.random.Generator,
) -> Learned:
    """A ridge logistic model of these terms, whose training values are the columns of `values`."""
    fit = fit_ridge_logistic(values, training, penalty, rng)
    return Learned(
        linear_expressions(terms, values, fit.slopes, fit.intercepts),
        # A penalty that was tuned by log loss has calibrated the log odds already.
        link=None if penalty else Link(1.0, (0.0,) * len(fit.intercepts)),
        honest_scores=fit.held_out,
        chosen={} if penalty else {"penalty": significant(fit.penalty, 3)},
    )


def _tempered(training: Training) -> tuple[list[Node], np.ndarray, dict[str, tuple[float, float]]]:
    """Each feature's term, their values, and the bounds of the markers that are clipped."""
    features = training.features
    low, high = np.array(usual_ranges(training.X)).T
    low, high = np.where(low < high, [low, high], [[-np.inf], [np.inf]])
    values, clips = training.X.clip(low, high), marker_clips(features, low, high)
    shifts = log_shifts(values)
    return list(map(logged, features, shifts.tolist())), take_logs(values, shifts), clips
