"""A sweep: one study for each combination of the listed values."""

import hashlib
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from evomarker.config.compose import compose_sweep
from evomarker.config.overrides import Job
from evomarker.config.schema import StudySettings
from evomarker.errors import StudyFolderError
from evomarker.files import keep_out_of_git
from evomarker.results import layout
from evomarker.results.folder import read_record
from evomarker.results.records import SweepRecord
from evomarker.study.fitting import reason_for
from evomarker.study.run import STUDIES, folder_name, run_or_resume
from evomarker.study.writing import write_json
from evomarker.tracking.mirror import Sweep


def run_sweep(
    overrides: Sequence[str], flags: Mapping[str, Any], config_dir: Path | None, console: Console
) -> bool:
    """Run every job, whichever fail, and compare them. Returns whether all went well."""
    from evomarker.report.study.compare import compare_studies

    composed, problems = compose_sweep(overrides, flags, config_dir)
    for label, problem in problems.items():
        console.print(f"{label}: {problem}", style="red")
    path = next(iter(composed.values())).out or _default_folder(composed)
    record = _register_jobs(path, [job.label for job in composed])
    sweep = Sweep(record.id, path.name)
    folders = []
    for count, (job, settings) in enumerate(composed.items(), start=1):
        number = record.jobs.index(job.label) + 1
        name = job.public_label(number) or settings.name
        console.rule(f"Job {count} of {len(composed)}: {name}", align="left")
        own = {"name": name, "out": path / f"{number}-{folder_name(name)}"}
        try:
            folders.append(
                folder := run_or_resume(settings.model_copy(update=own), console, sweep=sweep)
            )
            if folder.failures:
                problems[name] = folder.failures[0].reason
        except Exception as error:
            problems[name] = reason_for(error)
    if folders:
        compare_studies(folders, console, path)
    for label, problem in problems.items():
        console.print(f"Failed: {label}: {problem}", style="red")
    return not problems


def _default_folder(jobs: Mapping[Job, StudySettings]) -> Path:
    """The same sweep finds the same folder, wherever it is computed or tracked."""
    described = [one.model_dump_json(exclude={"compute", "tracking"}) for one in jobs.values()]
    return STUDIES / f"sweep-{hashlib.sha256(''.join(described).encode()).hexdigest()[:8]}"


def _register_jobs(path: Path, labels: Iterable[str]) -> SweepRecord:
    """A job keeps its number, and so its folder, when the sweep is run again with other values."""
    if (file := path / layout.SWEEP).exists():
        record = read_record(file, SweepRecord)
    elif (path / layout.REPORT).exists() or (path / layout.STUDY).exists():
        raise StudyFolderError(f"{path} holds other results. Choose another --out for the sweep.")
    else:
        record = SweepRecord(id=uuid.uuid4().hex)
    record = record.model_copy(update={"jobs": tuple(dict.fromkeys([*record.jobs, *labels]))})
    keep_out_of_git(path, f"/{layout.SWEEP}\n")
    write_json(file, record.model_dump(mode="json"))
    return record
