"""The search for the best set of terms, within a limit on markers and on cost.

A generation gathers candidate terms around the current formula, evolves a set of them on a
quadratic model of the loss, and then fits the most promising sets exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evomarker.learners.formula.evolve import TERMS_A_MARKER, Problem, evolve
from evomarker.learners.formula.lessons import Lessons
from evomarker.learners.formula.logistic import RIDGE, fit_slopes, risks_of
from evomarker.learners.formula.terms import Term, Vocabulary
from evomarker.learners.meta.relevance import strongest
from evomarker.learners.training import Training

_MANY_GAPS = 0.1
_GENERATIONS = 3
_CHILDREN = 200
# Candidates beside the formula's own markers: those that add most, and those that are best alone.
_NEWCOMERS, _LEADERS = 7, 4
# Terms of two markers are tried among so many of the formula's, and for a few outside pairs.
_PAIRED_MARKERS, _OUTSIDE_PAIRS, _FEATURES_TO_PAIR = 8, 1, 100
# Rewards that outweigh any likelihood: for a forced marker, and for using every marker allowed.
_FORCED, _FILLED = 1e8, 1e6


@dataclass(frozen=True, eq=False)
class Fit:
    """Terms with their standardised slopes, a row a score. `loss` includes penalty and prices."""

    terms: tuple[Term, ...]
    slopes: np.ndarray
    scores: np.ndarray
    loss: float

    @property
    def markers(self) -> list[int]:
        """Those of the strongest terms first."""
        return list(dict.fromkeys(marker for term in self.terms for marker in term.markers))


class Search:
    """`forced` and `costs` refer to the markers of `lessons.training`.

    Attributes:
        start: The formula of the forced markers alone.
        marker_price: About what the best marker of pure noise would gain from the labels.
        losses: The loss after each generation.
    """

    def __init__(
        self, lessons: Lessons, forced: np.ndarray, costs: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.lessons, self.vocabulary, self.costs = lessons, Vocabulary(lessons), costs
        self._rng, self._forced = rng, forced
        self._most_terms = _most_terms(lessons.training)
        # Ranks see a trend, and their distance from the median sees a U.
        self._basis = np.vstack([lessons.ranks, np.abs(lessons.ranks)])
        self._basis_squared = self._basis**2
        empty = self._fit([], None)
        self._promise_alone = self._promise(empty)
        self._pairable = self._features_to_pair()
        plain = [term for one in forced.tolist() for term in self.vocabulary.terms(one)[:1]]
        self.start = self._fit(plain, empty.scores)
        self.marker_price = lessons.label_share**2 * np.log(2 * len(costs))
        self.losses = [self.start.loss]

    @property
    def n_evaluations(self) -> int:
        return 1 + _CHILDREN * (len(self.losses) - 1)

    def merit(self, fit: Fit) -> float:
        """Higher is better, across formulas of any size."""
        return -fit.loss - self.marker_price * len(fit.markers)

    def of_size(self, fit: Fit, size: int) -> Fit:
        """The best formula found of this many markers, or of fewer if no more of them vary."""
        return self._improve(fit, size, np.inf, _FILLED)

    def within(self, fit: Fit, most_markers: int, budget: float) -> Fit:
        """The best formula found within a budget, starting from one that is within it."""
        return self._improve(fit, most_markers, budget, -self.marker_price)

    def _improve(self, fit: Fit, most_markers: int, budget: float, reward: float) -> Fit:
        rewards = np.full(len(self.costs), reward)
        rewards[self._forced] = _FORCED

        def fitness(one: Fit) -> float:
            return rewards[one.markers].sum() - one.loss

        for _ in range(_GENERATIONS):
            if not (pool := self._pool(fit, budget)):
                break
            reads = np.array([(term.markers[0], term.markers[-1]) for term in pool])
            prices = np.array([term.price for term in pool])
            limits = rewards, self.costs, self._most_terms, int(most_markers), float(budget)
            grams, moments = self._quadratic(fit, pool)
            problem = Problem(grams, moments, reads, prices, *limits)
            lineage = evolve(problem, list(map(pool.index, fit.terms)), _CHILDREN, self._rng)
            # The quadratic model grows less true as a child moves away, so check along the way.
            checked = [lineage[at] for at in sorted({0, len(lineage) // 2, len(lineage) - 1})]
            children = (self._fit([pool[at] for at in one], fit.scores) for one in checked)
            before, fit = fit, max(fit, *children, key=fitness)
            self.losses.append(fit.loss)
            if fitness(fit) < fitness(before) + 0.1:
                break
        return fit

    def _design(self, terms: Sequence[Term], dtype: type) -> np.ndarray:
        ones = np.ones(len(self.lessons.weights), np.float32)
        return np.array([ones, *(term.column for term in terms)], dtype)

    def _fit(self, terms: Sequence[Term], near: np.ndarray | None) -> Fit:
        design = self._design(terms, float)
        slopes, loss = fit_slopes(design, self.lessons.outcomes, self.lessons.weights, near)
        order = np.argsort(-(slopes[:, 1:] ** 2).sum(axis=0), kind="stable")
        return Fit(
            tuple(terms[at] for at in order),
            slopes[:, np.r_[0, order + 1]],
            slopes @ design,
            loss + sum(term.price for term in terms),
        )

    def _derivatives(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood's slope and curvature in each score of each lesson."""
        risks, weights = risks_of(fit.scores), self.lessons.weights
        slope, curvature = self.lessons.outcomes - risks, risks * (1 - risks) + 1e-6
        return (weights * slope).astype(np.float32), (weights * curvature).astype(np.float32)

    def _quadratic(self, fit: Fit, pool: list[Term]) -> tuple[np.ndarray, np.ndarray]:
        """`Problem.grams` and `moments` around a formula, with the intercept projected out."""
        design, grams, moments = self._design(pool, np.float32)[1:], [], []
        rooted = np.empty_like(design)
        for scores, slope, curvature in zip(fit.scores, *self._derivatives(fit), strict=True):
            root = np.sqrt(curvature)
            np.subtract(design, (design @ curvature / curvature.sum())[:, None], out=rooted)
            rooted *= root
            grams.append(rooted @ rooted.T + RIDGE * np.eye(len(pool)))
            moments.append(rooted @ (root * scores + slope / root).astype(np.float32))
        return np.array(grams), np.array(moments, float)

    def _promise(self, fit: Fit) -> np.ndarray:
        """Each marker's score statistic for joining the formula."""
        design, gains = self._design(fit.terms, np.float32), np.zeros(len(self._basis))
        for slope, curvature in zip(*self._derivatives(fit), strict=True):
            weighted = design * curvature
            overlap = self._basis @ weighted.T
            inverse = np.linalg.inv(weighted @ design.T + 0.01 * np.eye(len(design)))
            unexplained = self._basis_squared @ curvature - (overlap @ inverse * overlap).sum(
                axis=1
            )
            gains += (self._basis @ slope) ** 2 / (np.maximum(unexplained, 0) + RIDGE)
        return np.bincount(self.lessons.training.marker_of, gains.reshape(2, -1).sum(axis=0))

    def _features_to_pair(self) -> np.ndarray:
        promise = self._promise_alone[self.lessons.training.marker_of]
        return np.sort(strongest(promise, _FEATURES_TO_PAIR))

    def _outside_pairs(self, fit: Fit) -> list[tuple[int, ...]]:
        """The markers whose product best fits what is left, though neither may help alone."""
        ranks = self.lessons.ranks[self._pairable]
        gains = sum(((ranks * slope) @ ranks.T) ** 2 for slope in self._derivatives(fit)[0])
        markers = self.lessons.training.marker_of[self._pairable]
        first, second = np.nonzero(markers[:, None] < markers)
        best = strongest(np.asarray(gains)[first, second], _OUTSIDE_PAIRS)
        return list(
            zip(markers[first[best]].tolist(), markers[second[best]].tolist(), strict=True)
        )

    def _pool(self, fit: Fit, budget: float) -> list[Term]:
        """The terms that a generation chooses among."""
        markers, promise = set(fit.markers), self._promise(fit)
        rankings = [(promise, _NEWCOMERS), (self._promise_alone, _LEADERS)]
        if budget < np.inf:
            rankings.append((promise / (self.costs + 0.01 * budget + 1e-300), _NEWCOMERS))
        affordable = self.costs <= budget - self.costs[self._forced].sum()
        for ranking, count in rankings:
            order = np.argsort(-ranking, kind="stable")
            fresh = [one for one in order[affordable[order]].tolist() if one not in markers]
            markers.update(fresh[:count])
        pairs = {
            *combinations(sorted(fit.markers[:_PAIRED_MARKERS]), 2),
            *self._outside_pairs(fit),
        }
        groups = {*((one,) for one in markers), *pairs, *(term.markers for term in fit.terms)}
        return [term for group in sorted(groups) for term in self.vocabulary.terms(*group)]


def _most_terms(training: Training) -> np.ndarray:
    """One term for a marker with many gaps, unless a term may name them.

    Two could form a peak at the fill value, and so read the gaps while seeming to read the marker.
    """
    hidden_gaps = np.isnan(training.markers.values).mean(axis=0) > _MANY_GAPS
    hidden_gaps[training.marker_of[[one.missing for one in training.features]]] = False
    return np.where(hidden_gaps, 1, TERMS_A_MARKER)
