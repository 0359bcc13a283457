"""Ridge logistic or Cox regression over a path of penalties, with all inner folds solved at once.

Newton's method needs a Hessian of all coefficients, which is slower here from a few dozen of them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from evomarker.learners.cross_fitting import fold_weights
from evomarker.learners.losses import training_loss
from evomarker.learners.training import Training
from evomarker.preprocessing.rotation import rotate
from evomarker.preprocessing.scaling import standard_units
from evomarker.stats.targets import as_scores

_FOLDS = 5
_STEP = 3.0
_LEAST_PENALTY = 0.02
# The path ends once the out-of-fold loss is this many times its least.
_PAST_THE_BEST = 1.1


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """Slopes in the columns' own units, a column a score, and each row's out-of-fold log odds."""

    slopes: np.ndarray
    intercepts: np.ndarray
    held_out: np.ndarray
    penalty: float


def fit_ridge(
    values: np.ndarray, training: Training, penalty: float | None, rng: np.random.Generator
) -> RidgeFit:
    """Minimise the weighted loss plus `penalty` / 2 times the squared standardised slopes.

    Weights are scaled to a mean of 1. The default `penalty` is that of least out-of-fold loss.
    """
    mean, scale = standard_units(values, training.weights)
    standard = values - mean
    standard *= scale
    rotation = rotate(standard)
    del standard
    problem = _Problem(rotation.rows, squares := rotation.squares, training, rng)
    path, least = [penalty] if penalty else _penalties(squares.max(initial=1.0)), np.inf
    for one in path:
        problem.solve(one)
        held_out, loss = problem.out_of_fold()
        if loss < least:
            least, best = loss, (problem.coefficients[:, -1].T, held_out, one)
        elif loss > _PAST_THE_BEST * least:
            break
    coefficients, held_out, chosen = best
    slopes = scale[:, None] * rotation.to_columns(coefficients[1:])
    return RidgeFit(slopes, coefficients[0] - mean @ slopes, as_scores(held_out.T), float(chosen))


def _penalties(widest: float) -> list[float]:
    """From one that leaves almost nothing of the widest axis, down to almost none."""
    powers = np.arange(np.log(widest) // np.log(_STEP) + 2, -9, -1)
    return [one for one in (_STEP**powers).tolist() if one >= _LEAST_PENALTY]


class _Problem:
    """The fit of each fold and, last, of all rows, as one problem for L-BFGS.

    Arrays have the shape (scores, fits, ...). On principal axes the Hessian is nearly diagonal,
    so that rescaling the coefficients leaves few iterations to do.
    """

    def __init__(
        self, rows: np.ndarray, squares: np.ndarray, training: Training, rng: np.random.Generator
    ) -> None:
        n_rows = len(training)
        self.design = np.ones((len(squares) + 1, n_rows))
        self.design[1:] = rows.T
        self.squares = np.concatenate([[n_rows], squares])
        self.weights, self.fold_of = fold_weights(training, _FOLDS, rng)
        self.loss = training_loss(training, self.weights[-1])
        self.joint_loss = training_loss(training, self.weights)
        shape = len(training.scored_classes), len(self.weights), len(self.squares)
        self.coefficients = np.zeros(shape)

    def solve(self, penalty: float) -> None:
        """Move `coefficients` from where they stand to the optimum."""
        penalties = np.where(np.arange(len(self.squares)) > 0, penalty, 0.0)
        curvature = max(self.loss.diagonal(self.coefficients[:, -1] @ self.design).mean(), 1e-4)
        unit = 1 / np.sqrt(curvature * self.squares + penalties)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = flat.reshape(self.coefficients.shape) * unit
            logits = self._logits(coefficients).reshape(len(coefficients), -1)
            value, by_logit = self.joint_loss.value_and_gradient(logits)
            slope = by_logit.reshape(-1, len(self.fold_of)) @ self.design.T
            pull = penalties * coefficients
            total = value + np.vdot(pull, coefficients) / 2
            return float(total), ((slope.reshape(pull.shape) + pull) * unit).ravel()

        # A gradient in these units is about a distance from the optimum in standard errors.
        options = {"gtol": 3e-3, "ftol": 0, "maxiter": 300}
        start = (self.coefficients / unit).ravel()
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self.coefficients = found.x.reshape(self.coefficients.shape) * unit

    def out_of_fold(self) -> tuple[np.ndarray, float]:
        """Each row's log odds from the fit that left it out, and their loss."""
        logits = self._logits(self.coefficients)[:, self.fold_of, np.arange(len(self.fold_of))]
        return logits, self.loss.value(logits)

    def _logits(self, coefficients: np.ndarray) -> np.ndarray:
        flat = coefficients.reshape(-1, len(self.design)) @ self.design
        return flat.reshape(*coefficients.shape[:2], -1)
