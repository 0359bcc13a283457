"""Normalising raw counts before any learner sees them, and giving its model the same step."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import inf
from typing import Self

import numpy as np
import pandas as pd

from evomarker.data.counts import find_counts
from evomarker.errors import DataError
from evomarker.expression.rounding import significant
from evomarker.learners.markers import Markers
from evomarker.model.counts import Normalise
from evomarker.model.inputs import Input
from evomarker.model.model import Model
from evomarker.preprocessing import normalising

# A reference gene with this many times fewer reads than in a shallow sample is no raw count.
_TOO_SHALLOW = 30
_LARGEST_LOG = 20.0


@dataclass(frozen=True, eq=False)
class Normalised:
    """Training rows' counts as expression.

    Attributes:
        counted: All columns of counts, of which `genes` are left to learn from.
        values: A column for each of `genes`.
        reference: How a model reads its reference genes.
    """

    step: Normalise
    counted: frozenset[str]
    genes: list[str]
    values: np.ndarray
    reference: tuple[Input, ...]

    @classmethod
    def fit(
        cls,
        names: Sequence[str],
        counts: np.ndarray,
        classes: np.ndarray,
        rng: np.random.Generator,
        wanted: Collection[str] = (),
    ) -> Self:
        """Learn the step from training rows, whose `counts` may be overwritten.

        Without `wanted` genes, all expressed ones stay.
        """
        # This comes first, since genes chosen on uneven noise would tell the classes apart.
        counts = normalising.with_even_depth(counts, classes, rng)
        asked = np.fromiter(map(set(wanted).__contains__, names), bool)
        chosen = normalising.reference_genes(counts, ~asked)
        reference = counts[:, chosen]
        depth = np.maximum(reference.sum(axis=1), 1)
        floor = significant(normalising.ratio_floor(depth), 2)
        step = Normalise(tuple(names[at] for at in chosen), floor)
        if not asked.any():
            asked = normalising.expressed(counts, floor * depth, classes)
            asked[chosen] = False
        if not asked.any():
            raise DataError(
                "No gene has enough reads to learn from. Leave out the shallowest samples or, if "
                "these are no raw counts, set dataset.counts=false."
            )
        lows = np.quantile(reference, 0.02, axis=0).tolist()
        inputs = tuple(
            Input(
                name,
                0.0,
                plausible=(_least_plausible(low, highest=low == max(lows)), inf),
                counts=step,
                unit="reference count",
            )
            for name, low in zip(step.reference, lows, strict=True)
        )
        left = [names[at] for at in np.flatnonzero(asked).tolist()]
        return cls(step, frozenset(names), left, step.apply(counts[:, asked], reference), inputs)

    @classmethod
    def found_in(
        cls, raw: Markers, classes: np.ndarray, rng: np.random.Generator, declared: bool | None
    ) -> Self | None:
        """None unless the markers hold raw counts, as `declared` or else as they seem to."""
        if declared is False:
            return None
        numeric = np.flatnonzero(~raw.categorical)
        values = raw.values[:, numeric] if raw.levels else raw.values
        names = [raw.names[at] for at in numeric.tolist()]
        found = find_counts(names, values, bool(declared))
        if not found.any():
            return None
        return cls.fit(list(compress(names, found)), values[:, found], classes, rng)

    def table(self, raw: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """The training `rows` of a table, with the genes in place of all counts."""
        genes = pd.DataFrame(self.values, raw.index[rows], self.genes, copy=False)
        others = [at for at, name in enumerate(raw.columns.tolist()) if name not in self.counted]
        return pd.concat([raw.iloc[:, others].iloc[rows], genes], axis=1) if others else genes

    def markers(self, raw: Markers) -> Markers:
        others = [at for at, name in enumerate(raw.names) if name not in self.counted]
        names = (*(raw.names[at] for at in others), *self.genes)
        return Markers(names, np.hstack([raw.values[:, others], self.values]), raw.levels)

    def model(self, fitted: Model) -> Model:
        """The model that reads raw counts, from one that was fitted to `values`."""
        if self.counted.isdisjoint(fitted.markers_):
            return fitted
        inputs = (
            replace(
                one, counts=self.step, unit="raw count", plausible=(0.0, inf), three_decimals=False
            )
            if one.name in self.counted
            else one
            for one in fitted.inputs
        )
        return replace(fitted, inputs=(*inputs, *self.reference))


def _least_plausible(low: float, highest: bool) -> float:
    """The best expressed reference gene also tells counts from their logarithms."""
    least = _LARGEST_LOG if highest and low >= 10 * _LARGEST_LOG else float(low >= 10)
    return max(significant(low // _TOO_SHALLOW, 1), least)
