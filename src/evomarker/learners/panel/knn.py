"""Distance-weighted nearest neighbours, one row at a time, so that memory is linear in rows."""

import numpy as np

from evomarker.compiled import kernel
from evomarker.expression.scorer import Scorer
from evomarker.learners.black_boxes.neighbours import Neighbours
from evomarker.learners.panel.distances import squared_distances
from evomarker.learners.panel.regressor import Blocks, Hyperparameter, Regressor

_PAIRS_A_BLOCK = 2**19
# Distances are dealt into this many lanes. It must be at least the largest k.
_LANES = 64


class NearestNeighbours(Regressor):
    """The vote that `Neighbours` describes, on features scaled from 0 to 1."""

    hyperparameters = (Hyperparameter("k", 1, 20, whole=True),)
    scaled_range = (0, 1)

    def held_out_blocks(self, columns: np.ndarray, *settings: float) -> Blocks:
        (k,), n_rows = settings, len(self.y)
        step = max(_PAIRS_A_BLOCK // n_rows, 16)
        for start in range(0, n_rows, step):
            votes = np.zeros((min(step, n_rows - start), self.training.n_classes))
            _vote(self.values, columns, self.edges, self.y, self.weights, int(k), start, votes)
            yield slice(start, start + len(votes)), votes[:, -len(self.targets) :]

    def fit(self, columns: np.ndarray, *settings: float) -> Scorer:
        (k,), (features, offset, scale) = settings, self.reading(columns)
        rows, targets = self.scaled(columns), self.targets.T.copy()
        return Neighbours(features, offset, scale, rows, targets, self.weights, int(k))


@kernel()
def _vote(
    values: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    k: int,
    start: int,
    votes: np.ndarray,
) -> None:
    """Each class's share of the vote for the rows from `start` on, by those of other folds."""
    padded = (len(y) // _LANES + 1) * _LANES
    distances, near = np.empty(padded, np.float32), np.empty(padded, np.float32)
    positions, least = np.empty(padded, np.int64), np.empty(_LANES, np.float32)
    distances[:] = np.inf
    fold = 0
    for row in range(start, start + len(votes)):
        while row >= edges[fold + 1]:
            fold += 1
        squared_distances(values, columns, row, distances)
        distances[edges[fold] : edges[fold + 1]] = np.inf
        places = min(k, len(y) - edges[fold + 1] + edges[fold])
        count = _shortlist(distances, places, least, near, positions)
        last = _kth_least(near, count, places)
        n_nearer = n_tied = n_same = 0
        for index in range(count):
            n_nearer += near[index] < last
            n_tied += near[index] == last
            n_same += near[index] == 0
        total, share = 0.0, (places - n_nearer) / n_tied
        for index in range(count):
            distance, voter = near[index], positions[index]
            vote = ((distance < last) + share * (distance == last)) / np.sqrt(distance)
            vote = weights[voter] * (1.0 * (distance == 0) if n_same else vote)
            votes[row - start, y[voter]] += vote
            total += vote
        for label in range(votes.shape[1]):
            votes[row - start, label] /= total


@kernel(_nrt=False)
def _shortlist(
    distances: np.ndarray, k: int, least: np.ndarray, near: np.ndarray, positions: np.ndarray
) -> int:
    """Gather a few distances that include the k least and their ties, and count them.

    The k-th least of the lanes' minima is an upper bound that takes no branching to find.
    """
    least[:] = np.inf
    for start in range(0, len(distances), _LANES):
        dealt = distances[start : start + _LANES]
        for lane in range(len(least)):
            least[lane] = dealt[lane] if dealt[lane] < least[lane] else least[lane]
    bound, count = _kth_least(least, len(least), k), 0
    for lane in range(_LANES):
        if least[lane] <= bound:
            for position in range(lane, len(distances), _LANES):
                near[count], positions[count] = distances[position], position
                count += (distances[position] <= bound) & (distances[position] < np.inf)
    return count


@kernel(_nrt=False)
def _kth_least(numbers: np.ndarray, count: int, k: int) -> float:
    """The k-th least of the first `count` numbers, by counting those below each."""
    kth, too_large = np.float32(-1), np.float32(np.inf)
    for index in range(count):
        number = numbers[index]
        if kth < number <= too_large:
            below = np.int32(0)
            for other in range(count):
                below = np.int32(below + (numbers[other] < number))
            if below < k:
                kth = number
            else:
                too_large = np.nextafter(number, np.float32(0))
    return float(kth)
