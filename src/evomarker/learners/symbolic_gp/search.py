"""One run of offspring selection, watched from the validation rows."""

from collections import defaultdict, deque
from dataclasses import dataclass

import numpy as np

from evomarker.evolution.offspring_selection import Rules, evolve
from evomarker.evolution.trees import sizes
from evomarker.learners.symbolic_gp.breeder import TreeBreeder
from evomarker.learners.symbolic_gp.loss import Target, fit_lines, losses_through

# Earlier champions stand by in case a later one works only through float32's rounding.
_CHAMPIONS_KEPT = 8


@dataclass(frozen=True, eq=False)
class Search:
    """`champions` are the last trees to set a validation record, best first, by generation."""

    champions: dict[int, np.ndarray]
    n_evaluations: int
    curves: dict[str, list[float]]


def search(
    breeder: TreeBreeder,
    trees: np.ndarray,
    fitting: Target,
    validation: Target,
    rules: Rules,
    rng: np.random.Generator,
) -> Search:
    champions: deque[tuple[int, np.ndarray]] = deque(maxlen=_CHAMPIONS_KEPT)
    curves: dict[str, list[float]] = defaultdict(list)
    record = np.inf
    for generation in evolve(breeder, trees, fit_lines(trees, fitting)[0], rules, rng):
        trees = generation.individuals
        losses, lines = fit_lines(trees, fitting)
        held_out = np.where(losses < np.inf, losses_through(trees, lines, validation), np.inf)
        best = np.lexsort((sizes(trees), held_out))[0]
        if held_out[best] < record:
            record = held_out[best]
            champions.appendleft((generation.number, trees[best].copy()))
        # Until some tree is defined on every row, the model would be a constant.
        measures = {
            "best_fitness": losses.min() if losses.min() < np.inf else fitting.variance,
            "best_validation": record if champions else validation.variance,
            "selection_pressure": generation.pressure,
            "mean_size": sizes(trees).mean(),
            "evaluations": generation.n_evaluations,
        }
        for name, value in measures.items():
            curves[name].append(float(value))
    curves["best_fitness"] = np.minimum.accumulate(curves["best_fitness"]).tolist()
    return Search(dict(champions), generation.n_evaluations, dict(curves))
