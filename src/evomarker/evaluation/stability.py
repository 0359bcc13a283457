"""Whether the same markers, and the same pieces of formula, come back from split to split."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations
from math import nan

import numpy as np
import pandas as pd

from evomarker.expression.nodes import Apply, Constant, Defined, Node, features_of, walk
from evomarker.expression.operators import OPERATORS
from evomarker.expression.printing import infix

_COMMUTATIVE = {"add", "mul", "mean", "min", "max", "and", "or"}
# A larger piece is no longer a motif that a reader could take in.
_LARGEST_PIECE = 15
# Pairs grow with the square of a chain's length.
_LONGEST_PAIRED_CHAIN = 30


def selection_frequency(panels: Sequence[Collection[str]]) -> pd.DataFrame:
    """Each chosen `marker`, with the `count` and `share` of panels that hold it, most first."""
    counts = Counter(marker for panel in panels for marker in set(panel))
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    table = pd.DataFrame(ordered, columns=["marker", "count"])
    return table.assign(share=table["count"] / len(panels))


def nogueira(panels: Sequence[Collection[str]], n_candidates: int) -> float:
    """The stability of Nogueira et al. (2018): 1 for identical panels, about 0 for random ones.

    It is NaN for a single panel, and where no marker or every marker is always chosen. Overlapping
    training sets raise it, and correlated markers that stand in for each other lower it.
    """
    shares = selection_frequency(panels)["share"].to_numpy(float)
    chosen = shares.sum() / n_candidates
    if len(panels) < 2 or not 0 < chosen < 1:
        return nan
    variance = len(panels) / (len(panels) - 1) * np.sum(shares * (1 - shares)) / n_candidates
    return float(1 - variance / (chosen * (1 - chosen)))


def recurring_subtrees(models: Sequence[Iterable[Node]], most: int = 10) -> pd.DataFrame:
    """The pieces found in most models: `subtree` as text, `size`, `count` and `share` of models.

    Each model is given as its expressions. `a AND b` matches `b AND a`, and is found within
    `a AND c AND b`; `a < b` matches `b > a`. Lone markers and pieces of one model are left out.
    """
    counts: Counter[Apply] = Counter()
    for expressions in models:
        pieces: set[Apply] = set()
        for expression in expressions:
            _collect(expression, pieces)
        counts.update(pieces)
    rows = [
        (infix(piece), _size(piece), count, count / len(models))
        for piece, count in counts.items()
        if count > 1 and features_of(piece)
    ]
    rows.sort(key=lambda row: (-row[2], -row[1], row[0]))
    return pd.DataFrame(rows[:most], columns=["subtree", "size", "count", "share"])


def _collect(node: Node, pieces: set[Apply]) -> Node | None:
    """Add the pieces of a tree. Returns its canonical form, or None if it is no piece itself."""
    if not isinstance(node, Apply):
        # A defined name means something else in each model.
        return None if isinstance(node, Defined) else node
    operator, operands = node.operator, list(_operands(node))
    if operator == "lt":
        operator, operands = "gt", operands[::-1]
    parts = [part for operand in operands if (part := _collect(operand, pieces)) is not None]
    if operator in _COMMUTATIVE:
        parts.sort(key=lambda part: (not isinstance(part, Constant), infix(part)))
    if OPERATORS[operator].chains and len(parts) <= _LONGEST_PAIRED_CHAIN:
        pairs = (Apply(operator, pair) for pair in combinations(parts, 2))
        pieces.update(pair for pair in pairs if _size(pair) <= _LARGEST_PIECE)
    whole = Apply(operator, tuple(parts))
    if len(parts) < len(operands) or _size(whole) > _LARGEST_PIECE:
        return None
    pieces.add(whole)
    return whole


def _operands(node: Apply) -> Iterator[Node]:
    """The arguments, with a nested chain of the same operator spread out."""
    chains = OPERATORS[node.operator].chains
    for argument in node.arguments:
        if chains and isinstance(argument, Apply) and argument.operator == node.operator:
            yield from _operands(argument)
        else:
            yield argument


def _size(node: Node) -> int:
    return sum(1 for _ in walk(node))
