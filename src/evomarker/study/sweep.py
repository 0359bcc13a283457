"""A sweep: one study for each combination of the listed values."""

import hashlib
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from evomarker.config.compose import compose_study
from evomarker.config.overrides import expand_sweep
from evomarker.config.schema import StudySettings
from evomarker.errors import ConfigError, EvomarkerError, StudyFolderError
from evomarker.results import layout
from evomarker.results.folder import read_record
from evomarker.results.records import SweepRecord
from evomarker.study.fitting import reason_for
from evomarker.study.run import STUDIES, conduct, folder_name
from evomarker.study.writing import write_json
from evomarker.tracking.mirror import Sweep


def run_sweep(
    overrides: Sequence[str], flags: Mapping[str, Any], config_dir: Path | None, console: Console
) -> bool:
    """Run every job, whichever fail, and compare them. Returns whether all went well."""
    from evomarker.report.compare import compare_studies

    composed, problems = _compose_jobs(overrides, flags, config_dir, console)
    path = next(iter(composed.values())).out or _default_folder(composed)
    record = _enrol(path, composed)
    sweep = Sweep(record.id, path.name)
    folders = []
    for count, (label, settings) in enumerate(composed.items(), start=1):
        name = label or settings.name
        console.rule(f"Job {count} of {len(composed)}: {name}", align="left")
        out = path / f"{record.jobs.index(label) + 1}-{folder_name(name)}"
        try:
            job = settings.model_copy(update={"name": name, "out": out})
            folders.append(folder := conduct(job, console, sweep=sweep))
            if folder.failures:
                problems[name] = folder.failures[0].reason
        except Exception as error:
            problems[name] = reason_for(error)
    if folders:
        compare_studies(folders, console, path)
    for label, problem in problems.items():
        console.print(f"Failed: {label}: {problem}", style="red")
    return not problems


def _compose_jobs(
    overrides: Sequence[str], flags: Mapping[str, Any], config_dir: Path | None, console: Console
) -> tuple[dict[str, StudySettings], dict[str, str]]:
    """By label, the jobs that can run, and what is wrong with each of the others."""
    composed, problems = {}, {}
    for label, words in expand_sweep(overrides, config_dir):
        try:
            composed[label] = compose_study(words, flags, config_dir)
        except EvomarkerError as error:
            problems[label] = str(error)
    if not composed:
        raise ConfigError(f"No job of the sweep can run. {next(iter(problems.values()))}")
    for label, problem in problems.items():
        console.print(f"{label}: {problem}", style="red")
    return composed, problems


def _default_folder(jobs: Mapping[str, StudySettings]) -> Path:
    """The same sweep finds the same folder, wherever it is computed or tracked."""
    described = [one.model_dump_json(exclude={"compute", "tracking"}) for one in jobs.values()]
    return STUDIES / f"sweep-{hashlib.sha256(''.join(described).encode()).hexdigest()[:8]}"


def _enrol(path: Path, labels: Iterable[str]) -> SweepRecord:
    """A job keeps its number, and so its folder, when the sweep is run again with other values."""
    if (file := path / layout.SWEEP).exists():
        record = read_record(file, SweepRecord)
    elif (path / layout.REPORT).exists() or (path / layout.STUDY).exists():
        raise StudyFolderError(f"{path} holds other results. Choose another --out for the sweep.")
    else:
        record = SweepRecord(id=uuid.uuid4().hex)
    record = record.model_copy(update={"jobs": tuple(dict.fromkeys([*record.jobs, *labels]))})
    write_json(file, record.model_dump(mode="json"))
    return record
