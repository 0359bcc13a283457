"""The trees that a population shares, their outputs, and the fitness of teams of them."""

import numpy as np

from evomarker.evolution.numeric import Rows, outputs
from evomarker.evolution.trees import Grammar, sizes
from evomarker.learners.m3gp.gaussians import ClassRows, empty_gaussians, fill_losses
from evomarker.preprocessing.scaling import standardised

# The kernel hands back to Python, which can hear Ctrl-C, after about this many multiplications.
_WORK_AT_A_TIME = 2**30
# Losses are rounded, so that reordering a team's features cannot break a tie.
_DECIMALS = 6


class Evaluator:
    """Scores teams: rows of places in `trees`, padded at the end with -1.

    A tree is evaluated once, however many teams it joins. Its place is used again once no team
    holds it.

    Args:
        shares: Each row's share of the loss.
        price: What a node adds to the loss.
    """

    def __init__(
        self,
        grammar: Grammar,
        rows: Rows,
        classes: ClassRows,
        shape: tuple[int, int],
        shares: np.ndarray,
        counts_errors: bool,
        price: float,
    ) -> None:
        population_size, max_features = shape
        # Low places are filled first, so most of this room is never touched and costs no memory.
        self.trees = grammar.empty(population_size * (max_features + 1))
        self._values = np.empty((len(self.trees), rows.n_rows), np.float32)
        self._rows, self._price = rows, price
        gaussians = empty_gaussians(classes, max_features)
        self._fixed = classes, gaussians, shares.astype(np.float32), counts_errors
        # Each class spends a centre and a variance on a feature.
        self._feature_price = 2 * price * len(classes.sizes)
        work = rows.n_rows * len(classes.sizes) * (max_features + 5) ** 2
        self._batch_size = max(_WORK_AT_A_TIME // work, 1)
        self.n_evaluations = 0

    def admit(self, trees: np.ndarray, living: np.ndarray) -> np.ndarray:
        """Evaluate new trees, and give them places that no team in `living` holds."""
        free = np.ones(len(self.trees), bool)
        free[living[living >= 0]] = False
        places = np.flatnonzero(free)[: len(trees)]
        self.trees[places] = trees
        self._values[places] = standardised(outputs(trees, self._rows), typical=1)[0]
        return places

    def nodes(self, teams: np.ndarray) -> np.ndarray:
        return (sizes(self.trees)[teams] * (teams >= 0)).sum(axis=-1)

    def losses(self, teams: np.ndarray) -> np.ndarray:
        losses = np.empty(len(teams))
        for start in range(0, len(teams), self._batch_size):
            batch = slice(start, start + self._batch_size)
            fill_losses(self._values, teams[batch], *self._fixed, losses[batch])
        self.n_evaluations += len(teams)
        prices = self._price * self.nodes(teams) + self._feature_price * (teams >= 0).sum(axis=1)
        return (losses + prices).round(_DECIMALS)
