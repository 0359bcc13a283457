"""How a numeric marker is read: its bounds, its logarithm, and where a term may bend."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from evomarker.expression.nodes import Feature, Node, apply
from evomarker.expression.rounding import significant
from evomarker.preprocessing.logarithms import log_shifts, logged

_TAIL = 0.02
_KNOTS = (0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9)
# A term with a floor or a ceiling must still vary over this share of the marker's range, and for
# this share of the patients. With both, it must vary for more of them.
_LEAST_RANGE, _LEAST_PATIENTS, _LEAST_PATIENTS_BETWEEN = 0.25, 0.15, 0.45


@dataclass(frozen=True, eq=False)
class Scale:
    """Round numbers that describe one marker.

    Attributes:
        bounds: The range that it is clipped to.
        shift: What is added before taking its logarithm, or NaN where it is not skewed.
        knots: Values strictly inside the bounds.
        values, shares: Its measured values, and each one's share of the patients.
    """

    feature: Feature
    bounds: tuple[float, float]
    shift: float
    knots: tuple[float, ...]
    values: np.ndarray
    shares: np.ndarray

    @property
    def is_logged(self) -> bool:
        return not np.isnan(self.shift)

    def between(self, floor: float, ceiling: float) -> Node:
        """The marker on its scale, and flat outside these limits."""
        node: Node = self.feature
        if floor > self.bounds[0]:
            node = apply("max", node, floor)
        if ceiling < self.bounds[1]:
            node = apply("min", node, ceiling)
        return logged(node, self.shift)

    def bends(self) -> Iterator[tuple[float, float]]:
        """Floors and ceilings, alone and together, that leave more than a sliver between them.

        Patients at a detection limit are not between them, so they cannot justify a ceiling.
        """
        low, high = self.bounds
        for floor, ceiling in product((low, *self.knots), (*self.knots, high)):
            if floor >= ceiling or (floor, ceiling) == self.bounds:
                continue
            both = low < floor and ceiling < high
            inside = self.shares @ ((self.values > floor) & (self.values < ceiling))
            wide = self._span(floor, ceiling) >= _LEAST_RANGE * self._span(low, high)
            if wide and inside >= (_LEAST_PATIENTS_BETWEEN if both else _LEAST_PATIENTS):
                yield floor, ceiling

    def u_shape(self, centre: float) -> Node:
        """The squared distance from `centre`, on the marker's scale."""
        if not self.is_logged:
            return apply("square", apply("sub", self.feature, centre) if centre else self.feature)
        shifted = apply("add", self.feature, self.shift) if self.shift else self.feature
        ratio = apply("div", shifted, significant(centre + self.shift, 3))
        return apply("square", apply("log", ratio))

    def _span(self, low: float, high: float) -> float:
        return np.log((high + self.shift) / (low + self.shift)) if self.is_logged else high - low


def find_scale(feature: Feature, values: np.ndarray, shares: np.ndarray) -> Scale | None:
    """The scale of a marker from its measured values, or None where they do not vary.

    `shares` give the classes equal weight, so that clipping spares the values of a rare class.
    """
    measured = ~np.isnan(values)
    values, shares = values[measured], shares[measured]
    if not len(values) or values.min() == values.max():
        return None
    quantiles = np.quantile(
        values, (_TAIL, 1 - _TAIL, *_KNOTS), weights=shares, method="inverted_cdf"
    ).tolist()
    if quantiles[0] == quantiles[1]:
        quantiles[:2] = values.min(), values.max()
    width, positive = quantiles[1] - quantiles[0], quantiles[0] >= 0
    low, high, *knots = (
        significant(one, 2, min(one, width) if positive else width) for one in quantiles
    )
    if low == high:
        return None
    shift = float(log_shifts(np.clip(values, low, high)[:, None])[0])
    inside = tuple(sorted({knot for knot in knots if low < knot < high}))
    return Scale(feature, (low, high), shift, inside, values, shares / shares.sum())
