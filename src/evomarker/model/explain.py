"""Why a patient got a score, and which of the patient's values deserve a second look."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evomarker.expression.nodes import Apply, Node, apply
from evomarker.expression.printing import infix
from evomarker.model.inputs import Input, raw_values, unlisted
from evomarker.model.scorer import Expressions


@dataclass(frozen=True, eq=False)
class Flags:
    """Masks with a row for each patient and a column for each of `markers`.

    Attributes:
        filled: The value was missing, so the model's fill stood in.
        unseen: The model does not list the category.
        out_of_range: The value lies outside the 1st to 99th percentile of training.
    """

    markers: tuple[str, ...]
    filled: np.ndarray
    unseen: np.ndarray
    out_of_range: np.ndarray

    def names(self, mask: np.ndarray) -> np.ndarray:
        """For each patient, the flagged markers' names, parted by semicolons."""
        names, flagged = np.full(len(mask), "", dtype=object), mask.any(axis=1)
        if flagged.any():
            packed = np.ascontiguousarray(np.packbits(mask[flagged], axis=1))
            patterns, which = np.unique(packed.view(f"V{packed.shape[1]}"), return_inverse=True)
            columns = (np.flatnonzero(np.unpackbits(np.frombuffer(p, np.uint8))) for p in patterns)
            joined = ["; ".join(self.markers[at] for at in some) for some in columns]
            names[flagged] = np.array(joined, dtype=object)[which.ravel()]
        return names


def flag_values(table: pd.DataFrame, inputs: Sequence[Input]) -> Flags:
    raw = raw_values(table, inputs)
    gaps, unseen = np.isnan(raw), np.zeros(raw.shape, bool)
    for column, one in enumerate(inputs):
        if one.levels:
            unseen[:, column] = unlisted(table[one.name], one.levels)
    low, high = np.array([one.usual or (np.nan, np.nan) for one in inputs]).reshape(-1, 2).T
    outside = (raw < low) | (raw > high)
    return Flags(tuple(one.name for one in inputs), gaps & ~unseen, unseen, outside)


def terms(node: Node) -> list[Node]:
    """The parts that add up to the expression."""
    if not isinstance(node, Apply) or node.operator not in ("add", "sub"):
        return [node]
    if node.operator == "sub":
        return [*terms(node.arguments[0]), apply("neg", node.arguments[1])]
    return [term for argument in node.arguments for term in terms(argument)]


def named_terms(expressions: Expressions, classes: Sequence[object]) -> list[tuple[str, Node]]:
    """Every score's terms, each under a heading of its own such as "score: 0.4 * ln(HE4)"."""
    defined, found = dict(expressions.definitions), dict[str, Node]()
    for name, score in expressions.named(classes)[len(defined) :]:
        for term in terms(score):
            heading = f"{name}: {infix(term, defined)}"
            found[heading] = apply("add", found[heading], term) if heading in found else term
    return list(found.items())
