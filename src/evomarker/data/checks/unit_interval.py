"""Values scaled to 0 to 1 and values in laboratory units must never be taken for each other."""

from collections.abc import Mapping

import pandas as pd

from evomarker.errors import DataError, listing

SCALED = "scaled 0 to 1"


def refuse_other_scale(
    table: pd.DataFrame, units: Mapping[str, str], trained: Mapping[str, str | None], source: str
) -> None:
    """`units` are those that the table states, if any, and `trained` those of the model."""
    scaled = {name for name, unit in trained.items() if unit and unit.startswith(SCALED)}
    numbers = table[[name for name in table.columns if name in scaled]].select_dtypes("number")
    if raw := numbers.columns[((numbers < 0) | (numbers > 1)).any()].tolist():
        raise DataError(
            f"The model takes {listing(raw, 5)} {SCALED}, and {source} has values beyond that. "
            "Scale them as the model's units say, or train on a cohort prepared with "
            "dataset.laboratory.ranges=clip, which keeps the laboratory's units."
        )
    given = [name for name, unit in units.items() if unit.startswith(SCALED) and name in table]
    if unwanted := [name for name in given if name not in scaled]:
        raise DataError(
            f"{source} has {listing(unwanted, 5)} {SCALED}, and the model does not take that. "
            "Prepare it with dataset.laboratory.ranges=clip."
        )
