"""What is done to a marker's filled value before it is scored.

A step is fitted on training rows, frozen, and stored with its marker. It gives the same result on
an array and as an expression, and the exports know it only as the expression.
"""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from evomarker.expression.nodes import Node, apply


@dataclass(frozen=True)
class Clip:
    """Holds the value within bounds, either of which may be infinite."""

    low: float
    high: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values.clip(self.low, self.high)

    def node(self, value: Node) -> Node:
        for operator, bound in (("max", self.low), ("min", self.high)):
            if isfinite(bound):
                value = apply(operator, value, bound)
        return value


@dataclass(frozen=True)
class Cut:
    """Gives 1 above a value, and otherwise 0."""

    at: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values > self.at

    def node(self, value: Node) -> Node:
        return apply("gt", value, self.at)


@dataclass(frozen=True)
class Standardise:
    """From a laboratory's own scale to the one that the scorer reads.

    Attributes:
        shift: Where set, the value is first replaced by the logarithm of itself plus this.
    """

    centre: float
    spread: float
    shift: float | None = None

    def apply(self, values: np.ndarray) -> np.ndarray:
        logs = values if self.shift is None else np.log(values.clip(min=0) + self.shift)
        return (logs - self.centre) / self.spread

    def undo(self, values: np.ndarray) -> np.ndarray:
        logs = values * self.spread + self.centre
        return logs if self.shift is None else np.exp(logs.clip(max=700)) - self.shift

    def node(self, value: Node) -> Node:
        if self.shift is not None:
            value = apply("log", apply("add", apply("max", value, 0), self.shift))
        return apply("div", apply("sub", value, self.centre), self.spread)


Step = Clip | Cut | Standardise
