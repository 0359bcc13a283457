"""Scores candidates by inner cross-validation, and remembers the one to return."""

from math import inf

import numpy as np

from evomarker.evolution.fitness import Measure
from evomarker.learners.panel.regressor import Regressor
from evomarker.learners.panel.space import Candidate
from evomarker.stats.targets import as_scores

_MOST_REMEMBERED = 5000
# Losses that differ by less than this differ only in the order of a sum.
_DIGITS = 12
_SLACK = 1e-9


class Evaluator:
    """Gives a candidate `alpha * share of markers + (1 - alpha) * loss`, by two measures.

    The search follows `fitness`. The winner is the best of all candidates by `pick_by`, with ties
    going to the fitter and then to the smaller.

    Attributes:
        n_evaluations: The candidates scored, with those that had been seen before.
        n_fitted: The candidates that were cross-validated, in whole or in part.
    """

    def __init__(self, regressor: Regressor, fitness: Measure, pick_by: Measure, alpha: float):
        self._regressor, self._fitness, self._pick_by = regressor, fitness, pick_by
        self._alpha, self._marker_of = alpha, regressor.training.marker_of
        self._n_markers = len(regressor.training.markers.names)
        self._estimates = np.empty(regressor.targets.T.shape)
        # A candidate's fitness and True; or a lower bound and False, where scoring was cut short.
        self._seen: dict[Candidate, tuple[float, bool]] = {}
        self._winners_rank = (inf, inf, 0)
        self.winner = Candidate((), ())
        self.best_fitness, self.n_evaluations, self.n_fitted = inf, 0, 0

    @property
    def best_pick(self) -> float:
        return self._winners_rank[0]

    def fitness(self, candidate: Candidate, to_beat: float = inf) -> float:
        """The candidate's fitness, or a lower bound that is no better than `to_beat`."""
        self.n_evaluations += 1
        fitness, exact = self._seen.get(candidate, (-inf, False))
        if not exact and fitness < to_beat + _SLACK:
            if len(self._seen) >= _MOST_REMEMBERED:
                self._seen.clear()
            fitness, _ = self._seen[candidate] = self._cross_validate(candidate, to_beat)
        return fitness

    def _cross_validate(self, candidate: Candidate, to_beat: float) -> tuple[float, bool]:
        self.n_fitted += 1
        size, estimates = len(candidate.markers), self._estimates
        penalty, rest = self._alpha * size / self._n_markers, 1 - self._alpha
        fitness = pick = penalty
        bounded = self._fitness.additive and self._pick_by.additive and to_beat < inf
        columns = self._columns(candidate.markers)
        for rows, block in self._regressor.held_out_blocks(columns, *candidate.settings):
            estimates[rows] = block
            if bounded and rows.stop < len(estimates):
                fitness += rest * self._fitness.part(as_scores(estimates[rows]), rows)
                pick += rest * self._pick_by.part(as_scores(estimates[rows]), rows)
                # Losses only grow, so this child can neither beat its parents nor be the winner.
                if fitness >= to_beat + _SLACK and pick >= self.best_pick + _SLACK:
                    return fitness, False
        scores = as_scores(estimates)
        fitness = round(penalty + rest * self._fitness.loss(scores), _DIGITS)
        pick = round(penalty + rest * self._pick_by.loss(scores), _DIGITS)
        self.best_fitness = min(self.best_fitness, fitness)
        if (pick, fitness, size) < self._winners_rank:
            self.winner, self._winners_rank = candidate, (pick, fitness, size)
        return fitness, True

    def _columns(self, markers: tuple[int, ...]) -> np.ndarray:
        """A category's indicators come and go together."""
        if len(self._marker_of) == self._n_markers:
            return np.array(markers)
        chosen = np.zeros(self._n_markers, bool)
        chosen[list(markers)] = True
        return chosen[self._marker_of].nonzero()[0]
