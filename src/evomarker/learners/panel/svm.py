"""Nu support vector regression with a Gaussian kernel, which all folds of a candidate share.

The solver is sequential minimal optimisation with the second-order choice of pairs of Fan, Chen
and Lin (2005), and LIBSVM's stopping rule.
"""

import numpy as np

from evomarker.compiled import kernel
from evomarker.errors import DataError
from evomarker.expression.scorer import Scorer
from evomarker.learners.black_boxes.kernel_machine import KernelMachine
from evomarker.learners.panel.distances import LANES, TILE, padded_panel, squared_distances
from evomarker.learners.panel.regressor import Blocks, Hyperparameter, Regressor, as_scores
from evomarker.learners.training import Training

# The kernel of this many rows takes 256 MB.
MAX_ROWS = 8000
_NU = 0.5
_TOLERANCE = 1e-3
_CELLS_A_CALL = 10**8
_MOST_STEPS_A_ROW = 10_000
_FLAT = np.float32(1e-7)


class SupportVectors(Regressor):
    """Nu-SVR with nu = 0.5, on features scaled from -1 to 1."""

    hyperparameters = (
        Hyperparameter("C", 0.03, 512, whole=False),
        Hyperparameter("gamma", 0.001, 1, whole=False),
    )
    scaled_range = (-1, 1)

    def __init__(self, training: Training, n_folds: int, rng: np.random.Generator) -> None:
        if len(training) > MAX_ROWS:
            raise DataError(
                f"The SVM panel takes at most {MAX_ROWS:,} training rows, and got "
                f"{len(training):,}. Choose the linear, kNN or ANN panel."
            )
        super().__init__(training, n_folds, rng)
        padded = len(training) + -len(training) % LANES
        self._kernel = np.empty((len(training) + -len(training) % TILE, padded), np.float32)

    def held_out_blocks(self, columns: np.ndarray, *settings: float) -> Blocks:
        cost, gamma = settings
        self._fill_kernel(columns, gamma)
        for rows in self.folds:
            # A row whose coefficient is held at zero plays no part, yet its estimate is kept up.
            limits = cost * self.weights
            limits[rows] = 0
            estimates = [self._solve(target, limits)[2][rows] for target in self.targets]
            yield rows, np.array(estimates).T

    def fit(self, columns: np.ndarray, *settings: float) -> Scorer:
        (cost, gamma), (features, offset, scale) = settings, self.reading(columns)
        self._fill_kernel(columns, gamma)
        solved = [self._solve(target, cost * self.weights) for target in self.targets]
        duals, intercepts, _ = map(np.array, zip(*solved, strict=True))
        support = duals.any(axis=0)
        rows, dual = self.scaled(columns)[support], as_scores(duals.T[support])
        return KernelMachine(features, offset, scale, rows, dual, intercepts, "rbf", gamma)

    def _fill_kernel(self, columns: np.ndarray, gamma: float) -> None:
        panel = padded_panel(self.values, columns)
        step = (_CELLS_A_CALL // panel.size // TILE + 1) * TILE
        for start in range(0, len(self.y), step):
            block = self._kernel[start : start + step]
            squared_distances(panel, start, block)
            # The floor keeps denormal numbers, which are slow, out of the kernel.
            np.maximum(np.multiply(block, -gamma, out=block), -30, out=block)
            np.exp(block, out=block)

    def _solve(
        self, target: np.ndarray, limits: np.ndarray
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """The coefficients, the intercept and every row's estimate."""
        # A coefficient is its first multiplier less its second. Each side has a fixed sum.
        multipliers = np.empty((2, len(target)))
        multipliers[:] = np.clip(_NU / 2 * limits.sum() - (np.cumsum(limits) - limits), 0, limits)
        errors, levels = -target.astype(np.float32), np.zeros(2)
        steps = _CELLS_A_CALL // len(target)
        for _ in range(0, _MOST_STEPS_A_ROW * len(target), steps):
            if _optimise(self._kernel, limits, multipliers, errors, levels, steps):
                break
        intercept = (levels[1] - levels[0]) / 2
        return multipliers[0] - multipliers[1], intercept, errors + target + intercept


@kernel()
def _optimise(
    similarity: np.ndarray,
    limits: np.ndarray,
    multipliers: np.ndarray,
    errors: np.ndarray,
    levels: np.ndarray,
    steps: int,
) -> bool:
    """Take some steps, on each side in turn, and say whether the optimum was reached.

    A side's gradient is `errors`, negated for the second side. A step moves weight from the
    multiplier of highest gradient to another. `levels` gets the gradient at which each side rests.
    """
    # Added to a gradient, these rule out the multipliers that cannot fall, or cannot rise.
    at_zero = np.empty(multipliers.shape, np.float32)
    at_limit = np.empty(multipliers.shape, np.float32)
    for side in range(2):
        for row in range(len(errors)):
            at_zero[side, row] = 0 if multipliers[side, row] > 0 else -np.inf
            at_limit[side, row] = 0 if multipliers[side, row] < limits[row] else -np.inf
    resting = 0
    for step in range(steps):
        side = step % 2
        sign, own = np.float32(1 - 2 * side), multipliers[side]
        giver = _steepest(errors, sign, at_zero[side])
        highest, from_giver = sign * errors[giver], similarity[giver]
        taker, gap = _best_partner(errors, sign, at_limit[side], highest, from_giver)
        levels[side] = highest - gap / 2
        resting = resting + 1 if gap < _TOLERANCE else 0
        if resting == 2:
            return True
        if resting:
            continue
        room = limits[taker] - own[taker]
        curvature = max(2 - 2 * from_giver[taker], _FLAT)
        moved = min((highest - sign * errors[taker]) / curvature, own[giver], room)
        own[giver] -= moved
        own[taker] = limits[taker] if moved == room else own[taker] + moved
        for row in (giver, taker):
            at_zero[side, row] = 0 if own[row] > 0 else -np.inf
            at_limit[side, row] = 0 if own[row] < limits[row] else -np.inf
        change, from_taker = np.float32(sign * moved), similarity[taker]
        for row in range(len(errors)):
            errors[row] += change * (from_taker[row] - from_giver[row])
    return False


@kernel()
def _ordered(number: float) -> np.int32:
    """An integer that sorts as the float32 does. The maximum of integers is vectorised."""
    bits = np.float32(number).view(np.int32)
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@kernel(_nrt=False)
def _steepest(errors: np.ndarray, sign: np.float32, barred: np.ndarray) -> int:
    best = -(2**63)
    for row in range(len(errors)):
        best = max(best, int(_ordered(sign * errors[row] + barred[row])) << 32 | row)
    return best & 0xFFFFFFFF


@kernel(_nrt=False)
def _best_partner(
    errors: np.ndarray,
    sign: np.float32,
    barred: np.ndarray,
    highest: float,
    similarity: np.ndarray,
) -> tuple[int, float]:
    """The row that promises the greatest gain, and the widest gap below the highest gradient."""
    best, widest = np.int32(0), np.int32(0)
    for row in range(len(errors)):
        gap = highest - sign * errors[row] + barred[row]
        gain = gap * abs(gap) / (np.float32(1) - similarity[row] + _FLAT)
        # Gains need little precision, so the row takes their last 13 bits.
        best = max(best, np.int32(np.float32(gain).view(np.int32) & -8192 | row))
        widest = max(widest, np.float32(gap).view(np.int32))
    return int(best & 8191), float(np.int32(widest).view(np.float32))
