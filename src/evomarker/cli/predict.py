"""`evomarker predict`: score new patients with a saved model."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from evomarker.cli.flags import refuse_overwriting
from evomarker.errors import ConfigError, DataError, listing

if TYPE_CHECKING:
    import pandas as pd

    from evomarker.expression.model import Model

_FLAGGED = {
    "filled": "Missing, and filled in",
    "unseen": "Categories that training never saw, taken as missing",
    "out_of_range": "Outside the 1st to 99th percentile of training",
}
# One patient may well have an extreme value. Most of this many patients should not.
_ENOUGH_TO_DOUBT_UNITS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a study's models/METHOD.json")
    parser.add_argument(
        "--data", type=Path, metavar="FILE", required=True, help="a table with the model's markers"
    )
    parser.add_argument("--id", metavar="COL", help="the patient (default: the row's number)")
    parser.add_argument("--sheet", metavar="NAME", help="the workbook's sheet")
    parser.add_argument(
        "--explain",
        action="store_true",
        help="add each term's contribution, and the markers that were filled or out of range",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE.csv", required=True, help="id, score, risk, predicted"
    )


def run(arguments: argparse.Namespace) -> int:
    import pandas as pd

    from evomarker.data.csv_out import write_csv
    from evomarker.data.read import read_table
    from evomarker.data.scale import refuse_other_scale
    from evomarker.learners.storage import load_model

    refuse_overwriting(arguments.out, arguments.data, arguments.model)
    if arguments.out.suffix.lower() not in ("", ".csv", ".txt"):
        raise ConfigError("The risks are written as CSV. End --out in .csv.")
    model = load_model(arguments.model)
    table = read_table(
        arguments.data,
        sheet=arguments.sheet,
        id=arguments.id,
        columns=model.markers_,
        text=[one.name for one in model.inputs if one.levels],
    )
    notes, units, table.attrs = table.attrs["notes"], table.attrs["units"], {}
    trained = {one.name: one.unit for one in model.inputs}
    refuse_other_scale(table, units, trained, str(arguments.data))
    try:
        results = model.predictions(table)
    except DataError as error:
        raise DataError(f"{arguments.data}: {error}") from None
    results.insert(0, "id", table[arguments.id] if arguments.id else range(1, len(table) + 1))
    if arguments.explain:
        results = pd.concat([results, model.explain(table)], axis=1)
    write_csv(results, arguments.out)
    print(f"Scored {len(table):,} row{'s' * (len(table) != 1)} into {arguments.out}.")
    for note in notes:
        print(f"{note.kind.capitalize()}: {note.count:,} {note.reason}.")
    for line in _cautions(model, table):
        print(line)
    return 0


def _cautions(model: "Model", table: "pd.DataFrame") -> Iterator[str]:
    flags, markers = model.flags(table), model.markers_
    for kind, heading in _FLAGGED.items():
        if (counts := getattr(flags, kind).sum(axis=0)).any():
            most_first = [markers[at] for at in (-counts).argsort(kind="stable") if counts[at]]
            values = f"{counts.sum():,} value{'s' * int(counts.sum() != 1)}"
            yield f"{heading}: {values}, in {listing(most_first, 5)}."
    gaps = flags.filled | flags.unseen
    measured, outside = (~gaps).sum(axis=0), flags.out_of_range.sum(axis=0)
    doubtful = (outside > measured / 2) & (measured >= _ENOUGH_TO_DOUBT_UNITS)
    if doubtful.any():
        names = listing(markers[at] for at in doubtful.nonzero()[0])
        yield f"Warning: most values of {names} are outside the usual range. Check the units."
    for mask, problem in (
        (flags.filled, "are missing"),
        (flags.unseen, "are categories that the model does not know. Spell them as in training"),
    ):
        if (mostly := mask.mean(axis=0) > 0.5).any():
            names = listing(markers[at] for at in mostly.nonzero()[0])
            yield f"Warning: most values of {names} {problem}."
    if markers and (n_empty := gaps.all(axis=1).sum()):
        yield f"Warning: rows with no usable value at all, whose risk says nothing: {n_empty:,}."
    if n_undefined := model.undefined(table).sum():
        yield f"Warning: rows given the fallback, as the formula is undefined: {n_undefined:,}."
