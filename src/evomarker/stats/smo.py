"""The dual problem of a support vector machine, solved a working set of rows at a time.

Within a set this is sequential minimal optimisation, with the pairs of Fan, Chen and Lin (2005)
and LIBSVM's stopping rule. LIBSVM reaches the same optimum, but Ctrl-C cannot stop it.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from evomarker.compiled import BARE, INLINED, aligned, kernel

# A search for the best row of a set keeps its number in the last ten bits of its merit.
_ROW_BITS = 1023
# A set's kernel should fit the processor's cache. Up to `_LONE_SET` rows are solved as one set.
_SMALL_SET, _LONE_SET, _LARGE_SET = 384, 640, _ROW_BITS + 1
_STEPS_A_SET = 20_000


class Gram(Protocol):
    """The kernel between training rows, which need never be held whole."""

    def among(self, rows: np.ndarray) -> np.ndarray:
        """The kernel of these rows. Spare columns may fill its last vectors."""
        ...

    def times(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """What these coefficients of these rows add to the score of every training row."""
        ...


class Dual(NamedTuple):
    """A row's coefficient is the sum of its parts: one in classification, and two in regression.

    Attributes:
        parts, low, high: Of shape (sides, rows). Each side keeps its sum. A row whose bounds are
            zero plays no part, yet its error is kept up.
        errors: Each row's score without the intercept, less its target: the gradient.
    """

    parts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    errors: np.ndarray


def solve(dual: Dual, gram: Gram, tolerance: float) -> float:
    """Move `parts` and `errors` from where they stand to the optimum, and return the intercept."""
    some = np.flatnonzero((dual.low < dual.high).any(axis=0))
    lone = len(some) <= _LONE_SET
    size = _SMALL_SET if len(some) < 10 * _SMALL_SET else _LARGE_SET
    shape = len(dual.parts), 2, 1 if lone else size // 6 // len(dual.parts)
    worst, merits = np.zeros(shape, int), np.empty(shape)
    while True:
        gap, level = _survey(dual, worst, merits)
        if gap < tolerance:
            return -level
        if not lone:
            # A third are the worst violators, and the rest are those that moved most recently.
            some = pd.unique(np.concatenate([worst.ravel(), some]))[:size]
        aim = max(0.9 * tolerance, 0.0 if lone else gap / 10)
        changes, moved = _solve_set(dual, some, gram.among(some), level, aim)
        if not moved.any():
            return -level  # The steps are below the precision of the coefficients.
        dual.errors[:] += gram.times(some[moved], changes[moved])
        some = some[np.argsort(~moved, kind="stable")]


def _solve_set(
    dual: Dual, rows: np.ndarray, similarity: np.ndarray, level: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Optimise some rows in the kernel's precision. Give their changes, and which have moved."""
    room = aligned(2 + 2 * len(dual.parts), similarity.shape[1], dtype=similarity.dtype)
    errors, diagonal, barred = room[0], room[1], room[2:]
    errors[: len(rows)], diagonal[: len(rows)] = dual.errors[rows] - level, similarity.diagonal()
    before = dual.parts.take(rows, axis=1)
    own = Dual(before.copy(), dual.low.take(rows, axis=1), dual.high.take(rows, axis=1), errors)
    flat = np.finfo(errors.dtype).eps * max(diagonal.max(), 1)
    _optimise(own, similarity, diagonal, barred.reshape(2, len(before), -1), flat, tolerance)
    dual.parts[:, rows], changes = own.parts, own.parts - before
    return changes.sum(axis=0), changes.any(axis=0)


@kernel(**BARE)
def _survey(dual: Dual, worst: np.ndarray, merits: np.ndarray) -> tuple[float, float]:
    """The widest gap between errors that a step could close, and the level of errors at rest.

    For each side, `worst` lists the highest errors that may fall and the lowest that may rise.
    """
    gap, level = -np.inf, 0.0
    for side in range(len(worst)):
        for way in range(2):
            rows, best = worst[side, way], merits[side, way]
            bound, sign = (dual.high[side], -1.0) if way else (dual.low[side], 1.0)
            best[:] = -np.inf
            for row in range(len(bound)):
                free = sign * (dual.parts[side, row] - bound[row]) > 0
                merit = sign * dual.errors[row] if free else -np.inf
                if merit > best[len(best) - 1]:
                    place = len(best) - 1
                    while place and merit > best[place - 1]:
                        rows[place], best[place] = rows[place - 1], best[place - 1]
                        place -= 1
                    rows[place], best[place] = row, merit
        top, bottom = merits[side, 0, 0], -merits[side, 1, 0]
        gap, level = max(gap, top - bottom), level + (top + bottom) / (2 * len(worst))
    return gap, level


