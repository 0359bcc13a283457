"""Flags that several commands share. Paths and column names are flags, as Hydra chokes on them."""

import argparse
from pathlib import Path
from typing import Any

_ONE_VALUE = {
    "data": ("FILE", "CSV, TSV, Excel, Parquet, GEO series matrix or a prepared cohort"),
    "target": ("COL", "the outcome; with --time, the event"),
    "positive": ("VALUE", "the outcome's value that means disease"),
    "id": ("COL", "the patient: rows that share it never straddle a split"),
    "horizon": ("H,H", "when risk is judged, in the unit of --time; decisions refer to the first"),
    "time_unit": ("UNIT", "days, months or years: that of --time and --horizon"),
    "competing": ("VALUE,VALUE", "values of --target that rule the event out"),
    "sheet": ("NAME", "the workbook's sheet"),
    "clinical": ("FILE", "the samples' table, for a matrix with genes in rows"),
    "encoding": ("NAME", "of a text file in neither Unicode nor Windows-1252, such as cp1251"),
}
_COLUMN_LISTS = {
    "time": "follow-up time, for a survival outcome; of several, the first that is filled",
    "ignore": "columns that are not inputs",
    "confirm": "columns that look like leaks, but are true inputs",
    "reference": "the tests already in use, to be beaten; a published score is no input",
}


def add_data_flags(
    parser: argparse.ArgumentParser,
    title: str = "your own data (each is also the key dataset.NAME)",
) -> None:
    group = parser.add_argument_group(title)
    for name, (metavar, summary) in _ONE_VALUE.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=summary)
    for name, summary in _COLUMN_LISTS.items():
        group.add_argument(f"--{name}", metavar="COL,COL", action="append", help=summary)


def data_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, under their config keys.

    Column lists stay as typed: only the reader can tell a comma in a name from one between names.
    """
    given = {name: getattr(arguments, name) for name in (*_ONE_VALUE, *_COLUMN_LISTS)}
    return {f"dataset.{name}": value for name, value in given.items() if value is not None}


def add_config_arguments(parser: argparse.ArgumentParser, keys: str = "Hydra overrides") -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help=keys)
    parser.add_argument(
        "--config-dir",
        type=Path,
        metavar="DIR",
        help="your own config groups, which win over the shipped ones (default: ./conf)",
    )
