import numpy as np
import pytest
from pages import AWKWARD, methods_study
from studies import synthetic_table

from evomarker import read_cohort


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Awkward names, two rows a patient, subgroups, a shuffle, and a leaky method."""
    table = synthetic_table(40).rename(columns=AWKWARD)
    table["ward"] = np.where(np.arange(len(table)) // 4 % 2, "<b>east", "=west")
    cohort = read_cohort(table, "diagnosis", positive="cancer", id="patient", subgroups=["ward"])
    methods = {
        "formula": "{max_markers: 2, costs: {age: 3}}",
        "linear": "{}",
        "best_marker": "{}",
        "majority": "{}",
        "peeking": "{model: linear, top_markers: {of: formula, keep: 2, leaky: true}}",
    }
    return methods_study(tmp_path_factory.mktemp("study"), cohort, methods, "permutations=1")
