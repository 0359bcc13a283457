"""What M3GP and GSGP share: arithmetic trees, a bounded sample to search, and honest risks."""

from dataclasses import field, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from evomarker.errors import ConfigError
from evomarker.learners.base import Learned, Learner
from evomarker.learners.cross_fitting import learn_and_calibrate
from evomarker.learners.training import Training
from evomarker.model.model import Link

ARITHMETIC = ("add", "sub", "mul", "div")
MAX_OUTPUTS = 1_000_000_000

# An output that varies by less than this many rounding errors counts as constant.
_ROUNDING_ERRORS = 1000


class GenerationalGP(Learner):
    """A subclass gives `search`, whose scores are log odds on the rows that it was given.

    Args:
        max_rows: The most rows that a search reads. Beyond that, the large classes are sampled.
        calibration_folds: The search is run again in this many inner folds, and the risks are
            calibrated on the patients whom those runs did not see.
    """

    max_rows: Annotated[int, Field(ge=10)] = field(default=5000, kw_only=True)
    calibration_folds: Annotated[int, Field(ge=2)] = field(default=3, kw_only=True)

    multiclass = True

    def search(self, rows: Training, rng: np.random.Generator) -> Learned:
        """Learn from rows that are sorted by class."""
        raise NotImplementedError

    def learn(self, training: Training, rng: np.random.Generator) -> Learned:
        as_they_are = Link(1.0, (0.0,) * (training.n_classes if training.n_classes > 2 else 1))

        def once(rows: Training, rng: np.random.Generator) -> Learned:
            return replace(self.search(sampled(rows, self.max_rows, rng), rng), link=as_they_are)

        return learn_and_calibrate(once, training, self.calibration_folds, rng)

    def expected_seconds(self, n_rows: int, n_features: int) -> float:
        in_a_fold = n_rows * (1 - 1 / self.calibration_folds)
        rows = min(n_rows, self.max_rows) + self.calibration_folds * min(in_a_fold, self.max_rows)
        return 1e-7 * (rows + 400) * n_features + self.search_seconds(rows)

    def search_seconds(self, n_rows: float) -> float:
        """The rough CPU time of a fit's searches, which read this many rows between them."""
        raise NotImplementedError


def check_outputs(count: int, parameters: str) -> None:
    """Refuse a search whose outputs on the rows might not fit in a few gigabytes."""
    if count > MAX_OUTPUTS:
        raise ConfigError(
            f"This search would keep {count:,} outputs in memory, and the limit is "
            f"{MAX_OUTPUTS:,}. Lower {parameters} or max_rows."
        )


def sampled(training: Training, max_rows: int, rng: np.random.Generator) -> Training:
    """Rows sorted by class. Small classes stay whole, and each class keeps its total weight."""
    members = [np.flatnonzero(training.y == label) for label in range(training.n_classes)]
    room = max_rows
    for done, label in enumerate(np.argsort(np.bincount(training.y), kind="stable")):
        if len(members[label]) > (share := max(room // (len(members) - done), 1)):
            members[label] = rng.choice(members[label], share, replace=False)
        room -= len(members[label])
    rows = training.take(np.concatenate(members))
    factors = np.bincount(training.y, training.weights) / np.bincount(rows.y, rows.weights)
    return replace(rows, weights=rows.weights * factors[rows.y])


def standardised(
    values: np.ndarray, typical: float = 0.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row of `values` in float32 with mean 0 and variance 1; their means; and their scales.

    A row that is constant, or undefined anywhere, becomes zeros and has the mean and scale 0.

    Args:
        typical: The size of the numbers behind the rows, which may have cancelled out.
    """
    with np.errstate(all="ignore"):
        means = values.mean(axis=1)
        centred = values - means[:, None]
        spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / values.shape[1])
        noise = _ROUNDING_ERRORS * np.finfo(values.dtype).eps * (abs(means) + typical)
        usable = np.isfinite(spreads) & (spreads > noise)
        scales = np.where(usable, 1 / spreads, 0)
        centred *= scales[:, None]
    centred[~usable] = 0
    return centred.astype(np.float32, copy=False), np.where(usable, means, 0), scales
