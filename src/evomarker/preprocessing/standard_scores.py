"""One laboratory's scale: each marker's mean and standard deviation there."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evomarker.preprocessing.clipping import column_blocks

# Intensities and counts have values beyond any logarithm's, and vary by a large share of the mean.
_HIGHEST_LOGARITHM, _LEAST_VARIATION, _LEAST_SKEW = 30.0, 0.3, 0.5
# The share of a marker's mean that is added before its logarithm, so that zero has one.
_SHIFT = 0.05


@dataclass(frozen=True, eq=False)
class Scales:
    """An entry a marker. One that does not vary has a spread of 0.

    Attributes:
        shifts: Given where the laboratory reports no logarithms, so that they are taken here.
    """

    centres: np.ndarray
    spreads: np.ndarray
    shifts: np.ndarray | None = None

    @classmethod
    def of(cls, values: np.ndarray, *, may_log: bool = True) -> Self:
        plain = cls(*moments(values))
        if not (may_log and plain._need_logarithms(values)):
            return plain
        shifts = np.where(plain.centres > 0, _SHIFT * plain.centres, 1)
        return cls(*moments(np.log(values + shifts)), shifts)

    def apply(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """A block at a time, so that `out` may be narrower, or be `values` itself."""
        out, done = np.empty_like(values) if out is None else out, 0
        spreads = np.where(self.spreads > 0, self.spreads, np.inf)
        for block in column_blocks(values):
            own = slice(done, done := done + block.shape[1])
            logs = block if self.shifts is None else np.log(block.clip(min=0) + self.shifts[own])
            out[:, own] = (logs - self.centres[own]) / spreads[own]
        return out

    def _need_logarithms(self, values: np.ndarray) -> bool:
        some = np.flatnonzero(self.spreads > 0)
        some = some[:: len(some) // 500 + 1]
        if not len(some) or np.nanmax(values[:, some]) < _HIGHEST_LOGARITHM or (values < 0).any():
            return False
        centres, spreads = self.centres[some], self.spreads[some]
        skews = np.nanmean(((values[:, some] - centres) / spreads) ** 3, axis=0)
        return bool(
            np.median(spreads / centres) > _LEAST_VARIATION and np.median(skews) > _LEAST_SKEW
        )


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each column's measured values, or 0 without any."""
    found = [_moments(block) for block in column_blocks(values)]
    means, spreads = np.concatenate(found, axis=1) if found else np.zeros((2, 0))
    return means, spreads


@np.errstate(invalid="ignore")  # R writes NA as a signalling NaN, of which NumPy would warn.
def _moments(values: np.ndarray) -> np.ndarray:
    counts, means = np.full(values.shape[1], len(values)), values.sum(axis=0) / len(values)
    if np.isnan(means).any():
        counts -= (gaps := np.isnan(values)).sum(axis=0)
        means = np.where(gaps, 0, values).sum(axis=0) / np.maximum(counts, 1)
        centred = np.where(gaps, 0, values - means)
    else:
        centred = values - means
    spreads = np.sqrt(np.einsum("rc,rc->c", centred, centred) / np.maximum(counts - 1, 1))
    # Rounding must not make a constant column vary.
    return np.array([means, np.where(spreads > 1e-12 * abs(means), spreads, 0)])
