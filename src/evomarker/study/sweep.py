"""A sweep: one study for each combination of the listed values."""

import hashlib
import json
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from evomarker.config.compose import compose_study
from evomarker.config.overrides import expand_sweep
from evomarker.config.schema import StudySettings
from evomarker.errors import ConfigError, EvomarkerError, StudyFolderError
from evomarker.results import layout
from evomarker.study.run import STUDIES, conduct, folder_name
from evomarker.study.writing import write_json
from evomarker.tracking.mirror import Sweep

MAX_JOBS = 1000


def run_sweep(
    overrides: Sequence[str], flags: Mapping[str, Any], config_dir: Path | None, console: Console
) -> bool:
    """Run every job, whichever fail, and compare them. Returns whether all went well."""
    from evomarker.report.compare import compare_studies

    jobs = expand_sweep(overrides, config_dir)
    if len(jobs) > MAX_JOBS:
        raise ConfigError(f"The sweep has {len(jobs):,} jobs, and the limit is {MAX_JOBS:,}.")
    composed: dict[str, StudySettings] = {}
    problems: dict[str, str] = {}
    for label, words in jobs:
        try:
            composed[label] = compose_study(words, flags, config_dir)
        except ConfigError as error:
            problems[label] = str(error)
            console.print(f"{label}: {error}", style="red")
    if not composed:
        raise ConfigError("No job of the sweep can run.")
    path = next(iter(composed.values())).out or _default_folder(composed)
    sweep = Sweep(_sweep_id(path), path.name)
    folders = []
    for number, (label, settings) in enumerate(composed.items(), start=1):
        name = label or settings.name
        console.rule(f"Job {number} of {len(composed)}: {name}", align="left")
        job = settings.model_copy(
            update={"name": name, "out": path / f"{number}-{folder_name(name)}"}
        )
        try:
            folders.append(folder := conduct(job, console, sweep=sweep))
            if folder.failures:
                problems[label] = folder.failures[0].reason
        except (EvomarkerError, OSError) as error:
            problems[label] = str(error)
    if folders:
        compare_studies(folders, console, path)
    for label, problem in problems.items():
        console.print(f"Failed: {label}: {problem}", style="red")
    return not problems


def _default_folder(jobs: Mapping[str, StudySettings]) -> Path:
    """The same sweep finds the same folder, wherever it is computed or tracked."""
    described = [one.model_dump_json(exclude={"compute", "tracking"}) for one in jobs.values()]
    return STUDIES / f"sweep-{hashlib.sha256(''.join(described).encode()).hexdigest()[:8]}"


def _sweep_id(path: Path) -> str:
    record = path / layout.SWEEP
    if not record.exists():
        if (path / layout.REPORT).exists() or (path / layout.STUDY).exists():
            raise StudyFolderError(
                f"{path} holds other results. Choose another --out for the sweep."
            )
        path.mkdir(parents=True, exist_ok=True)
        write_json(record, {"format": "evomarker-sweep", "version": 1, "id": uuid.uuid4().hex})
    return str(json.loads(record.read_bytes())["id"])