@kernel(**BARE)
def _optimise(
    dual: Dual,
    similarity: np.ndarray,
    diagonal: np.ndarray,
    barred: np.ndarray,
    flat: float,
    tolerance: float,
) -> None:
    """On each side in turn, move weight from the row of highest error to another.

    Args:
        barred: Added to an error, it rules out the parts that cannot fall, or cannot rise.
        flat: Added to every curvature, which twin rows lack.
    """
    parts, low, high, errors = dual
    barred[:] = -np.inf
    for side in range(len(parts)):
        for row in range(parts.shape[1]):
            _bar(dual, side, row, barred)
    side = resting = giver = taker = 0
    change = 0.0
    for _ in range(_STEPS_A_SET):
        side = side + 1 if side + 1 < len(parts) else 0
        giver = _shift(errors, change, similarity[taker], similarity[giver], barred[0, side])
        from_giver, own, change = similarity[giver], parts[side], 0.0
        taker, gap = _best_partner(errors, barred[1, side], giver, from_giver, diagonal, flat)
        if gap + barred[0, side, giver] < tolerance:
            resting, giver, taker = resting + 1, 0, 0
            if resting == len(parts):
                return
            continue
        stock, room = own[giver] - low[side, giver], high[side, taker] - own[taker]
        curvature = abs(diagonal[giver] + diagonal[taker] - 2 * from_giver[taker]) + flat
        change, resting = min((errors[giver] - errors[taker]) / curvature, stock, room), 0
        own[giver] = low[side, giver] if change == stock else own[giver] - change
        own[taker] = high[side, taker] if change == room else own[taker] + change
        _bar(dual, side, giver, barred)
        _bar(dual, side, taker, barred)


@kernel(**INLINED)
def _bar(dual: Dual, side: int, row: int, barred: np.ndarray) -> None:
    barred[0, side, row] = 0 if dual.parts[side, row] > dual.low[side, row] else -np.inf
    barred[1, side, row] = 0 if dual.parts[side, row] < dual.high[side, row] else -np.inf


@kernel(**INLINED, fastmath={"contract"})
def _shift(
    errors: np.ndarray, change: float, gained: np.ndarray, lost: np.ndarray, barred: np.ndarray
) -> int:
    """Bring the errors up to date with the last step, and find the highest that may fall."""
    best, factor = np.int32(-(2**31)), errors.dtype.type(change)
    for row in range(len(errors)):
        errors[row] += factor * (gained[row] - lost[row])
        # These integers sort as the floats do, and the maximum of integers is vectorised.
        bits = np.float32(errors[row] + barred[row]).view(np.int32)
        best = max(best, np.int32((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~_ROW_BITS | row))
    return int(best & _ROW_BITS)


@kernel(**INLINED)
def _best_partner(
    errors: np.ndarray,
    barred: np.ndarray,
    giver: int,
    similarity: np.ndarray,
    diagonal: np.ndarray,
    flat: float,
) -> tuple[int, Any]:
    """The row that promises the greatest gain, and the widest gap below the giver's error."""
    best, widest, highest, own = np.int32(0), np.int32(0), errors[giver], diagonal[giver]
    for row in range(len(errors)):
        gap = np.float32(highest - errors[row] + barred[row])
        curvature = abs(own - similarity[row] + diagonal[row] - similarity[row]) + flat
        gain = np.float32(gap * abs(gap) * (flat / curvature))
        best = max(best, np.int32(gain.view(np.int32) & ~_ROW_BITS | row))
        widest = max(widest, np.float32(gap).view(np.int32))
    return int(best & _ROW_BITS), np.int32(widest).view(np.float32)
