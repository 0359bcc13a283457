"""Nu support vector regression with a Gaussian kernel, whose rows all folds share."""

import numpy as np

from evomarker.compiled import BARE, aligned, kernel
from evomarker.evolution.elementary import exp32
from evomarker.learners.panel.lanes import LANES, add_distances, in_blocks, store, zeros
from evomarker.learners.panel.regressor import Blocks, Hyperparameter, Regressor
from evomarker.learners.training import Training
from evomarker.model.black_boxes.kernel_machine import KernelMachine
from evomarker.model.scorer import Scorer
from evomarker.stats.smo import Dual, solve
from evomarker.stats.targets import as_scores

_NU = 0.5
_TOLERANCE = 1e-3
# 256 MB, which holds the whole kernel of 8,000 rows.
_CACHED_CELLS = 2**26
# Bounds one compiled call, which Ctrl-C must wait for.
_WORK_A_CALL = 2**30
# Keeps denormal numbers, which are slow, out of the kernel.
_LEAST_EXPONENT = np.float32(-30)


class SupportVectors(Regressor):
    """Nu-SVR with nu = 0.5, on features scaled from -1 to 1."""

    hyperparameters = (
        Hyperparameter("C", 0.03, 512, whole=False),
        Hyperparameter("gamma", 0.001, 1, whole=False),
    )
    scaled_from = -1

    def __init__(self, training: Training, n_folds: int, rng: np.random.Generator) -> None:
        super().__init__(training, n_folds, rng)
        width = len(training) + -len(training) % LANES
        self._cache = aligned(min(_CACHED_CELLS // width + 1, width), width)

    def held_out_blocks(self, columns: np.ndarray, *settings: float) -> Blocks:
        cost, gamma = settings
        gram = _Gaussian(self.values[columns].T.copy(), gamma, self._cache)
        machines = [_Machine(gram, target) for target in self.targets]
        for rows in self.folds:
            limits = cost * self.weights
            limits[rows] = 0
            yield rows, np.array([machine.fit(limits)[rows] for machine in machines]).T

    def fit(self, columns: np.ndarray, *settings: float) -> Scorer:
        (cost, gamma), (features, offset, scale) = settings, self.reading(columns)
        gram = _Gaussian(self.values[columns].T.copy(), gamma, self._cache)
        machines = [_Machine(gram, target) for target in self.targets]
        for machine in machines:
            machine.fit(cost * self.weights)
        duals = np.array([machine.parts.sum(axis=0) for machine in machines])
        intercepts = np.array([machine.intercept for machine in machines])
        support = duals.any(axis=0)
        rows, dual = self.scaled(columns)[support], as_scores(duals.T[support])
        return KernelMachine(features, offset, scale, rows, dual, intercepts, "rbf", gamma)


class _Gaussian:
    """A `Gram` that keeps kernel row r in `cache[r % len(cache)]`, until another row needs it."""

    def __init__(self, points: np.ndarray, gamma: float, cache: np.ndarray) -> None:
        self._points, self._blocks, self._gamma = points, in_blocks(points), np.float32(gamma)
        self._cache, self._held = cache, np.full(len(cache), -1)

    def among(self, rows: np.ndarray) -> np.ndarray:
        blocks = in_blocks(points := self._points[rows])
        similarity = aligned(len(rows), len(blocks) * LANES)
        _fill_kernel(points, blocks, self._gamma, similarity)
        return similarity

    def times(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        totals, step = np.zeros(len(self._points)), _WORK_A_CALL // self._blocks.size + 1
        fixed = self._points, self._blocks, self._gamma, self._cache, self._held, totals
        for start in range(0, len(rows), step):
            _add_rows(rows[start : start + step], coefficients[start : start + step], *fixed)
        return totals


class _Machine:
    """The regression of one target. Each fit starts from the last, which shares most rows."""

    def __init__(self, gram: _Gaussian, target: np.ndarray) -> None:
        self._gram, self._target, self._errors = gram, target, -target
        self.parts, self.intercept = np.zeros((2, len(target))), 0.0

    def fit(self, limits: np.ndarray) -> np.ndarray:
        """Every row's estimate, from coefficients that stay within these limits either way."""
        low, high = np.zeros((2, *self.parts.shape))
        high[0], low[1] = limits, -limits
        dual, before = Dual(self.parts, low, high, self._errors), self.parts.sum(axis=0)
        _make_feasible(dual, _NU / 2 * limits.sum(), self._errors.argsort(kind="stable"))
        changes = self.parts.sum(axis=0) - before
        self._errors += self._gram.times(moved := changes.nonzero()[0], changes[moved])
        self.intercept = solve(dual, self._gram, _TOLERANCE)
        return self._errors + self._target + self.intercept


@kernel(**BARE)
def _make_feasible(dual: Dual, total: float, order: np.ndarray) -> None:
    """Bring the parts within bounds, and the sides to `total` and its negative.

    `order` sorts the errors. The rows of least error are raised, or those of most are lowered.
    """
    for side in range(2):
        parts, low, high = dual.parts[side], dual.low[side], dual.high[side]
        lacking = -total if side else total
        for row in range(len(parts)):
            parts[row] = min(max(parts[row], low[row]), high[row])
            lacking -= parts[row]
        for row in order if lacking > 0 else order[::-1]:
            wanted = parts[row] + lacking
            parts[row] = min(max(wanted, low[row]), high[row])
            lacking = wanted - parts[row]


@kernel(**BARE)
def _fill_kernel(
    points: np.ndarray, blocks: np.ndarray, gamma: np.float32, similarity: np.ndarray
) -> None:
    for row in range(len(points)):
        out = similarity[row]
        for block in range(len(blocks)):
            store(out[block * LANES :], add_distances(zeros(), blocks[block], points[row]))
        for other in range(len(out)):
            exponent = -gamma * out[other]
            out[other] = exp32(exponent if exponent > _LEAST_EXPONENT else _LEAST_EXPONENT)


@kernel(**BARE)
def _add_rows(
    rows: np.ndarray,
    coefficients: np.ndarray,
    points: np.ndarray,
    blocks: np.ndarray,
    gamma: np.float32,
    cache: np.ndarray,
    held: np.ndarray,
    totals: np.ndarray,
) -> None:
    for index in range(len(rows)):
        row, coefficient = rows[index], coefficients[index]
        place = row % len(cache)
        if held[place] != row:
            _fill_kernel(points[row : row + 1], blocks, gamma, cache[place:])
            held[place] = row
        for other in range(len(totals)):
            totals[other] += coefficient * cache[place, other]
