"""What a user should know about a batch of new patients before trusting their risks."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evomarker.errors import listing
from evomarker.model.inputs import Input
from evomarker.model.model import Model

_FLAGGED = {
    "filled": "Missing, and filled in",
    "unseen": "Categories that training never saw, taken as missing",
    "out_of_range": "Outside the 1st to 99th percentile of training",
}
# One patient may well have an extreme value. Most of this many patients should not.
_ENOUGH_TO_DOUBT_UNITS = 5
# A tumour marker's median can be forty times higher in cases than in controls.
_OTHER_UNIT = 100


def batch_cautions(model: Model, table: pd.DataFrame) -> Iterator[str]:
    """Counts of the flagged values, and then warnings."""
    flags, markers = model.flags(table), model.markers_
    for kind, heading in _FLAGGED.items():
        if (counts := getattr(flags, kind).sum(axis=0)).any():
            most_first = [markers[at] for at in (-counts).argsort(kind="stable") if counts[at]]
            values = f"{counts.sum():,} value{'s' * int(counts.sum() != 1)}"
            yield f"{heading}: {values}, in {listing(most_first, 5)}."
    gaps = flags.filled | flags.unseen
    measured, outside = (~gaps).sum(axis=0), flags.out_of_range.sum(axis=0)
    rescaled = far_from_training(model.inputs, table[markers].median(numeric_only=True))
    doubtful = ((outside > measured / 2) | rescaled) & (measured >= _ENOUGH_TO_DOUBT_UNITS)
    if names := listing(markers[at] for at in np.flatnonzero(doubtful)):
        yield f"Warning: most values of {names} are far from those of training. Check the units."
    if names := listing(markers[at] for at in np.flatnonzero(flags.filled.mean(axis=0) > 0.5)):
        yield f"Warning: most values of {names} are missing."
    for at in np.flatnonzero(flags.unseen.mean(axis=0) > 0.5):
        yield (
            f"Warning: most values of {markers[at]!r} are categories that the model does not "
            f"know. Spell them as in training: {listing(model.inputs[at].levels or ())}."
        )
    if markers and (n_empty := gaps.all(axis=1).sum()):
        yield f"Warning: rows with no usable value at all, whose risk says nothing: {n_empty:,}."
    if n_undefined := model.undefined(table).sum():
        yield f"Warning: rows given the fallback, as the formula is undefined: {n_undefined:,}."


def far_from_training(inputs: Sequence[Input], medians: pd.Series) -> np.ndarray:
    """True for each quantity whose median has moved as a change of units would move it.

    A marker's usual range can span five powers of ten, so such values may still lie within it.
    `medians` is indexed by marker, and training's median is the value that fills a gap.
    """
    typical = np.array(
        [one.fill if one.usual and one.usual[0] >= 0 else 0 for one in inputs], float
    )
    median = medians.reindex([one.name for one in inputs]).to_numpy(float)
    lower, higher = np.minimum(typical, median), np.maximum(typical, median)
    return (lower > 0) & (higher / _OTHER_UNIT > lower)
