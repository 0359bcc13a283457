"""The training rows as every learner gets them: numeric, coded and filled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import floor, log10
from typing import Literal, Self

import numpy as np
import pandas as pd

from evomarker.data.privacy import LEAST_PATIENTS, MAX_CATEGORIES, OTHER, count_patients
from evomarker.errors import ConfigError, DataError, listing, suggest
from evomarker.expression.nodes import Feature
from evomarker.expression.rounding import significant
from evomarker.model.inputs import Input, level_codes, level_key, numbers
from evomarker.stats.folds import deal_folds, hold_out

Filling = Literal["median", "mean", "midrange"]
# So many categories, each of one class, are patients' names and no marker.
_LEAST_NAMES = 10
# A marker's size must lie within this factor of 1, or its variance would leave float64.
LARGEST = 1e140
_CELLS_AT_A_TIME = 2**18


@dataclass(frozen=True, eq=False)
class Markers:
    """Raw markers: a column each, with categories as their codes and NaN for missing."""

    names: tuple[str, ...]
    values: np.ndarray
    levels: dict[str, tuple[str, ...]]

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        dtypes = table.dtypes.to_numpy()
        if any(dtype.kind in "mMc" for dtype in dtypes):
            unfit = table.columns[[dtype.kind in "mMc" for dtype in dtypes]]
            raise DataError(f"{listing(unfit)} must be real numbers or categories. Convert each.")
        names = tuple(map(str, table.columns.tolist()))
        text = [i for i, dtype in enumerate(dtypes) if dtype.kind not in "fiub"]
        levels = {
            names[i]: found for i in text if (found := _levels(table.iloc[:, i])) is not None
        }
        if levels:
            table = table.copy(deep=False)
            for i in text:
                if names[i] in levels:
                    table.isetitem(i, level_codes(table.iloc[:, i], levels[names[i]]))
        return cls(names, numbers(table), levels)

    def without_rare_categories(self, y: np.ndarray, patients: np.ndarray) -> Self:
        """Pool the categories that few patients have, and drop a marker that has no others."""
        if not self.levels:
            return self
        values, levels, kept = self.values, dict(self.levels), np.ones(len(self.names), bool)
        for index, name in enumerate(self.names):
            if name not in levels:
                continue
            codes, own = self.values[:, index], levels[name]
            common = _common_levels(codes, own, y, patients)
            pooled = (codes >= 0) & ~np.isin(codes, common)
            # A term for the one common category would be a term for the few other patients.
            few_others = 0 < len(np.unique(patients[pooled])) < LEAST_PATIENTS
            if not len(common) or (len(common) == 1 and few_others):
                kept[index] = False
                del levels[name]
            elif len(common) < len(own):
                values = values.copy(order="K") if values is self.values else values
                pool = (OTHER,) if pooled.any() else ()
                levels[name] = (*pool, *(own[code] for code in common))
                values[:, index] = np.where(
                    np.isnan(codes), np.nan, np.searchsorted(common, codes) + len(pool)
                )
                values[pooled, index] = 0
        if not kept.any():
            raise DataError(
                f"No input is left: {listing(self.names)} has too few categories that "
                f"{LEAST_PATIENTS} or more patients share. Merge categories, or add inputs."
            )
        names = tuple(compress(self.names, kept))
        return type(self)(names, values if kept.all() else values[:, kept], levels)


def _common_levels(
    codes: np.ndarray, levels: Sequence[str], y: np.ndarray, patients: np.ndarray
) -> np.ndarray:
    """The codes of the categories that may be named, in order: the commonest, if many."""
    counts = count_patients(codes, patients, len(levels))
    counts[[level_key(level) == OTHER for level in levels]] = 0
    commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    common = np.sort(commonest[counts[commonest] >= LEAST_PATIENTS])
    if len(common) >= _LEAST_NAMES and len(np.unique(patients)) == len(patients):
        # Where no groups were given, a patient's rows count as several patients.
        n_classes = count_patients(codes, y, len(levels))
        if n_classes.max() == 1 and np.ptp(y[codes >= 0]):
            return common[:0]
    return common


def _levels(column: pd.Series) -> tuple[str, ...] | None:
    """The categories of a column, or None where it is numbers held as objects."""
    labels = column.dropna().unique()
    if column.dtype != "category" and (len(labels) or column.dtype == object):
        numeric = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").notna()
        if numeric.all():
            return None
        if numeric.sum() > 10 and numeric.mean() > 0.5:
            raise DataError(
                f"Column {column.name!r} mixes numbers and text. Mend it, or read the file with "
                "read_cohort, which names the line."
            )
    levels = {level_key(label): str(label).strip() for label in sorted(labels, key=str)}
    return tuple(levels.values())


@dataclass(frozen=True, eq=False)
class Training:
    """Rows of positive weight, ready to learn from.

    Attributes:
        X: A filled float64 column for each of `features`. It may be the caller's own array, so
            never write to it. A category has an indicator a level, or just one for two levels.
            `OTHER`, the pool of rare categories, has none: its rows are 0 in all of them.
        marker_of: Each feature's position in `markers`.
        fills: For each marker, the value or category code that stands in where it is missing.
            It is NaN for a marker without gaps, whose fill is worked out only if a model reads it.
        y: Classes numbered from 0. Of two, 1 is the positive class.
        weights: Positive, and all 1 unless the caller gave some.
        groups: A number for each row's patient.
    """

    markers: Markers
    features: tuple[Feature, ...]
    marker_of: np.ndarray
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    n_classes: int
    filling: Filling
    fills: np.ndarray

    @classmethod
    def build(
        cls,
        markers: Markers,
        y: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        filling: Filling = "median",
    ) -> Self:
        markers = markers.without_rare_categories(y, groups)
        X, fills = markers.values, np.full(len(markers.names), np.nan)
        # One pass finds both the columns with gaps and those out of range.
        squares = np.einsum("rc,rc->c", X, X)
        for index in np.flatnonzero(~((squares < LARGEST**2) & (squares > LARGEST**-2))).tolist():
            _check_size(X[:, index], markers.names[index])
            if np.isnan(squares[index]):
                fills[index] = _fill(markers, index, filling)
        if np.isnan(squares).any():
            X = np.where(np.isnan(X), fills, X)
        features, marker_of, X = _code_categories(markers, X)
        n_classes = int(y.max()) + 1
        return cls(markers, features, marker_of, X, y, weights, groups, n_classes, filling, fills)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def weighted(self) -> bool:
        """Whether rows differ in weight."""
        return bool(np.ptp(self.weights) > 0)

    @property
    def prevalence(self) -> np.ndarray:
        return np.bincount(self.y, self.weights, self.n_classes) / self.weights.sum()

    @cached_property
    def _marker_positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.markers.names)}

    def find_markers(self, names: Sequence[str]) -> np.ndarray:
        """The positions of markers that the user has named."""
        for name in names:
            if name not in self._marker_positions:
                raise ConfigError(
                    f"No marker is named {name!r}. {suggest(name, self.markers.names)}"
                )
        return np.array([self._marker_positions[name] for name in names], dtype=int)

    def matrix(self, features: Sequence[Feature]) -> np.ndarray:
        """The columns that a scorer with these features reads."""
        markers = self.find_markers([feature.marker for feature in features])
        first = np.searchsorted(self.marker_of, markers)
        matrix = self.X[:, first]
        for column, feature in enumerate(features):
            if feature.missing:
                matrix[:, column] = np.isnan(self.markers.values[:, markers[column]])
            elif feature.level is not None:
                matrix[:, column] = self.X[:, self.features.index(feature, first[column])]
        return matrix

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, filled as before."""
        return replace(
            self,
            markers=replace(self.markers, values=self.markers.values[rows]),
            X=self.X[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            groups=self.groups[rows],
        )

    def select(self, markers: np.ndarray) -> Self:
        """Only the markers at these positions, in their original order."""
        markers = np.unique(markers)
        columns = np.flatnonzero(np.isin(self.marker_of, markers))
        names = tuple(self.markers.names[index] for index in markers)
        return replace(
            self,
            markers=Markers(names, self.markers.values[:, markers], self.markers.levels),
            features=tuple(self.features[column] for column in columns),
            marker_of=np.searchsorted(markers, self.marker_of[columns]),
            X=self.X[:, columns],
            fills=self.fills[markers],
        )

    def folds(
        self, n_folds: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Training and test rows of inner folds: stratified, and grouped by patient."""
        fold = deal_folds(self.y, self.groups, n_folds, rng)
        if not fold.any():
            raise DataError("All training rows belong to one patient. Check the id column.")
        for one in range(fold.max() + 1):
            yield np.flatnonzero(fold != one), np.flatnonzero(fold == one)

    def hold_out(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """True for validation rows: stratified, and grouped by patient."""
        return hold_out(self.y, self.groups, share, rng)

    def inputs(self, names: Sequence[str]) -> list[Input]:
        """How a model reads these markers from a new patient."""
        positions = self.find_markers(names)
        ranges = usual_ranges(self.markers.values[:, positions])
        inputs = []
        for name, index, usual in zip(names, positions, ranges, strict=True):
            fill = self.fills[index]
            fill = _fill(self.markers, index, self.filling) if np.isnan(fill) else float(fill)
            if levels := self.markers.levels.get(name):
                inputs.append(Input(name, levels[int(fill)], levels))
            else:
                inputs.append(Input(name, fill, usual=usual))
        return inputs


def column_blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    """A few columns at a time, which bounds memory and the wait for Ctrl-C."""
    step = max(_CELLS_AT_A_TIME // len(X), 1)
    return (X[:, start : start + step] for start in range(0, X.shape[1], step))


def usual_ranges(values: np.ndarray) -> list[tuple[float, float] | None]:
    """Each column's 1st and 99th percentile, rounded so as to be no patient's own value."""
    return [usual for block in column_blocks(values) for usual in _usual_ranges(block)]


def _usual_ranges(values: np.ndarray) -> list[tuple[float, float] | None]:
    ordered = np.sort(values, axis=0)
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    tail = np.minimum(np.ceil(0.01 * last).astype(int), last // 2)
    columns = np.arange(values.shape[1])
    pairs = zip(
        ordered[tail, columns].tolist(), ordered[last - tail, columns].tolist(), strict=True
    )
    return [
        None
        if np.isnan(low)
        else (-_rounded_up(-low, high - low) + 0.0, _rounded_up(high, high - low))
        for low, high in pairs
    ]


def _rounded_up(value: float, width: float) -> float:
    """Outward, or the many values at a detection limit could fall outside the range."""
    scale = min(abs(value), width) or abs(value)
    nearest = significant(value, 2, scale)
    if nearest >= value:
        return nearest
    return significant(nearest + 10.0 ** (floor(log10(scale)) - 1), 2, scale)


def _check_size(column: np.ndarray, name: str) -> None:
    size = np.fmax.reduce(abs(column))
    if size > LARGEST or 0 < size < 1 / LARGEST:
        fault = f"has a value beyond {LARGEST}" if size > 1 else f"is all below {LARGEST**-1:g}"
        raise DataError(f"Column {name!r} {fault}. Mend it, or change its unit.")


def _fill(markers: Markers, index: int, filling: Filling) -> float:
    column = markers.values[:, index]
    seen = np.sort(column[~np.isnan(column)])
    if not len(seen):
        return 0.0
    if markers.names[index] in markers.levels:
        return float(np.bincount(seen.astype(int)).argmax())
    if filling == "median":
        centre = (seen[(len(seen) - 1) // 2] + seen[len(seen) // 2]) / 2
    else:
        centre = seen.mean() if filling == "mean" else (seen[0] + seen[-1]) / 2
    return significant(centre, 4, min(abs(centre), seen[-1] - seen[0]) or centre * 1e-11)


def _code_categories(
    markers: Markers, filled: np.ndarray
) -> tuple[tuple[Feature, ...], np.ndarray, np.ndarray]:
    if not markers.levels:
        return tuple(map(Feature, markers.names)), np.arange(len(markers.names)), filled
    features, marker_of, codes = [], [], []
    for index, name in enumerate(markers.names):
        levels = markers.levels.get(name)
        first = 1 if levels and (len(levels) == 2 or levels[0] == OTHER) else 0
        for code in range(first, len(levels)) if levels else [-1]:
            features.append(Feature(name, levels[code] if levels else None))
            marker_of.append(index)
            codes.append(code)
    X, code_of = filled[:, marker_of], np.array(codes)
    X[:, code_of >= 0] = X[:, code_of >= 0] == code_of[code_of >= 0]
    return tuple(features), np.array(marker_of), X
