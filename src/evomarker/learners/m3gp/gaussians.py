"""Class Gaussians: for each class a centre, a shrunk covariance, and a score from the distance.

A class's score is `offset - power * ln(1 + squared Mahalanobis distance / FREEDOM)`. That is the
log density of Student's t, whose heavy tails keep one odd value from giving a risk of 0 or 1.
"""

import math
from typing import NamedTuple

import numpy as np

from evomarker.compiled import BARE, INLINED, PRIVATE, VECTOR_MATH, kernel
from evomarker.evolution.elementary import ONE, ZERO, exp32, log32

FREEDOM = 10.0
# A feature may be constant within every class. This share of its overall variance is added.
RIDGE = 0.01
# Distances are summed over this many rows at a time, which stay in the fastest cache.
_BLOCK = 512
_FAINTEST = np.float32(-80)


class ClassRows(NamedTuple):
    """Rows that are sorted by class, and how their Gaussians are fitted.

    Attributes:
        edges: Class k has the rows from `edges[k]` up to `edges[k + 1]`.
        within: Each row's share of its class's weight.
        sizes: Each class's effective number of rows.
        log_priors: Empty where the nearest class scores highest, however rare or wide it is.
        shrinkage: For each feature, how many rows the pooled covariance counts as.
    """

    edges: np.ndarray
    within: np.ndarray
    sizes: np.ndarray
    log_priors: np.ndarray
    shrinkage: float


class Gaussians(NamedTuple):
    """Fitted Gaussians, with working room. For d features, the first d rows and columns count.

    Attributes:
        whiteners: For each class, the lower triangle W for which the distance of a point z is the
            length of `W @ (z - centre)`.
    """

    centres: np.ndarray
    whiteners: np.ndarray
    offsets: np.ndarray
    covariances: np.ndarray
    centred: np.ndarray
    scores: np.ndarray
    spare: np.ndarray


def sorted_classes(
    y: np.ndarray, weights: np.ndarray, priors: np.ndarray | None, shrinkage: float
) -> ClassRows:
    within = weights / np.bincount(y, weights)[y]
    edges = np.append(0, np.bincount(y).cumsum())
    sizes = 1 / np.bincount(y, within**2)
    log_priors = np.empty(0) if priors is None else np.log(priors)
    return ClassRows(edges, within.astype(np.float32), sizes, log_priors, float(shrinkage))


def empty_gaussians(classes: ClassRows, max_features: int) -> Gaussians:
    n_classes, n_rows = len(classes.sizes), len(classes.within)
    squares = (n_classes, max_features, max_features)
    by_row = (np.zeros((height, n_rows), np.float32) for height in (max_features, n_classes, 2))
    centres, offsets = np.zeros(squares[:2]), np.zeros(n_classes)
    return Gaussians(centres, np.zeros(squares), offsets, np.zeros(squares), *by_row)


@kernel(**BARE)
def fill_losses(
    values: np.ndarray,
    teams: np.ndarray,
    classes: ClassRows,
    gaussians: Gaussians,
    shares: np.ndarray,
    counts_errors: bool,
    losses: np.ndarray,
) -> None:
    """The weighted error rate or log loss of each team of features.

    Args:
        values: A row for each feature, with mean 0 and variance 1, or all zeros.
        teams: Rows of positions in `values`, padded at the end with -1.
    """
    for index in range(len(teams)):
        size = 0
        while size < teams.shape[1] and teams[index, size] >= 0:
            size += 1
        fit_gaussians(values, teams[index, :size], classes, gaussians)
        _fill_scores(values, teams[index, :size], gaussians)
        losses[index] = _loss(classes.edges, gaussians, shares, counts_errors)


@kernel(**BARE)
def fit_gaussians(
    values: np.ndarray, team: np.ndarray, classes: ClassRows, gaussians: Gaussians
) -> None:
    """Fit each class's Gaussian to the rows of `values` that `team` lists."""
    size, n_classes, covariances = len(team), len(classes.sizes), gaussians.covariances
    for k in range(n_classes):
        start, stop = classes.edges[k], classes.edges[k + 1]
        within, weighted = classes.within[start:stop], gaussians.spare[0, start:stop]
        for i in range(size):
            feature, centred = values[team[i], start:stop], gaussians.centred[i, start:stop]
            gaussians.centres[k, i] = centre = _dot(within, feature)
            for row in range(len(feature)):
                centred[row] = feature[row] - centre
                weighted[row] = within[row] * centred[row]
            for j in range(i + 1):
                covariances[k, i, j] = _dot(weighted, gaussians.centred[j, start:stop])
    _shrink(covariances, size, classes)
    for k in range(n_classes):
        log_volume = _whiten(covariances[k], size, gaussians.whiteners[k])
        gaussians.offsets[k] = (
            classes.log_priors[k] - log_volume if len(classes.log_priors) else 0.0
        )


