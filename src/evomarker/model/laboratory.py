"""Moving a model's inputs to the scale of another laboratory, by its reference samples."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evomarker.expression.rounding import significant
from evomarker.model.inputs import Input, normalised, numbers, raw_values
from evomarker.model.steps import Standardise
from evomarker.preprocessing.plausibility import has_three_decimals
from evomarker.preprocessing.standard_scores import Scales

# A marker in the units of training is moved if its mean is this many standard deviations off, or
# its spread by this factor, and if that is also this many standard errors.
_SHIFT, _STRETCH, _SURE = 0.5, 1.5, 3.0
# Whole numbers, such as involved nodes, differ by patients unless they are this far off.
_COUNTS_SHIFT, _COUNTS_STRETCH = 2.5, 5.0
# A quantity whose standard deviation is this share of its mean is skewed.
_SKEWED = 0.6


def on_own_scale(
    inputs: Sequence[Input], reference: pd.DataFrame, kept: Collection[str] = ()
) -> tuple[Input, ...]:
    """Inputs that read a laboratory's values as the scorer read those of training.

    A standardised marker gets the reference samples' mean and standard deviation. One in the units
    of training is moved only if it differs, or most others do, since a small sample's mean adds
    noise. Clinical values and the markers in `kept` stay as they are.
    """
    movable = [one for one in inputs if one.moments and one.name not in kept]
    if counted := [one for one in inputs if one.counts]:
        values = normalised(raw_values(reference, counted), counted)
        genes = pd.DataFrame(values, reference.index, [one.name for one in counted])
        reference = pd.concat([reference.drop(columns=genes.columns), genes], axis=1)
    moved = {}
    if standard := [one for one in movable if one.relative or one.scale]:
        values = raw_values(reference, standard)
        # What had a positive mean in training may have been no logarithm there either.
        logged = all(one.moments and one.moments[0] <= 0 for one in standard)
        scales = Scales.of(values, may_log=logged)
        shifts = [None] * len(standard) if scales.shifts is None else scales.shifts.tolist()
        for at, one in enumerate(standard):
            moved[one.name] = _matching(one, scales.centres[at], scales.spreads[at], shifts[at])
    if plain := [one for one in movable if not (one.relative or one.scale)]:
        moved |= _where_different(plain, raw_values(reference, plain))
    fine = dict(zip(moved, has_three_decimals(numbers(reference[list(moved)])), strict=True))
    return tuple(
        replace(
            one.on_scale(moved[one.name]),
            unit=one.unit if one.counts else None,
            three_decimals=bool(fine[one.name]),
        )
        if one.name in moved
        else one
        for one in inputs
    )


def standard_step(centre: float, spread: float, shift: float | None = None) -> Standardise:
    """Rounded. Without any spread, every value of the laboratory is at the centre anyway."""
    spread = float(spread) or 1.0
    return Standardise(
        significant(centre, 4, spread), significant(spread, 4), shift and significant(shift, 4)
    )


def _matching(one: Input, centre: float, spread: float, shift: float | None) -> Standardise:
    """The step that takes values of this centre and spread to the marker's `moments`."""
    assert one.moments
    mean, deviation = one.moments
    return standard_step(centre - mean * spread / deviation, spread / deviation, shift)


def _where_different(inputs: Sequence[Input], values: np.ndarray) -> dict[str, Standardise]:
    scales, steps, differing = Scales.of(values, may_log=False), {}, []
    for one, column, centre, spread in zip(
        inputs, values.T, scales.centres, scales.spreads, strict=True
    ):
        assert one.moments
        (mean, deviation), usual = one.moments, float(one.fill)
        column = column[~np.isnan(column)]
        if not spread:
            continue
        root, is_count = np.sqrt(len(column)), not (column % 1).any()
        shift, stretch = (_COUNTS_SHIFT, _COUNTS_STRETCH) if is_count else (_SHIFT, _STRETCH)
        positive = one.usual and one.usual[0] >= 0 and usual > 0 and np.median(column) > 0
        if positive and deviation > _SKEWED * mean and column.min() >= 0:
            # A few high values decide such a marker's mean, and its zero is a true zero.
            factor = float(np.median(column)) / usual
            steps[one.name] = standard_step(0, factor)
            sure = abs(np.sign(column - usual).mean()) * root > _SURE
            differs = sure and abs(np.log(factor)) > np.log(stretch)
        else:
            steps[one.name] = _matching(one, centre, spread, None)
            shifted = abs(centre - mean) / deviation > max(shift, _SURE / root)
            differs = shifted or abs(np.log(spread / deviation)) > max(
                np.log(stretch), _SURE / root
            )
        if differs:
            differing.append(one.name)
        elif is_count:
            del steps[one.name]
    return steps if 2 * len(differing) > len(steps) else {name: steps[name] for name in differing}
