"""Helpers that tests in several folders share."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def shared_file(relative):
    """A public cohort or reference file that the repository may not hold."""
    path = Path(os.environ.get("EVOMARKER_SHARED", ROOT.parent / "shared")) / relative
    if not path.exists():
        pytest.skip(f"{relative} is absent: set EVOMARKER_SHARED to the folder of public cohorts")
    return path


def system_program(*names):
    """The first of these programs on the PATH. `make test-full` fails where none is there."""
    for name in names:
        if found := shutil.which(name):
            return found
    give_up = pytest.fail if os.environ.get("EVOMARKER_TEST_FULL") else pytest.skip
    return give_up(f"{names[0]} is not installed")
