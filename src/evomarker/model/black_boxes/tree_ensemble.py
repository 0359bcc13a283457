"""Many decision trees whose leaves are summed, as a forest or boosting gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evomarker.compiled import kernel
from evomarker.expression.nodes import Feature
from evomarker.model.black_boxes.base import BlackBox

_TREES_AT_ONCE = 256
_BLOCK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees as flat arrays of their splits, with the meanings given in `TreeEnsemble`."""

    sizes: np.ndarray
    roots: np.ndarray
    tests: np.ndarray
    children: np.ndarray
    leaves: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One set of trees from several that number their tests alike. Equal leaves are merged."""
        leaves, merged = np.unique(
            np.concatenate([part.leaves for part in parts]), axis=0, return_inverse=True
        )
        roots, children, first = [], [], 0
        for part in parts:
            renumbered = np.concatenate(
                [np.arange(part.sizes.max()), ~merged[first : first + len(part.leaves)][::-1]]
            )
            renumbered = _narrow(renumbered)
            roots.append(renumbered[part.roots])
            children.append(renumbered[part.children])
            first += len(part.leaves)
        return cls(
            np.concatenate([part.sizes for part in parts]),
            np.concatenate(roots),
            np.concatenate([part.tests for part in parts]),
            np.concatenate(children),
            leaves,
        )


class TreeEnsemble(BlackBox):
    """Scores the sum of the leaves that a patient reaches, over `divisor`.

    A node is a split's position within its tree, or else -1 - the row of `leaves`. Integers are
    held in the narrowest type that fits.

    Attributes:
        columns, cuts: The distinct tests. Each asks whether a column is above its cut.
        sizes: The number of splits in each tree.
        roots: Each tree's first node.
        tests: Each split's test, tree after tree.
        children: For each split, the next node where the answer is no, and where it is yes.
        leaves: A row for each distinct leaf: one score for two classes, or one a class.
    """

    columns: np.ndarray
    cuts: np.ndarray
    sizes: np.ndarray
    roots: np.ndarray
    tests: np.ndarray
    children: np.ndarray
    leaves: np.ndarray
    divisor: int

    def __post_init__(self) -> None:
        """Compiled code checks no index, so a damaged file must be caught here."""
        sound = (
            self.sizes.ndim == 1
            and self.leaves.ndim == 2
            and self.roots.shape == self.sizes.shape
            and self.children.shape == (self.sizes.sum(), 2) == (*self.tests.shape, 2)
            and self.cuts.shape == self.columns.shape == (len(self.cuts),)
            and all(one.dtype.kind == "i" for one in (self.sizes, self.roots, self.children))
            and ((self.columns >= 0) & (self.columns < len(self.features))).all()
            and min(self.roots.min(), self.children.min(initial=0)) >= -len(self.leaves)
            and (self.roots < self.sizes).all()
        )
        if not sound or not self._splits_lead_onward():
            raise ValueError("The arrays do not describe trees.")

    def _splits_lead_onward(self) -> bool:
        sizes = self.sizes.astype(np.int32)
        position = np.arange(len(self.tests), dtype=np.int32)
        position -= np.repeat(np.cumsum(sizes, dtype=np.int32) - sizes, sizes)
        size = np.repeat(sizes, sizes)
        return all(
            ((child < 0) | ((child > position) & (child < size))).all()
            for child in self.children.T
        )

    @classmethod
    def pack(
        cls,
        features: Sequence[Feature],
        columns: np.ndarray,
        cuts: np.ndarray,
        trees: Trees,
        divisor: int,
    ) -> Self:
        """Keep only the tests and features that the trees use."""
        used = np.zeros(len(cuts), dtype=bool)
        used[trees.tests] = True
        read, columns = np.unique(columns[used], return_inverse=True)
        return cls(
            tuple(features[column] for column in read),
            _narrow(columns),
            cuts[used],
            _narrow(trees.sizes),
            trees.roots,
            _narrow(np.cumsum(used) - 1)[trees.tests],
            trees.children,
            trees.leaves,
            divisor,
        )

    def score(self, matrix: np.ndarray) -> np.ndarray:
        trees = Trees(self.sizes, self.roots, self.tests, self.children, self.leaves)
        scores = sum_leaves(matrix, self.columns, self.cuts, trees) / self.divisor
        return scores[:, 0] if scores.shape[1] == 1 else scores


def sum_leaves(
    matrix: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    trees: Trees,
    voting: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's sum over the trees, or over those for which `voting[tree, row]` is true."""
    totals = np.zeros((len(matrix), trees.leaves.shape[1]))
    starts = np.concatenate([[0], np.cumsum(trees.sizes, dtype=np.int64)])
    leaves = np.array(trees.leaves, dtype=float, order="C")
    step = min(max(_BLOCK_CELLS // max(matrix.shape[1], 1), 16), 4096)
    for first in range(0, len(trees.sizes), _TREES_AT_ONCE):
        some = slice(first, first + _TREES_AT_ONCE)
        bounds = starts[first : some.stop + 1]
        splits = slice(bounds[0], bounds[-1])
        widened = (
            bounds - bounds[0],
            trees.roots[some].astype(np.int32),
            columns[trees.tests[splits]].astype(np.uint32),
            cuts[trees.tests[splits]].astype(float),
            trees.children[splits].astype(np.int32, order="C"),
        )
        for start in range(0, len(matrix), step):
            rows = slice(start, start + step)
            block = np.array(matrix[rows], dtype=float, order="C")
            shape = (len(bounds) - 1, len(block))
            votes = np.ones(shape, bool) if voting is None else voting[some, rows].copy()
            scratch = np.empty((3, len(block)), dtype=np.int32)
            _descend(block, *widened, leaves, votes, scratch, totals[rows])
    return totals


@kernel()
def _descend(
    block: np.ndarray,
    starts: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    votes: np.ndarray,
    scratch: np.ndarray,
    totals: np.ndarray,
) -> None:
    """All rows go down a tree together, a level at a time, so no step waits on the one before."""
    nodes, moving, voters = scratch[0], scratch[1], scratch[2]
    for tree in range(len(roots)):
        n_voters = 0
        for row in range(len(block)):
            nodes[row] = roots[tree]
            moving[n_voters] = voters[n_voters] = row
            n_voters += votes[tree, row]
        n_moving = n_voters if roots[tree] >= 0 else 0
        start = starts[tree]
        while n_moving:
            still = 0
            for index in range(n_moving):
                at = np.uint32(moving[index])
                split = np.uint64(start + nodes[at])
                node = children[split, np.uint8(block[at, columns[split]] > cuts[split])]
                nodes[at] = node
                moving[np.uint64(still)] = at
                still += node >= 0
            n_moving = still
        for output in range(leaves.shape[1]):
            for index in range(n_voters):
                at = np.uint32(voters[index])
                totals[at, output] += leaves[np.uint32(~nodes[at]), output]


def _narrow(integers: np.ndarray) -> np.ndarray:
    lowest = min(int(integers.min(initial=-1)), ~int(integers.max(initial=0)))
    return integers.astype(np.min_scalar_type(lowest))
