"""Where a study's results come from: code, libraries and data."""

import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

from evomarker.data.prepared import dvc_hash
from evomarker.study.plan import Plan


def provenance(plan: Plan) -> dict[str, str]:
    facts = {
        "cohort": plan.cohort.name,
        "data_hash": plan.identity["data"],
        "split_hash": plan.identity["splits"],
        "config_hash": plan.digest,
        "git_commit": _git_commit(),
        "python": platform.python_version(),
        "evomarker": version("evomarker"),
        **plan.code.libraries,
    }
    if (data := plan.settings.dataset.data) and Path(data).is_file():
        facts["dvc_md5"] = dvc_hash(data)
    elif cohorts := plan.settings.dataset.cohorts:
        facts["dvc_md5"] = ", ".join(dvc_hash(Path(one.data).expanduser()) for one in cohorts)
    return facts


def _git_commit() -> str:
    """The commit of the working folder's repository, marked where it has uncommitted edits."""
    if not shutil.which("git"):
        return "none"
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "none"
