"""`evomarker study`"""

import argparse
from typing import Any

from evomarker.cli.flags import add_config_arguments, add_data_flags, data_flags
from evomarker.errors import ConfigError
from evomarker.interrupts import ctrl_c_never_lost

_EXAMPLES = """examples:
  evomarker study --data my.xlsx --target diagnosis --positive cancer --id patient
  evomarker study experiment=vanneschi2011
  evomarker study -m model=panel_linear,panel_knn fitness.alpha=0,0.1,0.2

config groups: dataset, model, fitness, split, search, tracking, compute, experiment
splits: holdout, repeated_holdout, kfold, repeated_kfold, site. Each is nested: selection, and
tuning with search=optuna, use inner folds of its training rows."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _EXAMPLES
    add_config_arguments(parser)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B,C")
    parser.add_argument("--out", metavar="DIR", help="the study folder (default: under studies/)")
    parser.add_argument("--jobs", metavar="N", type=int, help="workers (default: all cores)")
    parser.add_argument("--show-config", action="store_true", help="print the settings and stop")
    add_data_flags(parser)


@ctrl_c_never_lost()
def run(arguments: argparse.Namespace) -> int:
    from evomarker.config.compose import compose_study, compose_sweep
    from evomarker.report.render.printing import plain_console
    from evomarker.study.run import run_or_resume, show
    from evomarker.study.sweep import run_sweep

    flags = data_flags(arguments)
    given = {"out": arguments.out, "compute.jobs": arguments.jobs}
    flags |= {key: value for key, value in given.items() if value is not None}
    console = plain_console()
    words, config_dir = arguments.overrides, arguments.config_dir
    if arguments.show_config:
        problems: dict[Any, str] = {}
        if arguments.multirun:
            jobs, problems = compose_sweep(words, flags, config_dir)
            print("---\n".join(settings.as_yaml() for settings in jobs.values()), end="")
        else:
            print(compose_study(words, flags, config_dir).as_yaml(), end="")
        if problems:
            raise ConfigError("\n".join(f"{job.label}: {why}" for job, why in problems.items()))
        return 0
    if arguments.multirun:
        return 0 if run_sweep(words, flags, config_dir, console) else 1
    folder = run_or_resume(compose_study(words, flags, config_dir), console)
    show(folder, console)
    return 1 if folder.failures else 0
