"""GSGP's generational loop. An individual is its outputs, and a record of its birth."""

from dataclasses import dataclass

import numpy as np

from evomarker.evolution.tournament import winners
from evomarker.model.black_boxes.ancestry import BIRTH, NO_MATE, children


@dataclass(frozen=True, eq=False)
class Search:
    """One run.

    Attributes:
        pool: A row of squashed outputs for each random tree.
        shares: Each row's share of the loss.
    """

    pool: np.ndarray
    y: np.ndarray
    shares: np.ndarray
    population_size: int
    tournament_size: int
    crossover_rate: float
    mutation_step: float
    rng: np.random.Generator

    def evolve(
        self, start: np.ndarray, generations: int
    ) -> tuple[list[np.ndarray], dict[str, list[float]]]:
        """The births of the winner's ancestors, and curves, each with an entry a generation.

        The first generation are mutants of the constant scores `start`.
        """
        living = np.tile(start[:, None].astype(np.float32), (1, 1, len(self.y)))
        losses, history = np.zeros(1), []
        curves: dict[str, list[float]] = {"best_fitness": [], "mean_fitness": []}
        for _ in range(generations + 1):
            history.append(self._births(np.argsort(losses, kind="stable"), len(start)))
            living = children(history[-1], living, self.pool)
            losses = log_losses(living, self.y, self.shares)
            curves["best_fitness"].append(float(losses.min()))
            curves["mean_fitness"].append(float(losses.mean()))
        return ancestors(history, int(losses.argmin())), curves

    def _births(self, ranking: np.ndarray, n_scores: int) -> np.ndarray:
        rng, count = self.rng, self.population_size
        births = np.empty(count, BIRTH)
        for role in ("parent", "mate"):
            births[role] = winners(ranking, count, self.tournament_size, rng)
        crossed = (rng.random(count) < self.crossover_rate) & (len(ranking) > 1)
        births["mate"][~crossed] = NO_MATE
        births["tree"], others = rng.integers(len(self.pool), size=(2, count))
        births["other_tree"] = np.where(crossed, births["tree"], others)
        births["score"] = rng.integers(n_scores, size=count)
        births["step"] = rng.uniform(0, self.mutation_step, count)
        # The best survives, as a mutant with a step of zero.
        births[0] = ranking[0], NO_MATE, 0, 0, 0, 0
        return births


def log_losses(scores: np.ndarray, y: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The weighted log loss of log odds with the shape (individuals, scores, rows)."""
    if scores.shape[1] == 1:
        gaps = scores * (1 - 2 * y).astype(scores.dtype)
    else:
        gaps = scores - scores[:, y, np.arange(len(y))][:, None]
    # A gap of 80 is a certain error already, and a wider one would overflow float32.
    odds = np.exp(np.minimum(gaps, 80, out=gaps), out=gaps).sum(axis=1) + (scores.shape[1] == 1)
    return np.einsum("ir,r->i", np.log(odds, out=odds), shares.astype(scores.dtype))


def ancestors(history: list[np.ndarray], winner: int) -> list[np.ndarray]:
    """Only the births that lead to `winner`, with the parents numbered anew."""
    needed, kept = np.array([winner]), []
    for generation in reversed(history):
        births = generation[needed]
        crossed = births["mate"] != NO_MATE
        needed = np.union1d(births["parent"], births["mate"][crossed])
        births["parent"] = np.searchsorted(needed, births["parent"])
        births["mate"][crossed] = np.searchsorted(needed, births["mate"][crossed])
        kept.append(births)
    return kept[::-1]
