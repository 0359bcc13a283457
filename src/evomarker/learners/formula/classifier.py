"""The learner: its parameters, and the steps of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from evomarker.errors import ConfigError
from evomarker.expression.rounding import significant
from evomarker.learners.about import About
from evomarker.learners.base import Learned, Learner
from evomarker.learners.formula.fronts import budget_ladder, cost_front, size_front
from evomarker.learners.formula.lessons import MOST_ROWS, prepare_lessons
from evomarker.learners.formula.search import Search
from evomarker.learners.formula.writing import write_formula
from evomarker.learners.training import Training

Cost = Annotated[float, Field(ge=0, le=1e12)]


class FormulaClassifier(Learner):
    """A logistic risk over a few readable terms, in the markers' own units.

    The score is the log odds. No marker is in more than two terms. With more than two classes,
    each has a score over the same terms. `front_` holds the best formula of each size.

    Args:
        max_markers: The most columns that the formula reads. It reads fewer where more would add
            next to nothing.
        forced: Markers that are always in, unless constant. They count toward `max_markers`.
        costs: What it costs to measure each marker; 1 for any that is not named. `front_` then
            holds the best formula within each of a ladder of budgets.
        missing_terms: Whether a term may say that a marker was not measured. Where tests are
            ordered on suspicion, that can give the outcome away.
    """

    max_markers: Annotated[int, Field(ge=1, le=30)] = 5
    forced: Sequence[str] = ()
    costs: Mapping[str, Cost] | None = None
    missing_terms: bool = False

    about = About(
        "formula",
        "A risk that adds up a few terms in a few markers.",
        role="readable",
        selects_markers=True,
    )
    multiclass = True

    def check_parameters(self) -> None:
        super().check_parameters()
        if len(set(self.forced)) > self.max_markers:
            raise ConfigError(
                f"forced names {len(set(self.forced))} markers, and they count toward "
                f"max_markers, which is {self.max_markers}. Raise it, or force fewer."
            )

    def expected_seconds(self, n_rows: int, n_features: int) -> float:
        rows = min(n_rows, MOST_ROWS)
        return self.max_markers * (0.06 + 2e-5 * rows) + 1e-7 * (rows + n_rows) * n_features

    def learn(self, training: Training, rng: np.random.Generator) -> Learned:
        forced, costs = np.unique(training.find_markers(self.forced)), self._costs(training)
        lessons = prepare_lessons(training, forced, self.missing_terms, rng)
        seen = training.find_markers(lessons.training.markers.names)
        search = Search(lessons, np.searchsorted(seen, forced), costs[seen], rng)
        fits = size_front(search, self.max_markers)
        if self.costs:
            budgets = budget_ladder(costs, forced, self.max_markers)
            fits = cost_front(search, fits, self.max_markers, budgets)
        front = [write_formula(search, fit, training) for fit in fits]
        for place, fit in enumerate(fits if self.costs else ()):
            cost = significant(search.costs[fit.markers].sum(), 12)
            front[place] = replace(front[place], chosen={"cost": cost})
        fitness = np.minimum.accumulate(search.losses) / lessons.weights.sum()
        return replace(
            front[fits.index(max(fits, key=search.merit))],
            front=tuple(front),
            n_evaluations=search.n_evaluations,
            curves={"best_fitness": fitness.tolist()},
        )

    def _costs(self, training: Training) -> np.ndarray:
        costs, named = np.ones(len(training.markers.names)), self.costs or {}
        costs[training.find_markers(list(named))] = list(named.values())
        return costs
