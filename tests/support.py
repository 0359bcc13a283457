"""Helpers that tests in several folders share."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("EVOMARKER_SHARED", ROOT.parent / "shared"))
NO_SHARED = "set EVOMARKER_SHARED to the folder of public cohorts"


def shared_file(relative):
    """A public cohort or reference file that the repository may not hold."""
    if not (SHARED / relative).exists():
        pytest.skip(f"{relative} is absent: {NO_SHARED}")
    return SHARED / relative


def system_program(*names):
    """The first of these programs on the PATH."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not installed")
