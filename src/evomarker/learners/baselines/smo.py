"""The dual problem of a soft-margin SVM, solved a working set of rows at a time.

Within a set this is sequential minimal optimisation, with the pairs of Fan, Chen and Lin (2005).
LIBSVM reaches the same optimum, but Ctrl-C cannot stop it.
"""

import numpy as np

from evomarker.compiled import BARE, kernel
from evomarker.learners.relevance import strongest

_WORKING_ROWS = 768
_STEPS_A_SET = 20_000
_BLOCK_ROWS = 256


def solve_dual(
    rows: np.ndarray, positive: np.ndarray, costs: np.ndarray, degree: int, tolerance: float
) -> tuple[np.ndarray, float]:
    """Each row's signed coefficient, and the intercept, for the kernel (u.v)^degree."""
    low, high = np.where(positive, 0, -costs), np.where(positive, costs, 0)
    dual = np.zeros(len(rows))
    # Each row's label less its score without the intercept: the gradient of the dual.
    residuals = np.where(positive, 1.0, -1.0)
    last_moved = np.zeros(len(rows))
    while True:
        rising = np.where(dual < high, residuals, -np.inf)
        falling = np.where(dual > low, residuals, np.inf)
        if (gap := rising.max() - falling.min()) < tolerance:
            break
        # The worst violators on each side, and then the rows that moved most recently.
        priority = last_moved.copy()
        for violations in (rising, -falling):
            priority[strongest(violations, _WORKING_ROWS // 6)] = np.inf
        some = strongest(priority, _WORKING_ROWS)
        part, similarity = dual[some], _kernel(rows[some], rows[some], degree)
        bounds, target = (low[some], high[some]), max(tolerance / 2, gap / 10)
        _optimise(similarity, similarity.diagonal().copy(), *bounds, part, residuals[some], target)
        if not (changed := part != dual[some]).any():
            break  # The steps are below the precision of the coefficients.
        moved, change = rows[some[changed]], (part - dual[some])[changed]
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            residuals[block] -= _kernel(rows[block], moved, degree) @ change
        dual[some] = part
        last_moved[some[changed]] = last_moved.max() + 1
    free = (low < dual) & (dual < high)
    intercept = residuals[free].mean() if free.any() else (rising.max() + falling.min()) / 2
    return dual, float(intercept)


def _kernel(first: np.ndarray, second: np.ndarray, degree: int) -> np.ndarray:
    result = products = first @ second.T
    for _ in range(degree - 1):  # Many times quicker than np.power.
        result = result * products
    return result


@kernel(**BARE)
def _optimise(
    similarity: np.ndarray,
    diagonal: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    dual: np.ndarray,
    residuals: np.ndarray,
    tolerance: float,
) -> None:
    """Move weight between pairs of rows, until no pair's residuals differ by `tolerance`."""
    for _ in range(_STEPS_A_SET):
        taker, top = 0, -np.inf
        for row in range(len(dual)):
            if residuals[row] > top and dual[row] < high[row]:
                taker, top = row, residuals[row]
        giver, best, step, widest = 0, 0.0, 0.0, 0.0
        for row in range(len(dual)):
            gap = max(top - residuals[row], 0.0) * (dual[row] > low[row])
            widest = max(widest, gap)
            curvature = max(diagonal[taker] + diagonal[row] - 2 * similarity[taker, row], 1e-12)
            if gap * gap > best * curvature:
                giver, best, step = row, gap * gap / curvature, gap / curvature
        if widest < tolerance:
            return
        room, stock = high[taker] - dual[taker], dual[giver] - low[giver]
        step = min(step, room, stock)
        dual[taker] = high[taker] if step == room else dual[taker] + step
        dual[giver] = low[giver] if step == stock else dual[giver] - step
        for row in range(len(dual)):
            residuals[row] -= step * (similarity[taker, row] - similarity[giver, row])
