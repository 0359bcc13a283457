"""How a numeric marker is read: its bounds, its logarithm, and where a term may bend."""

from dataclasses import dataclass

import numpy as np

from evomarker.expression.nodes import Feature, Node, apply
from evomarker.expression.rounding import significant
from evomarker.preprocessing.logarithms import log_shifts

_TAIL = 0.01
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Scale:
    """Round numbers that describe one marker.

    Attributes:
        bounds: The range that it is clipped to.
        offset: What is added before taking its logarithm, or None where it is not skewed.
        knots: Values strictly inside the bounds.
        spread: Its standard deviation once clipped, and logged where it is.
    """

    feature: Feature
    bounds: tuple[float, float]
    offset: float | None
    knots: tuple[float, ...]
    centre: float
    spread: float

    def of(self, node: Node) -> Node:
        """An expression in the marker's units, on this scale."""
        return node if self.offset is None else apply("log", self._shifted(node))

    def centred(self) -> Node:
        """The marker on this scale, with zero at its median."""
        if self.offset is None:
            return apply("add", self.feature, -self.centre) if self.centre else self.feature
        typical = significant(self.centre + self.offset, 2)
        shifted = self._shifted(self.feature)
        return apply("log", shifted if typical == 1 else apply("div", shifted, typical))

    def _shifted(self, node: Node) -> Node:
        return apply("add", node, self.offset) if self.offset else node


def find_scale(feature: Feature, values: np.ndarray, shares: np.ndarray) -> Scale | None:
    """The scale of a marker from its measured values, or None where they do not vary.

    `shares` give the classes equal weight, so that clipping spares the values of a rare class.
    """
    measured = ~np.isnan(values)
    values, shares = values[measured], shares[measured]
    if not len(values) or values.min() == values.max():
        return None
    quantiles = np.quantile(
        values, (_TAIL, 1 - _TAIL, 0.5, *_KNOTS), weights=shares, method="inverted_cdf"
    ).tolist()
    if quantiles[0] == quantiles[1]:
        quantiles[:2] = values.min(), values.max()
    width, positive = quantiles[1] - quantiles[0], quantiles[0] >= 0
    low, high, centre, *knots = (
        significant(one, 2, min(one, width) if positive else width) for one in quantiles
    )
    if low == high:
        return None
    scaled = np.clip(values, low, high)
    shift = float(log_shifts(scaled[:, None])[0])
    offset = None if np.isnan(shift) else shift
    if offset is not None:
        scaled = np.log(scaled + offset)
    inside = tuple(sorted({knot for knot in knots if low < knot < high}))
    return Scale(feature, (low, high), offset, inside, centre, standardise(scaled)[2])


def standardise(values: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Standard units, mean and standard deviation, in whatever units squares would overflow."""
    mean = float(values.mean())
    centred = values - mean
    reach = float(max(centred.max(), -centred.min()))
    if not reach > 1e-13 * abs(mean) + 1e-300:
        return centred, mean, 0.0
    centred /= reach
    spread = float(np.sqrt(centred @ centred / len(values)))
    return centred / spread, mean, spread * reach