@kernel(**PRIVATE, fastmath=VECTOR_MATH)
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = ZERO
    for row in range(len(first)):
        total += first[row] * second[row]
    return total


@kernel(**PRIVATE)
def _shrink(covariances: np.ndarray, size: int, classes: ClassRows) -> None:
    """Draw each covariance towards the pooled one: the smaller the class, the further."""
    sizes, borrowed = classes.sizes, classes.shrinkage * size
    for i in range(size):
        for j in range(i + 1):
            pooled = total = 0.0
            for k in range(len(sizes)):
                pooled += sizes[k] * covariances[k, i, j]
                total += sizes[k]
            for k in range(len(sizes)):
                gap = pooled / total - covariances[k, i, j]
                covariances[k, i, j] += gap * borrowed / (borrowed + sizes[k]) + RIDGE * (i == j)


@kernel(**PRIVATE)
def _whiten(matrix: np.ndarray, size: int, inverse: np.ndarray) -> float:
    """Turn a covariance into its Cholesky factor, invert that, and give its log determinant."""
    log_volume = 0.0
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for m in range(j):
                rest -= matrix[i, m] * matrix[j, m]
            matrix[i, j] = rest * inverse[j, j] if j < i else math.sqrt(max(rest, RIDGE))
        inverse[i, i] = 1 / matrix[i, i]
        log_volume += math.log(matrix[i, i])
        for j in range(i):
            rest = 0.0
            for m in range(j, i):
                rest -= matrix[i, m] * inverse[m, j]
            inverse[i, j] = rest * inverse[i, i]
    return log_volume


@kernel(**PRIVATE, fastmath={"contract"})
def _fill_scores(values: np.ndarray, team: np.ndarray, gaussians: Gaussians) -> None:
    power, per_freedom = np.float32((FREEDOM + len(team)) / 2), np.float32(1 / FREEDOM)
    for start in range(0, values.shape[1], _BLOCK):
        axis = gaussians.spare[0, start : start + _BLOCK]
        for k in range(len(gaussians.offsets)):
            scores, offset = gaussians.scores[k, start:], np.float32(gaussians.offsets[k])
            for row in range(len(axis)):
                scores[row] = ZERO
            for i in range(len(team)):
                weights = gaussians.whiteners[k, i, : i + 1]
                _add_axis(values, start, team, weights, gaussians.centres[k], axis, scores)
            for row in range(len(axis)):
                scores[row] = offset - power * log32(ONE + per_freedom * scores[row])


@kernel(**INLINED, fastmath={"contract"})
def _add_axis(
    values: np.ndarray,
    start: int,
    team: np.ndarray,
    weights: np.ndarray,
    centre: np.ndarray,
    partial: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add `(weights @ (point - centre)) ** 2` for a block of rows, four features in each pass."""
    bias, carry = ZERO, ZERO
    for j in range(len(weights)):
        bias = np.float32(bias - weights[j] * centre[j])
    for j in range(0, len(weights), 4):
        a, t = _term(values, start, team, weights, j)
        b, u = _term(values, start, team, weights, j + 1)
        c, v = _term(values, start, team, weights, j + 2)
        d, w = _term(values, start, team, weights, j + 3)
        if j + 4 < len(weights):
            for row in range(len(partial)):
                earlier = carry * partial[row]
                partial[row] = earlier + t * a[row] + u * b[row] + v * c[row] + w * d[row]
            carry = ONE
        else:
            for row in range(len(partial)):
                earlier = bias + carry * partial[row]
                axis = earlier + t * a[row] + u * b[row] + v * c[row] + w * d[row]
                squares[row] += axis * axis


@kernel(**INLINED)
def _term(
    values: np.ndarray, start: int, team: np.ndarray, weights: np.ndarray, j: int
) -> tuple[np.ndarray, np.float32]:
    """A feature and its weight, which is zero past the last."""
    at = min(j, len(weights) - 1)
    return values[team[at], start:], np.float32(weights[at] * (at == j))


@kernel(**PRIVATE, fastmath={"contract"})
def _loss(
    edges: np.ndarray, gaussians: Gaussians, shares: np.ndarray, counts_errors: bool
) -> float:
    scores, own, rivals = gaussians.scores, gaussians.spare[0], gaussians.spare[1]
    for k in range(len(scores)):
        for row in range(np.uint64(edges[k]), np.uint64(edges[k + 1])):
            own[row], rivals[row] = scores[k, row], ZERO
    # The sum includes the row's own class. A tie counts as an error, or no features would win.
    for k in range(len(scores)):
        if counts_errors:
            for row in range(len(own)):
                rivals[row] += ONE if scores[k, row] >= own[row] else ZERO
        else:
            for row in range(len(own)):
                gap = scores[k, row] - own[row]
                rivals[row] += exp32(min(max(gap, _FAINTEST), -_FAINTEST))
    for row in range(len(own)):
        own[row] = min(rivals[row] - ONE, ONE) if counts_errors else log32(rivals[row])
    return np.float64(_dot(shares, own))
