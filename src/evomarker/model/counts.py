"""The step that turns a sample's raw counts into expression, by that sample's reads alone."""

from dataclasses import dataclass

import numpy as np

from evomarker.expression.nodes import Feature, Node, apply


@dataclass(frozen=True)
class Normalise:
    """ln(max(count / reference, floor)), where `reference` sums the reference genes' counts.

    The floor bounds the ratio. Adding 1 to the count itself would let depth back in.
    """

    reference: tuple[str, ...]
    floor: float

    def apply(self, counts: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Both have a row a sample: the genes' counts, and those of the reference genes."""
        total = np.maximum(reference.sum(axis=1, keepdims=True), 1)
        return np.log(np.maximum(counts / total, self.floor))

    def node(self, value: Node) -> Node:
        first, *others = map(Feature, self.reference)
        total = apply("max", apply("add", first, *others) if others else first, 1)
        return apply("log", apply("max", apply("div", value, total), self.floor))
