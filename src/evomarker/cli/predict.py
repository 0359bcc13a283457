"""`evomarker predict`: score new patients with a saved model."""

import argparse
from pathlib import Path

from evomarker.cli.flags import refuse_overwriting
from evomarker.errors import ConfigError, DataError

# How this command's own output begins.
_HEADING = rb'\A"?id"?,"?score(_|"?,"?risk)'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a study's models/METHOD.json")
    parser.add_argument(
        "--data", type=Path, metavar="FILE", required=True, help="a table with the model's markers"
    )
    parser.add_argument("--id", metavar="COL", help="the patient (default: the row's number)")
    parser.add_argument("--sheet", metavar="NAME", help="the workbook's sheet")
    parser.add_argument(
        "--clinical",
        type=Path,
        metavar="FILE",
        help="the samples' table, for a matrix with genes in rows",
    )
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

    from evomarker.data.checks.unit_interval import refuse_other_scale
    from evomarker.data.formats.csv_out import write_csv
    from evomarker.data.read import read_table
    from evomarker.model.cautions import batch_cautions
    from evomarker.model.storage import load_model

    inputs = filter(None, (arguments.data, arguments.clinical, arguments.model))
    refuse_overwriting(arguments.out, *inputs, earlier=_HEADING)
    if arguments.out.suffix.lower() not in ("", ".csv", ".txt"):
        raise ConfigError("The risks are written as CSV. End --out in .csv.")
    model = load_model(arguments.model)
    table = read_table(
        arguments.data,
        sheet=arguments.sheet,
        clinical=arguments.clinical,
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
        print(f"{note}.")
    if n_repeated := results["id"].duplicated().sum():
        print(f"Rows with the id of an earlier row, each scored by itself: {n_repeated:,}.")
    for line in batch_cautions(model, table):
        print(line)
    return 0
