"""The search for the best set of terms within a limit on markers and on cost."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import expit, logit

from evomarker.expression.scorer import evaluate
from evomarker.learners.formula.boosting import balanced
from evomarker.learners.formula.evolve import evolve
from evomarker.learners.formula.lessons import Lessons
from evomarker.learners.formula.terms import Term, find_scale, pair_terms, single_terms

RIDGE = 1.0
CHILDREN = 60
ROUNDS = 2
NEWCOMERS = 6
LEADERS = 4


@dataclass(frozen=True, eq=False)
class Fit:
    terms: tuple[Term, ...]
    slopes: np.ndarray
    scores: np.ndarray
    loss: float

    @property
    def markers(self) -> list[int]:
        return sorted({marker for term in self.terms for marker in term.markers})


class Search:
    def __init__(
        self, lessons: Lessons, forced: np.ndarray, costs: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.lessons, self.costs, self.rng = lessons, costs, rng
        training = lessons.training
        self.forced = np.isin(np.arange(len(costs)), forced)
        self.shares = balanced(training.y, training.weights)
        self.scales, self.leaves, self.columns, self.moments = {}, {}, {}, {}
        self.known = {}
        self.n_evaluations = 0
        ranks = lessons.ranks
        self.basis = np.vstack([ranks, np.abs(ranks)])
        self.squares = self.basis**2
        risk = lessons.risks @ lessons.weights / lessons.weights.sum()
        self.empty = self.fit((), logit(risk)[:, None] + 0 * lessons.risks)
        self.alone = self._promise(self.empty)

    def terms(self, *markers: int) -> list[Term]:
        if markers not in self.known:
            self.known[markers] = [
                term for term in self._candidates(markers) if self._measure(term)
            ]
        return self.known[markers]

    def _candidates(self, markers):
        training = self.lessons.training
        if len(markers) == 2:
            if all(marker in self.scales for marker in markers):
                yield from pair_terms(*(self.scales[marker] for marker in markers))
            return
        for column in np.flatnonzero(training.marker_of == markers[0]):
            feature, values = training.features[column], self.lessons.X[column]
            if feature.level is not None:
                self.leaves[feature] = values
                yield Term(feature, markers, 0.0)
            elif np.ptp(values):
                scale = self.scales[markers[0]] = find_scale(
                    markers[0], feature, training.X[:, column], self.shares
                )
                self.leaves[feature] = np.clip(values, *scale.bounds)
                yield from single_terms(scale)

    def _measure(self, term: Term) -> bool:
        values = evaluate(term.node, self.leaves)
        mean = values.mean()
        values = values - mean
        spread = np.sqrt(values @ values / len(values))
        if not spread > 1e-12 * abs(mean):
            return False
        self.columns[term], self.moments[term] = (
            (values / spread).astype(np.float32),
            (mean, spread),
        )
        return True

    def design(self, terms, dtype=float) -> np.ndarray:
        return np.array(
            [
                np.ones(len(self.lessons.weights), np.float32),
                *(self.columns[term] for term in terms),
            ],
            dtype,
        )

    def fit(self, terms, scores) -> Fit:
        design, risks, weights = self.design(terms), self.lessons.risks, self.lessons.weights
        ridge = np.r_[1e-9, np.full(len(terms), RIDGE)]
        for _ in range(8):
            fitted = expit(scores)
            curvature = weights * (fitted * (1 - fitted) + 1e-6)
            hessians = np.array([(design * one) @ design.T + np.diag(ridge) for one in curvature])
            moments = (curvature * scores + weights * (risks - fitted)) @ design.T
            slopes = np.linalg.solve(hessians, moments[:, :, None])[:, :, 0]
            before, scores = scores, slopes @ design
            if (curvature * (scores - before) ** 2).sum() < 0.05:
                break
        loss = (
            (np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - risks * scores) @ weights
        ).sum()
        loss += 0.5 * (ridge * slopes**2).sum() + sum(term.price for term in terms)
        return Fit(tuple(terms), slopes, scores, float(loss))

    def _promise(self, fit: Fit) -> np.ndarray:
        design, weights = self.design(fit.terms, np.float32), self.lessons.weights
        gains = np.zeros(len(self.basis))
        for fitted, risks in zip(expit(fit.scores), self.lessons.risks, strict=True):
            curvature = (weights * fitted * (1 - fitted)).astype(np.float32)
            weighted = design * curvature
            overlap = self.basis @ weighted.T
            explained = (
                overlap @ np.linalg.inv(weighted @ design.T + 1e-2 * np.eye(len(design))) * overlap
            ).sum(axis=1)
            slope = self.basis @ (weights * (risks - fitted)).astype(np.float32)
            gains += slope**2 / (np.maximum(self.squares @ curvature - explained, 0) + RIDGE)
        return np.bincount(self.lessons.training.marker_of, gains.reshape(2, -1).sum(axis=0))

    def improve(self, fit: Fit, most: int, budget: float = np.inf) -> Fit:
        best = None
        for _ in range(ROUNDS):
            child = self._generation(fit, most, budget)
            if best is not None and child.loss >= best.loss - 1e-3:
                break
            best = fit = child
        return best

    def _generation(self, fit: Fit, most: int, budget: float) -> Fit:
        panel = fit.markers
        markers = {*panel, *np.flatnonzero(self.forced).tolist()}
        for promise, count in ((self._promise(fit), NEWCOMERS), (self.alone, LEADERS)):
            order = [
                one
                for one in np.argsort(-promise, kind="stable")[: count + len(markers)].tolist()
                if one not in markers
            ]
            markers.update(order[:count])
        pool = [term for marker in sorted(markers) for term in self.terms(marker)]
        pool += [term for pair in combinations(panel, 2) for term in self.terms(*pair)]
        if not pool:
            return fit
        design, weights = self.design(pool, np.float32), self.lessons.weights
        grams, moments = [], []
        for scores, risks in zip(fit.scores, self.lessons.risks, strict=True):
            fitted = expit(scores)
            curvature = weights * fitted * (1 - fitted)
            rooted = design * np.sqrt(curvature).astype(np.float32)
            gram = (rooted @ rooted.T).astype(float)
            moment = design @ (curvature * scores + weights * (risks - fitted)).astype(np.float32)
            means = gram[0, 1:] / gram[0, 0]
            grams.append(gram[1:, 1:] - np.outer(means, gram[0, 1:]) + RIDGE * np.eye(len(pool)))
            moments.append(moment[1:] - means * moment[0])
        parent = np.full(2 * most, -1)
        parent[: len(fit.terms)] = [pool.index(term) for term in fit.terms]
        found = np.empty((CHILDREN, 2 * most), np.int64)
        n_found = evolve(
            np.array(grams),
            np.array(moments),
            np.array([(term.markers[0], term.markers[-1]) for term in pool]),
            np.array([term.price for term in pool]),
            self.costs,
            self.forced,
            most,
            budget,
            parent,
            self.rng.random((CHILDREN, 5)),
            found,
        )
        self.n_evaluations += CHILDREN
        fits = [
            self.fit([pool[i] for i in found[row] if i >= 0], fit.scores)
            for row in sorted({0, n_found // 2, n_found - 1})
        ]
        return min(fits, key=lambda one: one.loss)
