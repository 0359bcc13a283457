"""`evomarker prepare`"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from evomarker.cli.flags import (
    add_config_arguments,
    add_data_flags,
    data_flags,
    refuse_overwriting,
)
from evomarker.errors import ConfigError
from evomarker.files import write_atomically

if TYPE_CHECKING:
    from evomarker.data.settings import DatasetSettings

_EXAMPLES = """examples:
  evomarker prepare --data my.xlsx --target diagnosis --positive cancer --id patient
  evomarker prepare dataset=nki70 --out data/nki70.parquet
  evomarker prepare dataset=breast --data labs.csv --diagnoses icd.csv --patients patients.csv
  evomarker prepare --write-synthetic data/synthetic"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _EXAMPLES
    add_config_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE.parquet",
        help="the prepared cohort; without it, only check",
    )
    parser.add_argument("--summary", type=Path, metavar="FILE.json", help="the overview's counts")
    add_data_flags(parser)
    group = parser.add_argument_group("a laboratory export, whose results are --data")
    group.add_argument("--diagnoses", metavar="FILE", help="patient, date and ICD code")
    group.add_argument("--patients", metavar="FILE", help="facts such as age and sex")
    group.add_argument(
        "--write-synthetic", type=Path, metavar="DIR", help="write a made-up export, and stop"
    )
    group.add_argument("--seed", type=int, default=0, metavar="N", help="of the made-up export")


def run(arguments: argparse.Namespace) -> int:
    from evomarker.data.checks.cohort_check import check_cohort
    from evomarker.data.checks.overview import overview, overview_lines
    from evomarker.data.prepared import save_cohort
    from evomarker.data.read import load_cohort

    if arguments.write_synthetic:
        return _write_synthetic(arguments)
    settings = _settings(arguments)
    _check_outputs(arguments, settings)
    cohort = load_cohort(settings)
    check = check_cohort(cohort, settings.confirm)
    print(*check.lines(), "", *overview_lines(check), sep="\n")
    if arguments.summary:
        write_atomically(
            arguments.summary, (json.dumps(overview(check), indent=2) + "\n").encode()
        )
    if arguments.out:
        save_cohort(cohort, arguments.out)
        print(f"\nWrote {arguments.out}. Give it to `evomarker study` as --data.")
    return 0


def _settings(arguments: argparse.Namespace, *first: str) -> "DatasetSettings":
    from evomarker.config.compose import compose_choices

    words = [*first, *arguments.overrides]
    settings = compose_choices(words, data_flags(arguments), arguments.config_dir).dataset
    tables = {key: path for key in ("diagnoses", "patients") if (path := getattr(arguments, key))}
    if not tables:
        return settings
    if settings.laboratory is None:
        raise ConfigError(
            "--diagnoses and --patients belong to a laboratory export. Choose its rules with "
            "dataset=laboratory, breast, melanoma or respiratory."
        )
    return settings.model_copy(
        update={"laboratory": settings.laboratory.model_copy(update=tables)}
    )


def _check_outputs(arguments: argparse.Namespace, settings: "DatasetSettings") -> None:
    from evomarker.data.formats.sources import PREPARED_KEY

    if arguments.out and arguments.out.suffix.lower() != ".parquet":
        raise ConfigError("A prepared cohort is a Parquet file. End --out in .parquet.")
    inputs = [settings.data, settings.clinical]
    if settings.laboratory:
        inputs += [settings.laboratory.diagnoses, settings.laboratory.patients]
    files = [Path(path).expanduser() for path in inputs if path]
    for out, earlier in ((arguments.out, PREPARED_KEY), (arguments.summary, b'"missing_percent"')):
        if out:
            refuse_overwriting(out, *files, earlier=earlier)


def _write_synthetic(arguments: argparse.Namespace) -> int:
    from evomarker.data.formats.csv_out import write_csv
    from evomarker.data.laboratory.synthetic import synthetic_export

    if arguments.seed < 0:
        raise ConfigError("--seed cannot be negative.")
    rules = _settings(arguments, "dataset=synthetic").laboratory
    export = synthetic_export(rules.analytes if rules else {}, arguments.seed)
    for name, table in export._asdict().items():
        path = arguments.write_synthetic / f"synthetic_{name}.csv"
        write_csv(table, path)
        print(f"Wrote {path}: {len(table):,} made-up rows")
    return 0
