import os
import signal

import pytest
from hypothesis import settings
from support import NO_SHARED, SHARED

from evomarker.tracking.store import silence_mlflow

silence_mlflow()
os.environ["DVC_NO_ANALYTICS"] = "1"
for name in ("TRACKING_URI", "EXPERIMENT_NAME", "EXPERIMENT_ID"):
    os.environ.pop(f"MLFLOW_{name}", None)
# A shell starts a background job with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50
)
settings.load_profile("seeded")


def forbid_skip(report):
    """In `make test-full`, only tests on the shared cohorts may skip, and only without them."""
    if (
        os.environ.get("EVOMARKER_TEST_FULL")
        and report.skipped
        and not hasattr(report, "wasxfail")
    ):
        reason = report.longrepr[-1]
        if SHARED.exists() or NO_SHARED not in reason:
            report.outcome, report.longrepr = "failed", f"make test-full skips nothing. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))
