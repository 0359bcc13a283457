"""M3GP's generational loop. An individual is a team of trees, each of which gives one feature."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from evomarker.evolution.creation import ptc2_trees
from evomarker.evolution.tournament import winners
from evomarker.evolution.trees import Grammar
from evomarker.evolution.variation import crossed, mutated
from evomarker.learners.m3gp.evaluator import Evaluator

# Half of all children come of a crossover, and half of a mutation.
_SWAP_SUBTREES, _SWAP_TREES, _REPLACE_SUBTREE, _ADD_TREE, _REMOVE_TREE = range(5)
_CHANCES = (1 / 4, 1 / 4, 1 / 6, 1 / 6, 1 / 6)


@dataclass(frozen=True, eq=False)
class Search:
    """One run. `shape` is the size of the population, and the most trees in a team."""

    grammar: Grammar
    evaluator: Evaluator
    shape: tuple[int, int]
    tournament_size: int
    initial_depth: int
    rng: np.random.Generator

    def evolve(self, generations: int) -> tuple[np.ndarray, dict[str, list[float]]]:
        """The trees of the best team, and curves with a value a generation."""
        teams = np.full(self.shape, -1)
        teams[:, 0] = self.evaluator.admit(self._new_trees(len(teams)), teams)
        losses, curves = self.evaluator.losses(teams), defaultdict(list)
        for generation in range(generations + 1):
            best = self._ranking(teams, losses)[0]
            teams[best], losses[best] = self._pruned(teams[best], losses[best])
            trees = self.evaluator.trees[teams[best, teams[best] >= 0]]
            curves["best_fitness"].append(float(losses[best]))
            curves["mean_fitness"].append(float(losses.mean()))
            curves["best_features"].append(float(len(trees)))
            if generation == generations or losses[best] == 0:
                break
            teams, losses = self._next(teams, losses)
        return trees, dict(curves)

    def _new_trees(self, count: int) -> np.ndarray:
        depth = min(self.initial_depth, self.grammar.max_depth)
        return ptc2_trees(self.grammar._replace(max_depth=depth), count, self.rng)

    def _ranking(self, teams: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """Fittest first. Ties go to fewer trees, and then to fewer nodes."""
        return np.lexsort((self.evaluator.nodes(teams), (teams >= 0).sum(axis=1), losses))

    def _pruned(self, team: np.ndarray, loss: float) -> tuple[np.ndarray, float]:
        """Drop trees, the least useful first, for as long as the loss does not rise."""
        while (size := int((team >= 0).sum())) > 1:
            smaller = _without(np.tile(team, (size, 1)), np.arange(size))
            losses = self.evaluator.losses(smaller)
            if losses.min() > loss:
                break
            team, loss = smaller[losses.argmin()], losses.min()
        return team, loss

    def _next(self, teams: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best team, and children in all the other places."""
        ranking = self._ranking(teams, losses)
        first, second = (
            winners(ranking, len(teams) - 1, self.tournament_size, self.rng) for _ in range(2)
        )
        parents = np.append(ranking[0], first)
        children, losses = teams[parents], losses[parents]
        children[1:] = self._varied(teams[first], teams[second], teams)
        changed = (children != teams[parents]).any(axis=1)
        losses[changed] = self.evaluator.losses(children[changed])
        return children, losses

    def _varied(self, teams: np.ndarray, mates: np.ndarray, living: np.ndarray) -> np.ndarray:
        """A child of each team. A full team replaces a tree where it would have added one."""
        rng, trees, each = self.rng, self.evaluator.trees, np.arange(len(teams))
        kinds = rng.choice(len(_CHANCES), len(teams), p=_CHANCES)
        sizes = (teams >= 0).sum(axis=1)
        has_room = (kinds == _ADD_TREE) & (sizes < teams.shape[1])
        at = np.where(has_room, sizes, rng.integers(sizes))
        ours, theirs = teams[each, at], mates[each, rng.integers((mates >= 0).sum(axis=1))]
        cross, mutate, add = (
            np.flatnonzero(kinds == kind) for kind in (_SWAP_SUBTREES, _REPLACE_SUBTREE, _ADD_TREE)
        )
        new = [
            crossed(self.grammar, trees[ours[cross]], trees[theirs[cross]], rng),
            mutated(self.grammar, trees[ours[mutate]], rng, branch_only=True),
            self._new_trees(len(add)),
        ]
        joining = np.where(kinds == _SWAP_TREES, theirs, ours)
        joining[np.r_[cross, mutate, add]] = self.evaluator.admit(np.concatenate(new), living)
        teams[each, at] = joining
        remove = (kinds == _REMOVE_TREE) & (sizes > 1)
        teams[remove] = _without(teams[remove], at[remove])
        return teams


def _without(teams: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Each team, with its last tree moved into the place of the one at `at`."""
    each, last = np.arange(len(teams)), (teams >= 0).sum(axis=1) - 1
    teams[each, at] = teams[each, last]
    teams[each, last] = -1
    return teams
