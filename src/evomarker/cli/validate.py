"""`evomarker validate`: test frozen models on an independent cohort."""

import argparse
from pathlib import Path

from evomarker.cli.flags import add_data_flags, data_flags, refuse_overwriting
from evomarker.errors import ConfigError
from evomarker.results import layout

# How this command's own results begin.
_HEADING = rb"\Amethod,model,split,"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", type=Path, metavar="MODEL|DIR", help="a model file, or a study's folder"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", required=True, help="for results.csv and report.html"
    )
    parser.add_argument(
        "--method", action="append", metavar="NAME,NAME", help="only these methods of the study"
    )
    parser.add_argument(
        "--probe-map",
        type=Path,
        metavar="FILE",
        help="a table that pairs the model's markers with this cohort's columns",
    )
    parser.add_argument(
        "--standardise",
        action="store_true",
        help="give each marker the median and spread of training, for another platform",
    )
    parser.add_argument("--no-tracking", action="store_true", help="do not log to MLflow")
    add_data_flags(parser, "the independent cohort (--horizon defaults to the model's)")


def run(arguments: argparse.Namespace) -> int:
    from pydantic import ValidationError

    from evomarker.data.settings import DatasetSettings
    from evomarker.report.printing import plain_console
    from evomarker.settings import explain
    from evomarker.validation.run import print_validation, track, validate

    try:
        dataset = DatasetSettings(**data_flags(arguments))
    except ValidationError as error:
        raise ConfigError(f"--{explain(error)}") from None
    out = arguments.out
    if out.is_file() or any((out / name).exists() for name in (layout.STUDY, layout.SWEEP)):
        raise ConfigError(
            f"--out {out} is a file or a study, which would be lost. Give a new folder."
        )
    tables = (dataset.data, dataset.clinical, arguments.probe_map)
    inputs = (Path(one) for one in tables if one)
    refuse_overwriting(out / layout.RESULTS, *inputs, earlier=_HEADING)
    validation = validate(
        arguments.models,
        dataset,
        out,
        methods=[name for entry in arguments.method or () for name in entry.split(",")],
        probe_map=arguments.probe_map,
        standardise=arguments.standardise,
    )
    console = plain_console()
    print_validation(validation, console)
    if not arguments.no_tracking and (problem := track(validation, out)):
        console.print(problem, style="yellow")
    console.print(f"\nReport: {out / layout.REPORT}", soft_wrap=True)
    return 0
