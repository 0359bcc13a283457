"""GPLAB's generational loop, compiled."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evomarker.compiled import BARE, PRIVATE, kernel
from evomarker.evolution.bitwise import BitTable, bit_stack, cost_of
from evomarker.evolution.creation import draw_ramped, grow, leaf_odds
from evomarker.evolution.draws import below, stream, uniform
from evomarker.evolution.trees import Grammar, copy_tree, splice

# The kernel hands back to Python, which can hear Ctrl-C, after at most this many word operations.
_WORK_AT_A_TIME = 2**29

# `n_born` counts the trees of all generations.
_PROGRESS = np.dtype(
    [("best_cost", "f8"), ("depth_limit", "i8"), ("n_evaluations", "i8"), ("n_born", "i8")]
)


class Breeding(NamedTuple):
    """The parameters of `BooleanGPClassifier` that the loop reads."""

    tournament_size: int
    parsimony: bool
    reproduction_rate: float
    crossover_share: float
    initial_depth: int
    dynamic_depth: bool
    elitism: bool


class _Run(NamedTuple):
    """A search's memory. Generation g is `trees[g % 2]`, with `costs[g % 2]`.

    `tie_break` is what breaks a tournament's ties: each parent's size, or nothing but zeros.
    """

    trees: np.ndarray
    costs: np.ndarray
    tie_break: np.ndarray
    best: np.ndarray
    branch: np.ndarray
    stack: np.ndarray
    progress: np.ndarray
    history: np.ndarray
    state: np.ndarray


@dataclass(frozen=True, eq=False)
class Evolved:
    """The best tree on the training rows. The curves have a value a generation."""

    tree: np.ndarray
    n_evaluations: int
    best_cost: np.ndarray
    mean_cost: np.ndarray
    mean_size: np.ndarray


def evolve(
    grammar: Grammar,
    breeding: Breeding,
    table: BitTable,
    population_size: int,
    generations: int,
    rng: np.random.Generator,
) -> Evolved:
    """Breed `generations` after the first, or stop at a rule without errors."""
    limit = breeding.initial_depth if breeding.dynamic_depth else grammar.max_depth
    run = _Run(
        trees=grammar.empty(2 * population_size).reshape(2, population_size, -1),
        costs=np.empty((2, population_size)),
        tie_break=np.zeros(population_size),
        best=grammar.empty(1)[0],
        branch=grammar.empty(1)[0],
        stack=bit_stack(table, grammar.max_depth),
        progress=np.array([(np.inf, limit, 0, 0)], _PROGRESS),
        history=np.empty((3, generations + 1)),
        state=stream(rng),
    )
    passes = 100 + grammar.max_size + len(table.prices) + breeding.tournament_size
    n_trees = _WORK_AT_A_TIME // (passes * (len(table.target) + 16)) + 1
    while not _advance(grammar, breeding, table, run, n_trees):
        pass
    _, _, n_evaluations, n_born = run.progress[0].tolist()
    return Evolved(run.best, n_evaluations, *run.history[:, : n_born // population_size])


@kernel(**BARE)
def _advance(
    grammar: Grammar, breeding: Breeding, table: BitTable, run: _Run, n_trees: int
) -> bool:
    """Make about this many more trees, and say whether the search has ended."""
    progress, size = run.progress[0], len(run.tie_break)
    until = progress.n_born + n_trees
    while progress.n_born < until:
        generation, start = divmod(progress.n_born, size)
        stop = min(start + until - progress.n_born, size)
        if generation:
            stop = _breed(grammar, breeding, table, run, generation % 2, start, stop)
        else:
            for index in range(start, stop):
                draw_ramped(grammar, run.trees[0], index, breeding.initial_depth, run.state)
                run.costs[0, index] = cost_of(run.trees[0, index], table, run.stack)
            progress.n_evaluations = stop
        progress.n_born += stop - start
        if stop == size:
            _record(breeding.parsimony, run, generation)
            if progress.best_cost == 0 or generation + 1 == run.history.shape[1]:
                return True
    return False


@kernel(**PRIVATE)
def _record(parsimony: bool, run: _Run, generation: int) -> None:
    """Take stock of a whole generation."""
    trees, costs = run.trees[generation % 2], run.costs[generation % 2]
    best, total_cost, total_size = 0, 0.0, 0
    for index in range(len(trees)):
        total_cost += costs[index]
        total_size += trees[index, 0].size
        run.tie_break[index] = parsimony * trees[index, 0].size
        shallower = trees[index, 0].depth < trees[best, 0].depth
        if costs[index] < costs[best] or (costs[index] == costs[best] and shallower):
            best = index
    if not generation or costs[best] < run.history[0, generation - 1]:
        copy_tree(trees[best], run.best)
    run.progress[0].best_cost = min(run.progress[0].best_cost, costs[best])
    run.history[0, generation] = run.progress[0].best_cost
    run.history[1, generation] = total_cost / len(trees)
    run.history[2, generation] = total_size / len(trees)


@kernel(**PRIVATE)
def _breed(
    grammar: Grammar,
    breeding: Breeding,
    table: BitTable,
    run: _Run,
    side: int,
    start: int,
    stop: int,
) -> int:
    """Fill places on one side with children of the other, and return the next empty place."""
    parents, parent_costs = run.trees[1 - side], run.costs[1 - side]
    children, costs = run.trees[side], run.costs[side]
    state, progress = run.state, run.progress[0]
    if breeding.elitism and not start:
        copy_tree(run.best, children[0])
        costs[0], start = progress.best_cost, 1
    first = cut = second = other_cut = 0
    twin_is_due = False
    for index in range(start, len(children)):
        # A crossover gives two children, the second with the parents' parts exchanged.
        if twin_is_due:
            first, cut, second, other_cut = second, other_cut, first, cut
            branch, copies, twin_is_due = parents[second][other_cut:], False, False
        elif index >= stop:
            return index
        else:
            first = _tournament(breeding.tournament_size, parent_costs, run.tie_break, state)
            cut = below(state, np.int64(parents[first, 0].size))
            branch, copies = run.branch, uniform(state) < breeding.reproduction_rate
            if not copies and uniform(state) < breeding.crossover_share:
                second = _tournament(breeding.tournament_size, parent_costs, run.tie_break, state)
                other_cut = below(state, np.int64(parents[second, 0].size))
                branch, twin_is_due = parents[second][other_cut:], True
            elif not copies:
                grow(grammar, breeding.initial_depth, leaf_odds(grammar), branch, state)
        parent, child = parents[first], children[index]
        if not copies and parent[0].size - parent[cut].size + branch[0].size <= grammar.max_size:
            splice(parent, cut, branch, child)
            if child[0].depth <= grammar.max_depth:
                costs[index] = cost_of(child, table, run.stack)
                progress.n_evaluations += 1
                if costs[index] < progress.best_cost:
                    progress.best_cost = costs[index]
                    progress.depth_limit = max(progress.depth_limit, child[0].depth)
                if child[0].depth <= progress.depth_limit:
                    continue
        copy_tree(parent, child)
        costs[index] = parent_costs[first]
    return len(children)


@kernel(**PRIVATE)
def _tournament(size: int, costs: np.ndarray, tie_break: np.ndarray, state: np.ndarray) -> int:
    """Written without branches, which the processor could only guess at."""
    winner, least, smallest = 0, np.inf, np.inf
    for _ in range(size):
        rival = below(state, len(costs))
        cost, rival_tie_break = costs[np.uint64(rival)], tie_break[np.uint64(rival)]
        wins = (cost < least) | ((cost == least) & (rival_tie_break < smallest))
        winner += wins * (rival - winner)
        least, smallest = min(least, cost), tie_break[np.uint64(winner)]
    return winner
