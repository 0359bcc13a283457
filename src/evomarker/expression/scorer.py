"""The part of a model that turns features into scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from evomarker.expression.nodes import Apply, Constant, Defined, Feature, Node, features_of
from evomarker.expression.operators import OPERATORS
from evomarker.expression.printing import infix, printable


class Scorer(Protocol):
    """Readable `Expressions`, or the arrays of a black box."""

    @property
    def features(self) -> tuple[Feature, ...]: ...

    def score(self, matrix: np.ndarray) -> np.ndarray:
        """Score a matrix with a column for each of `features`.

        The result has the shape (rows,) for two classes, and (rows, classes) for more.
        """
        ...


@dataclass(frozen=True)
class Expressions:
    """A readable scorer: one expression for two classes, or one for each of more.

    Attributes:
        definitions: Named expressions, computed in order, that later ones may refer to.
        fallback: The score of a patient for whom an expression is undefined.
    """

    scores: tuple[Node, ...]
    definitions: tuple[tuple[str, Node], ...] = ()
    fallback: float = 0.0

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return features_of(*(node for _, node in self.definitions), *self.scores)

    def values(self, matrix: np.ndarray, nodes: tuple[Node, ...]) -> np.ndarray:
        """A column for each of `nodes`, with NaN where it is undefined."""
        leaves: dict[Node, np.ndarray] = dict(zip(self.features, matrix.T, strict=True))
        for name, node in self.definitions:
            leaves[Defined(name)] = evaluate(node, leaves)
        values = np.empty((len(matrix), len(nodes)))
        for column, node in enumerate(nodes):
            values[:, column] = evaluate(node, leaves)
        return values

    def score(self, matrix: np.ndarray) -> np.ndarray:
        scores = self.values(matrix, self.scores)
        scores[np.isnan(scores).any(axis=1)] = self.fallback
        return scores[:, 0] if len(self.scores) == 1 else scores

    def named(self, classes: Sequence[object]) -> tuple[tuple[str, Node], ...]:
        """The definitions and then the scores, each with the name that it is printed under."""
        binary = len(self.scores) == 1
        labels = ["score"] if binary else [f"score({printable(label)})" for label in classes]
        return (*self.definitions, *zip(labels, self.scores, strict=True))

    def text(self, classes: tuple[object, ...]) -> str:
        if len(self.scores) == 1 and not self.definitions:
            return infix(self.scores[0])
        defined = dict(self.definitions)
        return "\n".join(f"{name} = {infix(node, defined)}" for name, node in self.named(classes))


def evaluate(node: Node, leaves: Mapping[Node, np.ndarray]) -> np.ndarray:
    """Compute an expression in float64, from the values of its features and defined names."""
    if isinstance(node, Constant):
        return np.asarray(node.value, dtype=float)
    if isinstance(node, Apply):
        arguments = [evaluate(argument, leaves) for argument in node.arguments]
        return OPERATORS[node.operator].compute(*arguments)
    return leaves[node]
