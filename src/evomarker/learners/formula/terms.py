"""The terms that a formula may hold, each short and in the markers' own units."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from evomarker.expression.nodes import Feature, Node, apply
from evomarker.expression.rounding import significant
from evomarker.learners.formula.boosting import balanced
from evomarker.learners.formula.lessons import Lessons
from evomarker.learners.formula.scales import Scale, find_scale, standardise
from evomarker.model.scorer import evaluate

# The log likelihood that a term of each kind must earn, where outcomes are a teacher's risks.
_PLAIN, _BENT, _STEP, _PAIRED = 0.02, 0.7, 1.0, 1.0
# How many times more it must earn where they are raw labels, whose noise some term always fits.
_NOISE_PREMIUM = 3.0
_MOST_LEVELS_IN_A_TERM = 3

Priced = Iterator[tuple[Node, float]]


@dataclass(frozen=True, eq=False)
class Term:
    """An expression over one or two markers.

    Attributes:
        price: The log likelihood that it must earn.
        column: Its value in each lesson, less `mean` and divided by `spread`, as float32.
    """

    node: Node
    markers: tuple[int, ...]
    price: float
    column: np.ndarray
    mean: float
    spread: float


class Vocabulary:
    """The terms of each marker and pair of markers, made when they are first asked for."""

    def __init__(self, lessons: Lessons) -> None:
        self._lessons = lessons
        self._shares = balanced(lessons.training.y, lessons.training.weights)
        free_slopes = lessons.training.n_classes - 1
        self._premium = free_slopes * (1 + _NOISE_PREMIUM * lessons.label_share**2)
        self._terms: dict[tuple[int, ...], list[Term]] = {}
        self._leaves: dict[Node, np.ndarray] = {}
        self._scales: dict[int, Scale] = {}
        self._switches: dict[int, Feature] = {}

    def terms(self, *markers: int) -> list[Term]:
        """Those that vary, plainest first. Name a pair in ascending order."""
        if markers not in self._terms:
            found = self._singles(*markers) if len(markers) == 1 else self._pairs(*markers)
            self._terms[markers] = []
            for node, price in found:
                column, mean, spread = standardise(evaluate(node, self._leaves))
                if spread:
                    narrow = column.astype(np.float32)
                    term = Term(node, markers, price * self._premium, narrow, mean, spread)
                    self._terms[markers].append(term)
        return self._terms[markers]

    def clips(self, markers: list[int]) -> Mapping[str, tuple[float, float]]:
        """The bounds of those markers that are numbers."""
        scales = (self._scales[marker] for marker in markers if marker in self._scales)
        return {scale.feature.marker: scale.bounds for scale in scales}

    def _singles(self, marker: int) -> Priced:
        training, donors, levels = self._lessons.training, self._lessons.donors[marker], []
        for column in np.flatnonzero(training.marker_of == marker):
            feature, values = training.features[column], training.X[donors, column]
            self._leaves[feature] = values
            if feature.missing:
                yield feature, _BENT
            elif feature.level is not None:
                levels.append(feature)
            elif scale := find_scale(feature, training.markers.values[:, marker], self._shares):
                self._leaves[feature], self._scales[marker] = np.clip(values, *scale.bounds), scale
                if scale.bounds == (0, 1) and not scale.knots and np.isin(values, (0, 1)).all():
                    self._switches[marker] = feature
                yield from _shapes(scale)
        if len(levels) == 1:
            self._switches[marker] = levels[0]
        if levels:
            yield from self._level_sets(levels)

    def _level_sets(self, levels: list[Feature]) -> Priced:
        """The categories of highest risk, and those of lowest, alone and together."""
        outcomes, weights = self._lessons.outcomes, self._lessons.weights
        members = np.array([self._leaves[level] for level in levels]) * weights
        excess = outcomes - np.average(outcomes, axis=1, weights=weights, keepdims=True)
        evidence = excess @ members.T / np.sqrt(members.sum(axis=1) + 1)
        sets: set[tuple[int, ...]] = set()
        for order in np.argsort(np.vstack([evidence, -evidence]), kind="stable").tolist():
            leading = order[: min(_MOST_LEVELS_IN_A_TERM, max(len(levels) // 2, 1))]
            sets.update((one,) for one in leading)
            sets.update(tuple(sorted(leading[: end + 1])) for end in range(len(leading)))
        for one in sorted(sets, key=lambda one: (len(one), one)):
            chosen = [levels[index] for index in one]
            yield (chosen[0], _PLAIN) if len(one) == 1 else (apply("or", *chosen), _BENT)

    def _pairs(self, first: int, second: int) -> Priced:
        for marker in (first, second):
            self.terms(marker)  # Finds its scale.
        switches = [self._switches[one] for one in (first, second) if one in self._switches]
        numbers = self._scales.keys() - self._switches.keys()
        scales = [self._scales[one] for one in (first, second) if one in numbers]
        factors = [*switches, *(scale.centred() for scale in scales)]
        if len(factors) == 2:
            yield apply("mul", *factors), _PAIRED
        if len(scales) == 2:
            yield from _contrasts(*scales)


def _shapes(scale: Scale) -> Priced:
    x = scale.feature
    yield scale.of(x), _PLAIN
    if scale.offset is not None:
        yield x, _BENT
    for knot in scale.knots:
        yield scale.of(apply("max", x, knot)), _BENT
        yield scale.of(apply("min", x, knot)), _BENT
        yield apply("gt", x, knot), _STEP
    # A ramp between neighbouring knots is a threshold that is harder to read.
    for at, low in enumerate(scale.knots):
        for high in scale.knots[at + 2 :]:
            yield scale.of(apply("min", apply("max", x, low), high)), _BENT


def _contrasts(first: Scale, second: Scale) -> Priced:
    """The ratio of two markers, and the higher or lower of them once put on one scale."""
    if first.bounds[0] > 0 and second.bounds[0] > 0:
        yield apply("log", apply("div", first.feature, second.feature)), _BENT
    narrow, wide = sorted((first, second), key=lambda scale: scale.spread)
    if narrow.spread:
        stretch = significant(wide.spread / narrow.spread, 1)
        for operator, factor in product(("min", "max"), (stretch, -stretch)):
            other = narrow.centred()
            if factor != 1:
                other = apply("neg", other) if factor == -1 else apply("mul", factor, other)
            yield apply(operator, wide.centred(), other), _PAIRED
