"""Scaling by plausible range. The ranges come from the config, so no split leaks into another."""

from dataclasses import replace

import pandas as pd

from evomarker.data.cohort import Cohort, Note
from evomarker.data.labels import label_key
from evomarker.data.laboratory.results import KEYS
from evomarker.data.laboratory.settings import LaboratorySettings
from evomarker.errors import DataError, listing


def scaled(cohort: Cohort, units: dict[str, str], rules: LaboratorySettings) -> Cohort:
    """Each plausible range becomes 0 to 1. The unit says so, since a model's user must know."""
    listed = {key: rules.analytes[name] for key, name in rules.listed_names().items()}
    columns, units, unranged = {}, dict(units), []
    clipped: dict[str, int] = {}
    for name, values in cohort.X.select_dtypes("number").items():
        one = listed.get(label_key(name))
        if one and one.unit:
            units[name] = one.unit
        if one is None or one.range is None:
            unranged.append(name)
        elif rules.scale:
            low, high = one.range
            clipped[name] = int(((values < low) | (values > high)).sum())
            columns[name] = (values.clip(low, high) - low) / (high - low)
            units[name] = f"scaled 0 to 1 from {low:g} to {high:g} {units.get(name, '')}".strip()
    if unranged and rules.scale and rules.without_range == "error":
        raise DataError(
            f"There is no plausible range for {listing(unranged)}. Add each to {KEYS}.analytes, "
            f"as a name or an alias, or set {KEYS}.without_range to drop or keep."
        )
    most = sorted(filter(clipped.get, clipped), key=lambda name: -clipped[name])
    by_name = ", ".join(f"{name} {clipped[name]:,}" for name in most)
    notes = [
        Note("values read", sum(clipped.values()), f"clipped to their plausible range: {by_name}")
    ]
    if columns:
        notes.append(
            Note("columns read", len(columns), "scaled to 0 to 1 by their plausible range")
        )
    X = pd.DataFrame({name: columns.get(name, values) for name, values in cohort.X.items()})
    units = {name: unit for name, unit in units.items() if name in X}
    return replace(
        cohort, X=X, units=units, notes=(*cohort.notes, *(note for note in notes if note.count))
    )
