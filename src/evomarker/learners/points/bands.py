"""Bands and whole points whose total follows a smooth score, by weighted least squares."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from evomarker.learners.points.cutoffs import Cutoffs

_MOST_BANDS = 4
# The strongest marker gets at most one of these numbers of points.
_TOPS = (3, 4, 5, 6, 7, 8, 9)
# As shares of the score's variance: what a band, a figure of a cut-off and a point must explain.
_BAND_PRICE, _DIGIT_PRICE, _POINT_PRICE = 0.002, 0.002, 0.002
_LEAST_SHARE = 0.04
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Bands:
    """One marker's part of a score.

    Attributes:
        steps: Positions among its `Cutoffs`, each with the points that passing it adds.
        column: Each row's points: centred, and 0 where it was not measured.
        price: What it must explain to be worth its length.
    """

    steps: tuple[tuple[int, float], ...]
    column: np.ndarray
    price: float


def fit_bands(
    markers: Sequence[Cutoffs],
    parts: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    forced: Collection[str],
) -> list[Bands]:
    """Bands for each marker, or no steps for one that is not worth a point.

    Args:
        parts: A row for each marker: its part of `target`, from which the search starts.
    """
    weights = weights / weights.sum()
    spread = np.sqrt(weights @ (parts.sum(axis=0) - weights @ parts.sum(axis=0)) ** 2)
    target = (target - weights @ target) / spread
    choices = [_Choices(one, weights, one.marker in forced) for one in markers]

    def improved(start: np.ndarray, unit: float) -> tuple[float, list[Bands]]:
        """Each marker in turn follows what the others leave of the target."""
        columns, bands = start.copy(), {}
        for at, own in list(enumerate(choices)) * _ROUNDS:
            bands[at] = own.best(target - columns.sum(axis=0) + columns[at], unit)
            columns[at] = bands[at].column * (unit or 1)
        left = target - columns.sum(axis=0)
        price = sum(one.price for one in bands.values())
        return weights @ (left - weights @ left) ** 2 + price, list(bands.values())

    smooth = np.array([one.column for one in improved(parts / spread, 0.0)[1]])
    widest = np.ptp(smooth, axis=1).max() or 1.0
    tried = {top: improved(smooth, widest / top) for top in _TOPS}
    return tried[min(tried, key=lambda top: tried[top][0] + _POINT_PRICE * top)][1]


class _Choices:
    """Every way to band one marker. Only measured rows count, so no band reads a gap."""

    def __init__(self, cutoffs: Cutoffs, weights: np.ndarray, forced: bool) -> None:
        self._measured, self._n_places = cutoffs.passed >= 0, len(cutoffs.tests) + 1
        self._passed, self._weights = cutoffs.passed[self._measured], weights[self._measured]
        edges = _edges(self._n_places)
        sizes, n_bands = self._by_band(self._weights, edges), (np.diff(edges) > 0).sum(axis=1)
        n_large = (sizes >= _LEAST_SHARE * self._weights.sum()).sum(axis=1)
        allowed = ((n_large == n_bands) | (n_bands == 2)) & (n_bands > forced)
        self._edges, self._sizes = edges[allowed], sizes[allowed]
        self._is_cut = self._edges[:, 1:-1] < self._n_places
        prices = np.r_[0, _BAND_PRICE + _DIGIT_PRICE * cutoffs.digits, 0]
        self._prices = prices[self._edges[:, 1:-1]].sum(axis=1)

    def best(self, target: np.ndarray, unit: float) -> Bands:
        """With whole points that are each worth `unit`, or without a unit any that rise."""
        sizes, own = self._sizes, target[self._measured]
        centred = own - self._weights @ own / self._weights.sum()
        sums = self._by_band(self._weights * centred, self._edges)
        means = sums / np.maximum(sizes, 1e-300)
        if unit:
            heights = np.round((means - means[:, :1]) / unit).clip(0, _TOPS[-1])
            rises = np.maximum(np.diff(heights), 1) * self._is_cut
        else:
            rises = np.maximum(np.diff(means), 1e-9) * self._is_cut
        levels = np.c_[np.zeros(len(rises)), rises.cumsum(axis=1)] * (unit or 1)
        levels -= (sizes * levels).sum(axis=1, keepdims=True) / self._weights.sum()
        losses = (levels * (sizes * levels - 2 * sums)).sum(axis=1) + self._prices
        at = np.where(rises.sum(axis=1) > _TOPS[-1] if unit else False, np.inf, losses).argmin()
        cuts, column = self._edges[at, 1:-1][self._is_cut[at]], np.zeros(len(target))
        column[self._measured] = levels[at, cuts.searchsorted(self._passed, side="right")]
        steps = tuple(zip((cuts - 1).tolist(), rises[at].tolist(), strict=False))
        return Bands(steps, column / (unit or 1), self._prices[at])

    def _by_band(self, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
        totals = np.bincount(self._passed + 1, values, self._n_places + 1).cumsum()
        return np.diff(totals[edges])


@cache
def _edges(n_places: int) -> np.ndarray:
    """A row for each way to part the places into bands. Unused bands are empty, and last."""
    return np.array(
        [
            (0, *cuts, *[n_places] * (_MOST_BANDS - n_cuts))
            for n_cuts in range(_MOST_BANDS)
            for cuts in combinations(range(1, n_places), n_cuts)
        ]
    )
