"""The vocabulary: the terms that a formula may hold, each in the markers' own units."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evomarker.expression.nodes import Feature, Node, apply
from evomarker.expression.rounding import significant

TAIL = 0.01
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
PLAIN, BEND, RAMP, STEP, PAIR, PRODUCT = 0.0, 0.3, 0.3, 0.5, 0.5, 0.5


@dataclass(frozen=True, eq=False)
class Term:
    """An expression over one or two markers, and the log likelihood that it must earn."""

    node: Node
    markers: tuple[int, ...]
    price: float


@dataclass(frozen=True)
class Scale:
    """How a numeric marker is read.

    Attributes:
        bounds: The range that it is clipped to.
        offset: What is added before taking its logarithm, or None where it is not skewed.
        knots: Round values inside the bounds, at which a term may bend.
    """

    marker: int
    feature: Feature
    bounds: tuple[float, float]
    offset: float | None
    knots: tuple[float, ...]
    centre: float
    spread: float

    def shifted(self, node: Node) -> Node:
        return apply("add", node, self.offset) if self.offset else node

    def of(self, node: Node) -> Node:
        return node if self.offset is None else apply("log", self.shifted(node))

    def centred(self) -> Node:
        if self.offset is None:
            return apply("add", self.feature, -self.centre) if self.centre else self.feature
        return apply(
            "log",
            apply("div", self.shifted(self.feature), significant(self.centre + self.offset, 2)),
        )


def find_scale(marker: int, feature: Feature, values: np.ndarray, shares: np.ndarray) -> Scale:
    quantiles = np.quantile(
        values, (TAIL, 1 - TAIL, 0.5, *KNOTS), weights=shares, method="inverted_cdf"
    )
    if quantiles[0] == quantiles[1]:
        quantiles[:2] = values.min(), values.max()
    width = quantiles[1] - quantiles[0]
    low, high, centre, *knots = (
        significant(one, 2, min(abs(one), width) if quantiles[0] >= 0 else width)
        for one in quantiles
    )
    clipped = np.clip(values, low, high)
    offset, scaled = None, clipped
    if low >= 0 and len(np.unique(clipped)) > 5:
        shift = 0.0 if low > 0 else significant(np.quantile(clipped[clipped > 0], 0.1), 1)
        logs = np.log(clipped + shift)
        if _skew(clipped) > max(abs(_skew(logs)), 0.5):
            offset, scaled = shift, logs
    inside = tuple(sorted({knot for knot in knots if low < knot < high}))
    return Scale(marker, feature, (low, high), offset, inside, centre, float(scaled.std()))


def _skew(values: np.ndarray) -> float:
    centred = (values - values.mean()) / np.ptp(values)
    return float((centred**2 @ centred / len(values)) / centred.std() ** 3)


def single_terms(scale: Scale) -> Iterator[Term]:
    x, marker = scale.feature, (scale.marker,)
    yield Term(scale.of(x), marker, PLAIN)
    if scale.offset is not None:
        yield Term(x, marker, BEND)
    for knot in scale.knots:
        yield Term(scale.of(apply("max", x, knot)), marker, BEND)
        yield Term(scale.of(apply("min", x, knot)), marker, BEND)
        yield Term(apply("gt", x, knot), marker, STEP)
    for low, high in combinations(scale.knots, 2):
        yield Term(scale.of(apply("min", apply("max", x, low), high)), marker, RAMP)


def pair_terms(first: Scale, second: Scale) -> Iterator[Term]:
    markers = (first.marker, second.marker)
    a, b = first.centred(), second.centred()
    yield Term(apply("mul", a, b), markers, PRODUCT)
    if first.spread and second.spread:
        ratio = significant(first.spread / second.spread, 2)
        for sign in (1, -1):
            for operator in ("min", "max"):
                yield Term(apply(operator, a, apply("mul", sign * ratio, b)), markers, PAIR)
