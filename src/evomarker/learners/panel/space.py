"""The candidates that a search may propose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evomarker.errors import ConfigError
from evomarker.learners.fitness import class_targets
from evomarker.learners.panel.regressor import Hyperparameter
from evomarker.learners.training import Training

MAX_PANEL = 1000


class Candidate(NamedTuple):
    """A panel, as sorted positions among the markers, and a value for each hyperparameter."""

    markers: tuple[int, ...]
    settings: tuple[float, ...]


@dataclass(frozen=True)
class Space:
    """Panels of all the `forced` markers and at most `room` of the `optional` ones.

    Where the cap binds, `optional` is sorted with the most promising marker first. A blind search
    of a few thousand small panels would never meet most of 20,000 genes.
    """

    forced: tuple[int, ...]
    optional: tuple[int, ...]
    room: int
    hyperparameters: tuple[Hyperparameter, ...]

    @classmethod
    def build(
        cls,
        training: Training,
        forced_names: Sequence[str],
        max_markers: int | None,
        hyperparameters: tuple[Hyperparameter, ...],
    ) -> Self:
        n_markers = len(training.markers.names)
        largest = min(max_markers or n_markers, n_markers)
        if largest > MAX_PANEL:
            raise ConfigError(
                f"A panel holds at most {MAX_PANEL:,} markers, and the data have {n_markers:,}. "
                "Set max_markers, to 10 for example."
            )
        forced = np.unique(training.find_markers(forced_names))
        ranked = _by_promise(training) if largest < n_markers else np.arange(n_markers)
        optional = ranked[~np.isin(ranked, forced)].tolist()
        return cls(tuple(forced.tolist()), tuple(optional), largest - len(forced), hyperparameters)

    @property
    def capped(self) -> bool:
        return self.room < len(self.optional)

    def promising(self, position: float) -> int:
        """The marker at a position from 0 to 1, on a logarithmic scale of rank."""
        rank = int((len(self.optional) + 1) ** position) - 1
        return self.optional[min(rank, len(self.optional) - 1)]

    def candidate(self, chosen: Sequence[int], positions: Sequence[float]) -> Candidate:
        """The panel with these optional markers, and hyperparameters at these positions."""
        settings = tuple(map(Hyperparameter.at, self.hyperparameters, positions))
        return Candidate(tuple(sorted((*self.forced, *chosen))), settings)

    def named(self, settings: Sequence[float]) -> dict[str, float]:
        return {one.name: value for one, value in zip(self.hyperparameters, settings, strict=True)}


def _by_promise(training: Training) -> np.ndarray:
    """Markers in order of the variance of the outcome that each explains alone."""
    weights, targets = training.weights / training.weights.sum(), class_targets(training.y)
    centred = training.X - weights @ training.X
    covariances = centred.T @ (weights[:, None] * (targets - weights @ targets))
    variances = weights @ np.square(centred, out=centred)
    explained = np.square(covariances).sum(axis=1) / np.where(variances > 0, variances, np.inf)
    return np.argsort(-np.bincount(training.marker_of, explained), kind="stable")
