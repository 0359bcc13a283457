"""Finding a model's markers among another cohort's columns, and putting them on its scale."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from evomarker.data.cells.labels import as_text
from evomarker.data.datasets.signature70 import MARKER_OF_PROBE, PROBE_OF_MARKER
from evomarker.data.formats.raw_table import RawTable, folded, tidy_text
from evomarker.data.formats.sources import open_table
from evomarker.data.marker_names import find_markers
from evomarker.errors import DataError, listing
from evomarker.results.validation import FrozenModels, MarkerMatch

_ALIASES = MARKER_OF_PROBE | PROBE_OF_MARKER
# The span from the 1st to the 99th percentile is the one spread that a model file holds.
_QUANTILES = [0.01, 0.5, 0.99]
# A marker with no more values than this is a flag or a grade, which no platform rescales.
_MOST_CODES = 10


def match_markers(
    markers: Sequence[str], raw: RawTable, probe_map: Path | None
) -> dict[str, MarkerMatch]:
    """Through the map, or else by name, or else as a probe of the 70-gene signature."""
    found = _mapped(markers, raw, open_table(probe_map)) if probe_map else {}
    named = find_markers(raw, markers)
    for marker in markers:
        if marker in found:
            continue
        if marker in named:
            found[marker] = MarkerMatch((named[marker],), "name")
        elif marker in _ALIASES and (column := raw.match(_ALIASES[marker])):
            found[marker] = MarkerMatch((column,), "the 70-gene signature's list of probes")
    return {marker: found[marker] for marker in markers if marker in found}


def _mapped(markers: Sequence[str], raw: RawTable, table: RawTable) -> dict[str, MarkerMatch]:
    """Of the map's columns, use the two that join the most markers to the cohort's columns."""
    as_marker, as_column = defaultdict(list), defaultdict(list)
    for marker in markers:
        for spelling in {folded(marker), folded(_ALIASES.get(marker, marker))}:
            as_marker[spelling].append(marker)
    for name in raw.names:
        # A prefix often names the chip, as in A.219197_s_at.
        for spelling in {folded(name), folded(name.partition(".")[2])} - {""}:
            as_column[spelling].append(name)
    cells = {
        name: [folded(tidy_text(cell or "")) for cell in as_text(table[name]).to_pylist()]
        for name in table.names
    }
    sides = [
        [name for name in cells if not known.keys().isdisjoint(cells[name])]
        for known in (as_marker, as_column)
    ]
    joins = {
        (left, right): _join(zip(cells[left], cells[right], strict=True), as_marker, as_column)
        for left in sides[0]
        for right in sides[1]
        if left != right
    }
    (left, right), joined = max(
        joins.items(), key=lambda item: len(item[1]), default=(("", ""), {})
    )
    if not joined:
        raise DataError(
            f"{table.source} joins no marker of the model to a column of {raw.source}. Under a "
            f"header, it needs a column of markers, such as {listing(markers[:1])}, and a column "
            "of the cohort's probes."
        )
    by = f"the map, from {left} to {right}"
    return {marker: MarkerMatch(tuple(columns), by) for marker, columns in joined.items()}


def _join(
    pairs: "zip[tuple[str, str]]",
    as_marker: Mapping[str, list[str]],
    as_column: Mapping[str, list[str]],
) -> dict[str, dict[str, None]]:
    joined: dict[str, dict[str, None]] = defaultdict(dict)
    for left, right in pairs:
        for marker in as_marker.get(left, ()) if right in as_column else ():
            joined[marker] |= dict.fromkeys(as_column[right])
    return joined


def marker_table(X: pd.DataFrame, matches: Mapping[str, MarkerMatch]) -> pd.DataFrame:
    """A column a marker, by the model's name. Several probes give the mean of those measured."""
    single = {name: one.columns[0] for name, one in matches.items() if len(one.columns) == 1}
    means = {}
    for name, one in matches.items():
        if name not in single:
            if any(dtype.kind != "f" for dtype in X[list(one.columns)].dtypes):
                raise DataError(
                    f"The map gives {listing(one.columns)} for {name!r}, and only numbers can be "
                    "averaged. Keep one of them in the map."
                )
            means[name] = X[list(one.columns)].mean(axis=1)
    renamed = X[list(single.values())].set_axis(list(single), axis=1)
    return pd.concat([renamed, pd.DataFrame(means, X.index)], axis=1)


def standardised(
    table: pd.DataFrame, source: FrozenModels
) -> tuple[pd.DataFrame, Collection[str]]:
    """Shift and scale each marker to the median and spread of training. No outcome is read.

    Categories, markers of few values and the study's clinical covariates stay as they are.

    Returns:
        The table, and the markers that were changed.
    """
    numeric = table.select_dtypes("number")
    kept = source.study.cohort.covariates if source.study else ()
    numeric = numeric.loc[
        :, (numeric.nunique() > _MOST_CODES) & ~numeric.columns.isin([*kept, *source.categories])
    ]
    own = numeric.quantile(_QUANTILES).to_numpy()
    if source.training is None:
        inputs = {one.name: one for one in source.first.inputs}
        ranges = [(inputs[name].usual or (np.nan, np.nan), inputs[name].fill) for name in numeric]
        wanted = (
            np.array([(low, fill, high) for (low, high), fill in ranges], float).reshape(-1, 3).T
        )
    else:
        wanted = source.training[numeric.columns].quantile(_QUANTILES).to_numpy()
    usable = (own[2] > own[0]) & (wanted[2] > wanted[0])
    numeric, own, wanted = numeric.loc[:, usable], own[:, usable], wanted[:, usable]
    moved = (numeric - own[1]) * ((wanted[2] - wanted[0]) / (own[2] - own[0])) + wanted[1]
    return pd.concat([moved, table.drop(columns=moved.columns)], axis=1), moved.columns
