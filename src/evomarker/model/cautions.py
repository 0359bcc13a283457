"""What a user should know about a batch of new patients beside each one's note."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evomarker.data.platforms import LEAST_SAMPLES
from evomarker.errors import listing
from evomarker.model.inputs import Input
from evomarker.model.reading.patients import Patients
from evomarker.model.reading.rules import Finding

_COUNTED = {
    Finding.CODE: "Codes for a missing value (if that is what they are, give --codes missing)",
    Finding.UNKNOWN: "Unknown categories",
    Finding.IMPLAUSIBLE: "Implausible, as in another unit",
    Finding.UNREADABLE: "Not numbers",
    Finding.AMBIGUOUS: "Ambiguous, as 1,250 or 1.250 can be",
    Finding.FILLED: "Missing, and filled in",
    Finding.CLIPPED: "Clipped",
    Finding.UNUSUAL: "Outside the 1st to 99th percentile of training",
}
# One patient may well have an extreme value. Most of this many patients should not.
_ENOUGH_TO_DOUBT_UNITS = 5
# A tumour marker's median can be forty times higher in cases than in controls.
_OTHER_UNIT = 100
_ENOUGH_FOR_A_MEDIAN = 10_000
_ENOUGH_MARKERS = 5


def batch_cautions(patients: Patients) -> Iterator[str]:
    """Counts of the findings, and then what only a whole batch can suggest."""
    markers = [one.name for one in patients.inputs]
    for finding, heading in _COUNTED.items():
        if (counts := (patients.findings == finding).sum(axis=0)).any():
            most_first = [markers[at] for at in (-counts).argsort(kind="stable") if counts[at]]
            yield f"{heading}: {_values(counts.sum())}, in {listing(most_first, 5)}."
    if patients.n_bounds:
        yield f"Limits such as <0.5, read as that limit: {_values(patients.n_bounds)}."
    if patients.n_codes_dropped:
        yield f"Codes read as missing: {_values(patients.n_codes_dropped)}."
    # Each of these values could be true, and so could all of them, in a ward of late cancers.
    scored = np.flatnonzero(~patients.doubted)
    scored = scored[:: len(scored) // _ENOUGH_FOR_A_MEDIAN + 1]
    values = pd.DataFrame(patients.values[scored], columns=markers)
    measured, outside = values.count().to_numpy(), patients.unusual[scored].sum(axis=0)
    doubtful = (outside > measured / 2) | far_from_training(patients.inputs, values.median())
    doubtful &= measured >= _ENOUGH_TO_DOUBT_UNITS
    if names := listing(markers[at] for at in np.flatnonzero(doubtful)):
        yield f"Warning: most values of {names} are far from those of training. Check the units."
    gaps = (patients.findings == Finding.FILLED).mean(axis=0)
    if names := listing(markers[at] for at in np.flatnonzero(gaps > 0.5)):
        yield f"Warning: most values of {names} are missing."


def platform_shift(patients: Patients) -> float:
    """How far the typical standardised marker's median lies from training, in deviations.

    It is 0 where the model has few such markers, or the batch few patients.
    """
    shifts = []
    for one, column in zip(patients.inputs, patients.values.T, strict=True):
        measured = column[~np.isnan(column)]
        if one.scale and one.moments and not one.counts and len(measured) >= LEAST_SAMPLES:
            mean, deviation = one.moments
            shifts.append(abs(np.median(one.scale.apply(measured)) - mean) / deviation)
    return float(np.median(shifts)) if len(shifts) >= _ENOUGH_MARKERS else 0.0


def _values(count: int) -> str:
    return f"{count:,} value{'' if count == 1 else 's'}"


def far_from_training(inputs: Sequence[Input], medians: pd.Series) -> np.ndarray:
    """True for each quantity whose median has moved as a change of units would move it.

    A marker's usual range can span five powers of ten, so such values may still lie within it.
    `medians` is indexed by marker, and training's median is the value that fills a gap.
    """
    typical = np.array(
        [one.fill if one.usual and one.usual[0] >= 0 and not one.counts else 0 for one in inputs],
        float,
    )
    median = medians.reindex([one.name for one in inputs]).to_numpy(float)
    lower, higher = np.minimum(typical, median), np.maximum(typical, median)
    return (lower > 0) & (higher / _OTHER_UNIT > lower)
