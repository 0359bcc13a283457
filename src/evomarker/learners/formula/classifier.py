"""The flagship learner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from evomarker.expression.model import Link
from evomarker.expression.nodes import Constant, apply
from evomarker.expression.rounding import significant
from evomarker.expression.scorer import Expressions
from evomarker.learners.base import Learned, Learner
from evomarker.learners.formula.lessons import prepare
from evomarker.learners.formula.search import Fit, Search
from evomarker.learners.training import Training


class FormulaClassifier(Learner):
    """A logistic risk over a few readable terms of at most `max_markers` markers."""

    max_markers: PositiveInt = 5
    forced: Sequence[str] = ()
    costs: Mapping[str, NonNegativeFloat] | None = None

    multiclass = True

    def expected_seconds(self, n_rows: int, n_features: int) -> float:
        return 0.5 + 1e-6 * n_rows * n_features

    def learn(self, training: Training, rng: np.random.Generator) -> Learned:
        lessons = prepare(training, training.find_markers(self.forced), rng)
        names = lessons.training.markers.names
        costs = np.array([float((self.costs or {}).get(name, 1)) for name in names])
        search = Search(lessons, lessons.training.find_markers(self.forced), costs, rng)
        fit, front = search.empty, []
        for size in range(max(len(self.forced), 1), min(self.max_markers, len(names)) + 1):
            fit = search.improve(fit, size)
            chosen = {"cost": float(costs[fit.markers].sum())} if self.costs else {}
            front.append(replace(_written(search, fit), chosen=chosen))
        return replace(front[-1], front=tuple(front), n_evaluations=max(search.n_evaluations, 1))


def _written(search: Search, fit: Fit) -> Learned:
    means, spreads = np.array([search.moments[term] for term in fit.terms]).reshape(-1, 2).T
    scores = []
    for slopes in fit.slopes:
        rounded = [significant(slope, 2) for slope in slopes[1:] / spreads]
        parts = [
            apply("mul", slope, term.node) for slope, term in zip(rounded, fit.terms, strict=True)
        ]
        intercept = Constant(round(float(slopes[0] - means @ rounded), 2))
        scores.append(apply("add", intercept, *parts) if parts else intercept)
    scales = [search.scales[marker] for marker in fit.markers if marker in search.scales]
    link = Link(1.0, (0.0,) * len(scores))
    return Learned(
        Expressions(tuple(scores)),
        link=link,
        clips={one.feature.marker: one.bounds for one in scales},
    )
