"""The minimum of a quadratic with a lasso penalty (Friedman, Hastie and Tibshirani 2010)."""

import numpy as np

from evomarker.compiled import BARE, VECTOR_MATH, kernel

_MAX_SWEEPS = 1000


@kernel(**BARE, fastmath=VECTOR_MATH)
def descend(
    coefficients: np.ndarray,
    gradient: np.ndarray,
    curvature: np.ndarray,
    penalties: np.ndarray,
    tolerance: float,
) -> None:
    """Move `coefficients` and their `gradient`, until a sweep gains less than `tolerance`."""
    for _ in range(_MAX_SWEEPS):
        gain = 0.0
        for term in range(len(coefficients)):
            row, own = curvature[term], curvature[term, term] + 1e-12
            pull = own * coefficients[term] - gradient[term]
            # The slack keeps the twin of a chosen term from entering by rounding error.
            excess = abs(pull) - penalties[term]
            moved = np.sign(pull) * excess / own if excess > 1e-9 * penalties[term] else 0.0
            change = moved - coefficients[term]
            if change != 0:
                coefficients[term] = moved
                gain += own * change * change / 2
                for other in range(len(gradient)):
                    gradient[other] += change * row[other]
        if gain < tolerance:
            break
