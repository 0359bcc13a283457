"""The results of a study that hold no patient's rows, in a folder that may be shared.

DVC deletes a stage's outputs before it runs. So a stage's output is this folder, and the study's
own folder, where an interrupted run left its fits, is out of DVC's hands.
"""

from pathlib import Path

from evomarker.errors import ConfigError
from evomarker.files import HASHES, is_replaceable, write_output
from evomarker.results import layout
from evomarker.results.folder import StudyFolder, model_file_at
from evomarker.study.writing import json_bytes

SCORES = "scores.json"


def require_publishable(target: Path, out: Path | None) -> None:
    """Call this before the study runs."""
    if (
        target.is_file()
        or layout.holds_study(target)
        or (out and out.resolve() == target.resolve())
    ):
        raise ConfigError(f"--publish needs a folder of its own, and {target} is not one.")


def publish(study: StudyFolder, target: Path) -> None:
    """Copy the report, results and models, and write the few scores that fit in a DVC table."""
    files = [study.path / name for name in (layout.REPORT, layout.RESULTS, layout.METRICS)]
    for method in study.methods:
        if (refit := study.fit(method, None)) and not refit.holds_rows:
            fronts = (layout.front_name(method, place) for place in range(len(refit.front)))
            stems = (study.path / layout.MODELS / name for name in (method, *fronts))
            files += filter(None, map(model_file_at, stems))
    contents = {target / file.relative_to(study.path): file.read_bytes() for file in files}
    contents[target / SCORES] = json_bytes(_scores(study))
    for earlier in (target / layout.MODELS).glob("*"):
        if earlier not in contents and earlier.name != HASHES and is_replaceable(earlier, "study"):
            earlier.unlink()
    for path, content in contents.items():
        write_output(path, content, "study")


def _scores(study: StudyFolder) -> dict[str, dict[str, float]]:
    return {
        method: {
            metric: round(measured[metric]["mean"], 4)
            for metric in (study.primary_metric, "auc")
            if metric in measured
        }
        for method, measured in study.performance.items()
        if method in study.methods
    }
