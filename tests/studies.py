"""Small synthetic studies, run from Python or as a user would."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd

from evomarker import read_cohort, run_study
from evomarker.learners.baselines.linear import LinearClassifier

COMMAND = [sys.executable, "-m", "evomarker"]
DATA_FLAGS = [
    "--data",
    "cohort.csv",
    "--target",
    "diagnosis",
    "--positive",
    "cancer",
    "--id",
    "patient",
]
THREE_FOLDS = ["split=kfold", "split.folds=3"]
LOCAL = build_opener(ProxyHandler({}))
ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parent), "COLUMNS": "200"}


def synthetic_table(n_patients=60, seed=0):
    """Two rows a patient, with a signal in the first two markers."""
    rng = np.random.default_rng(seed)
    ill = np.repeat(np.arange(n_patients) % 2, 2)
    values = rng.normal(size=(len(ill), 4)) + np.outer(ill, [1.5, -1, 0, 0])
    table = pd.DataFrame(values.round(3), columns=["CA 15-3", "LYM%", "HLA-A*02", "[bold]x"])
    return table.assign(
        age=rng.integers(30, 80, len(ill)),
        patient=np.repeat([f"SECRET-{one:03}" for one in range(n_patients)], 2),
        diagnosis=np.array(["benign", "cancer"])[ill],
    )


def synthetic_cohort(**keys):
    return read_cohort(synthetic_table(), "diagnosis", positive="cancer", id="patient", **keys)


def quick_study(out, *overrides, cohort=None, model="linear", jobs=1, **given):
    overrides = ["tracking=none"] * (not any(one.startswith("tracking") for one in overrides)) + [
        *overrides
    ]
    other_split = any(re.match("split(.kind)?=(?!.*kfold)", one) for one in overrides)
    return run_study(
        cohort or synthetic_cohort(),
        model=model,
        overrides=[*(THREE_FOLDS[:1] if other_split else THREE_FOLDS), *overrides],
        out=out,
        jobs=jobs,
        quiet=True,
        **given,
    )


def timeless(path):
    return pd.read_csv(Path(path, "results.csv"), dtype=str).drop(columns="fit_seconds")


def start(*words, cwd, **environment):
    return subprocess.Popen(
        [*COMMAND, *words],
        cwd=cwd,
        env=os.environ | ENVIRONMENT | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process, status=0):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=300)[0]
    # Python ends by the signal itself if it fell within an `exec`. A shell shows both as 130.
    assert process.returncode in (130, -signal.SIGINT), output
    assert "evomarker: interrupted." in output and "Traceback" not in output, output


def wait_for(condition, process, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(url):
    try:
        with LOCAL.open(url, timeout=5) as response:
            return response.status == 200
    except (URLError, OSError):
        return False


@contextmanager
def serving(*words, cwd, port, **environment):
    with start(*words, "--port", str(port), cwd=cwd, **environment) as server:
        try:
            wait_for(lambda: answers(f"http://127.0.0.1:{port}/health"), server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            server.communicate(timeout=60)


class Troubled(LinearClassifier):
    """Least squares that is slow, fails or kills its worker, for as long as `flag` exists."""

    flag: str = ""
    trouble: str = "raise"

    def learn(self, training, rng):
        flag = Path(self.flag)
        if self.trouble == "sleep":
            time.sleep(0.1)
        elif flag.is_file() and self.trouble == "raise":
            raise ZeroDivisionError(f"planted\n{training.X}")
        elif flag.is_file():
            if self.trouble == "die once":
                flag.unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().learn(training, rng)
