"""Evolution of a set of terms, on a quadratic model of the loss.

A child loses one or two of its parent's terms or markers, may gain a random term, and is regrown
greedily. It replaces the parent if it is fitter. Growing is a Cholesky factorisation carried
across all candidate terms, so each step knows what every one would gain without reading a row.
"""

from typing import NamedTuple

import numpy as np

from evomarker.compiled import PRIVATE, VECTOR_MATH, kernel

TERMS_A_MARKER = 2
_NONE = -1


class Problem(NamedTuple):
    """The candidate terms and the limits.

    Attributes:
        grams: For each score, the terms' centred and penalised cross-products.
        moments: For each score, the terms' products with the working outcome.
        reads: Each term's two markers, which may be the same.
        prices: What each term takes from the fitness.
        rewards: What each marker adds to it.
        most_terms: How many terms may read each marker.
    """

    grams: np.ndarray
    moments: np.ndarray
    reads: np.ndarray
    prices: np.ndarray
    rewards: np.ndarray
    costs: np.ndarray
    most_terms: np.ndarray
    most_markers: int
    budget: float


class _Child(NamedTuple):
    """A growing set of terms, and what is left of each candidate once they are projected out."""

    terms: np.ndarray
    uses: np.ndarray
    factor: np.ndarray
    moments: np.ndarray
    squares: np.ndarray


def evolve(
    problem: Problem, parent: list[int], n_children: int, rng: np.random.Generator
) -> list[list[int]]:
    """Each set of terms that was the fittest so far, starting with `parent` grown to the full."""
    (n_scores, n_terms), slots = problem.moments.shape, TERMS_A_MARKER * problem.most_markers
    child = _Child(
        np.empty(slots, np.int64),
        np.empty(len(problem.costs), np.int64),
        np.empty((n_scores, slots, n_terms)),
        np.empty((n_scores, n_terms)),
        np.empty((n_scores, n_terms)),
    )
    lineage = np.full((n_children + 1, slots + 1), _NONE)
    lineage[0, : len(parent)] = parent
    count = _evolve(problem, child, rng.random((n_children, 6)), lineage)
    return [row[row != _NONE].tolist() for row in lineage[1 : count + 1]]


@kernel()
def _evolve(problem: Problem, child: _Child, dice: np.ndarray, lineage: np.ndarray) -> int:
    best, count = -np.inf, 0
    for birth in range(len(dice)):
        roll, parent, n_parent = dice[birth], lineage[count], 0
        while parent[n_parent] != _NONE:
            n_parent += 1
        lost = lost_too = gone = gone_too = _NONE
        if count and n_parent:
            lost = parent[int(roll[0] * n_parent)]
            lost_too = parent[int(roll[1] * n_parent)] if roll[2] < 0.5 else lost
            if roll[3] < 0.6:
                gone, gone_too = problem.reads[lost, 0], problem.reads[lost_too, 1]
        _clear(problem, child)
        size, fitness = 0, 0.0
        for slot in range(n_parent):
            term = parent[slot]
            if term in (lost, lost_too):
                continue
            if not (_reads(problem, term, gone) or _reads(problem, term, gone_too)):
                fitness += _add(problem, child, size, term)
                size += 1
        # Without a ban or a stranger, greedy growth would mostly rebuild the parent.
        banned = gone if roll[4] < 0.5 else _NONE
        stranger = int(roll[5] * len(problem.prices)) if count and roll[4] > 0.7 else _NONE
        while True:
            term = _next_term(problem, child, stranger, lost, banned)
            if term == _NONE:
                break
            fitness += _add(problem, child, size, term)
            size += 1
        if fitness > best + 1e-3:
            best, count = fitness, count + 1
            for slot in range(size):
                lineage[count, slot] = child.terms[slot]
    return count


@kernel(**PRIVATE)
def _reads(problem: Problem, term: int, marker: int) -> bool:
    return problem.reads[term, 0] == marker or problem.reads[term, 1] == marker


@kernel(**PRIVATE)
def _clear(problem: Problem, child: _Child) -> None:
    for marker in range(len(child.uses)):
        child.uses[marker] = 0
    for score in range(len(problem.moments)):
        for term in range(len(problem.prices)):
            child.moments[score, term] = problem.moments[score, term]
            child.squares[score, term] = problem.grams[score, term, term]


@kernel(**PRIVATE)
def _next_term(
    problem: Problem, child: _Child, stranger: int, banned_term: int, banned_marker: int
) -> int:
    """Within the limits: the stranger, or else the term that gains most, if any gains at all."""
    room, money = problem.most_markers, problem.budget
    for marker in range(len(child.uses)):
        if child.uses[marker]:
            room, money = room - 1, money - problem.costs[marker]
    best, most = _NONE, 0.0
    for term in range(len(problem.prices)):
        a, b = problem.reads[term, 0], problem.reads[term, 1]
        if child.uses[a] == problem.most_terms[a] or child.uses[b] == problem.most_terms[b]:
            continue
        new_a, new_b = child.uses[a] == 0, b != a and child.uses[b] == 0
        if new_a + new_b > room or new_a * problem.costs[a] + new_b * problem.costs[b] > money:
            continue
        if term == banned_term or _reads(problem, term, banned_marker):
            continue
        if term == stranger and child.squares[0, term] < np.inf:
            return term
        # One reward at most, or a pair of new markers would always beat a single one.
        gain = problem.rewards[a if new_a else b] * (new_a or new_b) - problem.prices[term]
        for score in range(len(child.moments)):
            moment = child.moments[score, term]
            gain += 0.5 * moment * moment / child.squares[score, term]
        if gain > most:
            best, most = term, gain
    return best


@kernel(fastmath=VECTOR_MATH, **PRIVATE)
def _add(problem: Problem, child: _Child, slot: int, term: int) -> float:
    """Put a term in the child, and return the change in fitness."""
    child.terms[slot], gain = term, -problem.prices[term]
    for side in range(1 + (problem.reads[term, 0] != problem.reads[term, 1])):
        marker = problem.reads[term, side]
        gain += problem.rewards[marker] * (child.uses[marker] == 0)
        child.uses[marker] += 1
    for score in range(len(child.moments)):
        row, moments, squares = (
            child.factor[score, slot],
            child.moments[score],
            child.squares[score],
        )
        scale = 1 / np.sqrt(squares[term])
        step = moments[term] * scale
        gain += 0.5 * step * step
        for other in range(len(row)):
            row[other] = problem.grams[score, term, other] * scale
        for earlier in range(slot):
            above = child.factor[score, earlier]
            overlap = above[term] * scale
            for other in range(len(row)):
                row[other] -= overlap * above[other]
        for other in range(len(row)):
            moments[other] -= step * row[other]
            squares[other] -= row[other] * row[other]
        moments[term], squares[term] = 0.0, np.inf  # Never picked again.
    return gain
