"""Distance-weighted nearest neighbours, a few rows at a time, so that memory is linear in rows."""

import numpy as np

from evomarker.compiled import kernel
from evomarker.expression.scorer import Scorer
from evomarker.learners.black_boxes.neighbours import Neighbours
from evomarker.learners.panel.distances import LANES, TILE, padded_panel, squared_distances
from evomarker.learners.panel.regressor import Blocks, Hyperparameter, Regressor

_PAIRS_A_BLOCK = 2**19
_FARTHEST = np.finfo(np.float32).max


class NearestNeighbours(Regressor):
    """The vote that `Neighbours` describes, on features scaled from 0 to 1."""

    hyperparameters = (Hyperparameter("k", 1, 20, whole=True),)
    scaled_range = (0, 1)

    def held_out_blocks(self, columns: np.ndarray, *settings: float) -> Blocks:
        (k,), n_rows = settings, len(self.y)
        panel, step = (
            padded_panel(self.values, columns),
            (_PAIRS_A_BLOCK // n_rows // TILE + 1) * TILE,
        )
        for start in range(0, n_rows, step):
            votes = np.zeros((min(step, n_rows - start), self.training.n_classes))
            _vote(panel, self.edges, self.y, self.weights, int(k), start, votes)
            yield slice(start, start + len(votes)), votes[:, -len(self.targets) :]

    def fit(self, columns: np.ndarray, *settings: float) -> Scorer:
        (k,), (features, offset, scale) = settings, self.reading(columns)
        rows, targets = self.scaled(columns), self.targets.T.copy()
        return Neighbours(features, offset, scale, rows, targets, self.weights, int(k))


@kernel()
def _vote(
    panel: np.ndarray,
    edges: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    k: int,
    start: int,
    votes: np.ndarray,
) -> None:
    """Each class's share of the vote for the rows from `start` on, by those of other folds."""
    tile, near = np.empty((TILE, panel.shape[1]), np.float32), np.empty(len(y) + 1, np.float32)
    voters, lanes = np.empty(len(y) + 1, np.uint32), np.empty(LANES, np.uint32)
    least, fold = np.empty(LANES, np.float32), 0
    for index in range(len(votes)):
        if index % TILE == 0:
            squared_distances(panel, start + index, tile)
        while start + index >= edges[fold + 1]:
            fold += 1
        distances = tile[index % TILE]
        distances[edges[fold] : edges[fold + 1]] = np.inf
        distances[len(y) :] = np.inf
        places = min(k, len(y) - edges[fold + 1] + edges[fold])
        count = _shortlist(distances, places, least, lanes, near, voters)
        _distances_to_votes(near[:count], places)
        total = 0.0
        for place in range(count):
            vote = near[place] * weights[voters[place]]
            votes[index, y[voters[place]]] += vote
            total += vote
        for label in range(votes.shape[1]):
            votes[index, label] /= total


@kernel(_nrt=False)
def _shortlist(
    distances: np.ndarray,
    k: int,
    least: np.ndarray,
    lanes: np.ndarray,
    near: np.ndarray,
    voters: np.ndarray,
) -> int:
    """Gather a few distances that include the k least and their ties, and count them.

    Distances are dealt into lanes, and the k-th least of the lanes' minima bounds them from above.
    Each entry is written and then kept or not, because a branch would be mispredicted.
    """
    least[:] = np.inf
    # Distances sort as their bits do, and the minimum of integers is vectorised.
    bits, least_bits = distances.view(np.int32), least.view(np.int32)
    for start in range(0, len(bits), LANES):
        for lane in range(len(least)):
            least_bits[lane] = min(least_bits[lane], bits[np.uint64(start + lane)])
    bound, n_lanes, count = min(_kth_least(least, k), _FARTHEST), np.uint64(0), np.uint64(0)
    for lane in range(LANES):
        lanes[n_lanes] = lane
        n_lanes += np.uint64(least[lane] <= bound)
    for start in range(0, len(distances), LANES):
        for index in range(n_lanes):
            voters[count] = voter = np.uint32(start + lanes[index])
            count += np.uint64(distances[voter] <= bound)
    for index in range(count):
        near[index] = distances[voters[index]]
    return np.int64(count)  # type: ignore[return-value]


@kernel(_nrt=False)
def _distances_to_votes(near: np.ndarray, k: int) -> None:
    last, n_nearer, n_tied, n_same = _kth_least(near, k), 0, 0, 0
    for index in range(len(near)):
        n_nearer += near[index] < last
        n_tied += near[index] == last
        n_same += near[index] == 0
    share = np.float32((k - n_nearer) / n_tied)
    for index in range(len(near)):
        distance = near[index]
        vote = (np.float32(distance < last) + share * (distance == last)) / np.sqrt(distance)
        near[index] = np.float32(distance == 0) if n_same else vote


@kernel(_nrt=False)
def _kth_least(numbers: np.ndarray, k: int) -> np.float32:
    """Found by counting the numbers below each one that the earlier counts leave in doubt."""
    kth, too_large = np.float32(-1), np.float32(np.nan)
    for index in range(len(numbers)):
        number = numbers[index]
        if (number > kth) & (not number >= too_large):
            below = np.int32(0)
            for other in range(len(numbers)):
                below = np.int32(below + (numbers[other] < number))
            kth, too_large = (number, too_large) if below < k else (kth, number)
    return kth
