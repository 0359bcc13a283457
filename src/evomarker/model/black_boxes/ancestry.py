"""The ancestors of a geometric semantic GP's winner. Replaying their births scores a patient."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from evomarker.expression.nodes import Node
from evomarker.expression.prefix import to_node
from evomarker.model.black_boxes.base import BlackBox
from evomarker.model.scorer import evaluate
from evomarker.preprocessing.leaves import Leaves

# With R for the squashed trees, a crossover gives `R[tree] * parent + (1 - R[tree]) * mate`.
# With NO_MATE, one `score` of the parent gains `step * (R[tree] - R[other_tree])`.
# Parents are counted from the start of the generation before.
BIRTH = np.dtype(
    [
        ("parent", "i4"),
        ("mate", "i4"),
        ("tree", "i4"),
        ("other_tree", "i4"),
        ("score", "i4"),
        ("step", "f4"),
    ]
)
NO_MATE = -1
_CELLS_AT_A_TIME = 2**22


def squashed(outputs: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The logistic of each tree's standardised output, and one half where it is undefined."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = 1 / (1 + np.exp((centres[:, None] - outputs) * scales[:, None]))
    values[np.isnan(values)] = 0.5
    return values


def children(births: np.ndarray, parents: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """The outputs of a generation from those of the last, each (individuals, scores, rows)."""
    born = parents[births["parent"]]
    at = np.flatnonzero(births["mate"] != NO_MATE)
    mates = parents[births["mate"][at]]
    born[at] = mates + pool[births["tree"][at], None] * (born[at] - mates)
    mutants = births[at := np.flatnonzero(births["mate"] == NO_MATE)]
    change = pool[mutants["tree"]] - pool[mutants["other_tree"]]
    born[at, mutants["score"]] += mutants["step"][:, None] * change
    return born


class Ancestry(BlackBox):
    """Generations of births that lead from constant scores to the winner, who is born last.

    Attributes:
        leaves: The rows of this array are the fields of `Leaves`.
        trees: The random trees that the births use. `centres` and `scales` are for `squashed`.
        start: The constant scores: one for two classes, or one for each of more.
        counts: How many of `births` belong to each generation.
    """

    leaves: np.ndarray
    trees: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    start: np.ndarray
    births: np.ndarray
    counts: np.ndarray

    @cached_property
    def _nodes(self) -> list[Node]:
        return [to_node(tree, self.features.__getitem__) for tree in self.trees]

    def score(self, matrix: np.ndarray) -> np.ndarray:
        scores = np.empty((len(matrix), len(self.start)))
        height = max(len(self.trees), self.counts.max() * len(self.start), len(self.features))
        step = max(_CELLS_AT_A_TIME // height, 1)
        for first in range(0, len(matrix), step):
            scores[first : first + step] = self._replay(matrix[first : first + step]).T
        return scores[:, 0] if len(self.start) == 1 else scores

    def _replay(self, matrix: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(Leaves(*self.leaves).apply(matrix).T)
        leaves: dict[Node, np.ndarray] = dict(zip(self.features, columns, strict=True))
        outputs = np.array([evaluate(node, leaves) for node in self._nodes])
        pool = squashed(outputs, self.centres, self.scales)
        living = np.tile(self.start[:, None], (1, 1, len(matrix)))
        for first, last in pairwise([0, *self.counts.cumsum().tolist()]):
            living = children(self.births[first:last], living, pool)
        return living[0]
