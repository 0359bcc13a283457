"""Growing unpruned trees by information gain, as Weka's RandomTree does."""

from math import log

import numpy as np

from evomarker.compiled import BARE, PRIVATE, kernel
from evomarker.evolution.draws import below, stream
from evomarker.model.black_boxes.tree_ensemble import Trees
from evomarker.preprocessing.binning import MAX_BINS, Bins

# In nats for each unit of weight. A smaller gain is rounding error.
_LEAST_GAIN = 1e-9
# With fewer occupied bins than this, sorting them is quicker than scanning all.
_FEW_BINS = 20


def grow_trees(
    bins: Bins, y: np.ndarray, bags: np.ndarray, per_split: int, rng: np.random.Generator
) -> Trees:
    """A tree for each row of `bags`, which holds each training row's weight in that tree.

    Tests are positions in `bins.cuts`. Leaves hold the share of each class.
    """
    n_classes, room = int(y.max()) + 1, np.count_nonzero(bags)
    sizes, roots = np.empty((2, len(bags)), dtype=np.int32)
    tests, children = np.empty(room, np.int32), np.empty((room, 2), np.int32)
    leaves = np.empty((n_classes + room, n_classes))
    leaves[:n_classes] = np.eye(n_classes)
    n_leaves = _grow(
        (bins.codes, bins.starts, np.flatnonzero(np.diff(bins.starts)), y.astype(np.int32)),
        bags,
        per_split,
        stream(rng),
        (sizes, roots, tests, children, leaves),
        np.empty((2, len(y) + 1), np.uint32),
        np.empty((len(y) + 1, 4), np.int64),
        (np.zeros((MAX_BINS, n_classes)), np.zeros((2, MAX_BINS + 1), np.uint8)),
        np.empty((2, n_classes)),
    )
    end = sizes.sum()
    return Trees(sizes, roots, tests[:end].copy(), children[:end].copy(), leaves[:n_leaves].copy())


@kernel(**BARE)
def _grow(
    data: tuple,
    bags: np.ndarray,
    per_split: int,
    state: np.ndarray,
    grown: tuple,
    order: np.ndarray,
    pending: np.ndarray,
    histogram: tuple,
    sums: np.ndarray,
) -> int:
    codes, starts, varying, y = data
    sizes, roots, tests, children, leaves = grown
    rows, spare, totals = order[0], order[1], sums[0]
    first, n_leaves = 0, len(totals)
    for tree in range(len(bags)):
        weights, n_rows, n_splits = bags[tree], 0, 0
        for row in range(len(weights)):
            rows[n_rows] = row
            n_rows += weights[row] > 0
        pending[0, 0], pending[0, 1], pending[0, 2], n_pending = 0, n_rows, -1, 1
        while n_pending:
            n_pending -= 1
            begin, end, parent = (
                pending[n_pending, 0],
                pending[n_pending, 1],
                pending[n_pending, 2],
            )
            side, here = pending[n_pending, 3], rows[begin:end]
            total, n_present = _class_totals(here, y, weights, totals)
            best, column, cut, tried = _LEAST_GAIN * total, -1, 0, 0
            # Columns are drawn beyond `per_split` until one gains something.
            while n_present > 1 and tried < len(varying) and (tried < per_split or column < 0):
                drawn = tried + below(state, len(varying) - tried)
                one, varying[drawn] = varying[drawn], varying[tried]
                varying[tried] = one
                tried += 1
                gain, at = _best_cut(here, codes[one], y, weights, total, histogram, sums)
                if gain > best:
                    best, column, cut = gain, one, at
            if column >= 0:
                node, tests[first + n_splits] = n_splits, starts[column] + cut
                middle = begin + partition(here, codes[column], cut, spare)
                for branch in range(2):
                    pending[n_pending, 0] = middle if branch else begin
                    pending[n_pending, 1] = end if branch else middle
                    pending[n_pending, 2], pending[n_pending, 3] = node, branch
                    n_pending += 1
                n_splits += 1
            elif n_present == 1:
                node = -1 - int(y[here[0]])
            else:
                for label in range(len(totals)):
                    leaves[n_leaves, label] = totals[label] / total
                node, n_leaves = -1 - n_leaves, n_leaves + 1
            if parent < 0:
                roots[tree] = node
            else:
                children[first + parent, side] = node
        sizes[tree] = n_splits
        first += n_splits
    return n_leaves


@kernel(**PRIVATE)
def _class_totals(
    rows: np.ndarray, y: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> tuple[float, int]:
    """Fill `totals`, and return their sum and how many are above zero."""
    for label in range(len(totals)):
        totals[label] = 0.0
    for row in rows:
        totals[y[row]] += weights[row]
    total, n_present = 0.0, 0
    for weight in totals:
        total += weight
        n_present += weight > 0
    return total, n_present


@kernel(**PRIVATE)
def _best_cut(
    rows: np.ndarray,
    codes: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    total: float,
    histogram: tuple,
    sums: np.ndarray,
) -> tuple[float, int]:
    """The greatest gain on one column, and the cut midway between the bins that it parts."""
    counts, flags = histogram
    occupied, totals, low = flags[1], sums[0], sums[1]
    n_occupied = _fill_bins(rows, codes, y, weights, counts, flags[0], occupied)
    for label in range(len(totals)):
        low[label] = 0.0
    least, cut, left = np.inf, 0, 0.0
    for index in range(n_occupied):
        code = occupied[index]
        flags[0, code] = 0
        for label in range(len(totals)):
            low[label] += counts[code, label]
            left += counts[code, label]
            counts[code, label] = 0.0
        if index + 1 < n_occupied:
            entropy = _x_log_x(left) + _x_log_x(total - left)
            for label in range(len(totals)):
                entropy -= _x_log_x(low[label]) + _x_log_x(totals[label] - low[label])
            if entropy < least:
                least, cut = entropy, (code + occupied[index + 1] - 1) // 2
    if n_occupied < 2:
        return 0.0, 0
    before = _x_log_x(total)
    for weight in totals:
        before -= _x_log_x(weight)
    return before - least, cut


@kernel(**PRIVATE)
def _fill_bins(
    rows: np.ndarray,
    codes: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    seen: np.ndarray,
    occupied: np.ndarray,
) -> int:
    """Add the rows to `counts`, list the bins that they occupy in order, and count those."""
    n_occupied = 0
    for row in rows:
        code = codes[row]
        counts[code, y[row]] += weights[row]
        occupied[n_occupied] = code
        n_occupied += seen[code] == 0
        seen[code] = 1
    if n_occupied < _FEW_BINS:
        for index in range(1, n_occupied):
            code, place = occupied[index], index
            while place and occupied[place - 1] > code:
                occupied[place] = occupied[place - 1]
                place -= 1
            occupied[place] = code
    else:
        place = 0
        for index in range(MAX_BINS):
            occupied[place] = index
            place += seen[index] > 0
    return n_occupied


@kernel(**PRIVATE)
def partition(rows: np.ndarray, codes: np.ndarray, cut: int, spare: np.ndarray) -> int:
    """Move the rows at or below the cut to the front, and count them."""
    n_low = n_high = 0
    for row in rows:
        rows[n_low] = spare[n_high] = row
        n_low += codes[row] <= cut
        n_high += codes[row] > cut
    for index in range(n_high):
        rows[n_low + index] = spare[index]
    return n_low


@kernel(**PRIVATE)
def _x_log_x(x: float) -> float:
    return x * log(x) if x > 0 else 0.0
