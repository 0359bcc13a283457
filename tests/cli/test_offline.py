"""No command reaches past this machine. An audit hook records, and stops, any attempt."""

import pytest
from studies import (
    DATA_FLAGS,
    THREE_FOLDS,
    answers,
    finish,
    free_port,
    serving,
    start,
    synthetic_table,
)

from evomarker.tracking.store import OFFLINE

pytestmark = pytest.mark.slow

WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "localhost"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0] or "localhost"
    else:
        return
    with open(os.environ["HOSTS_LOG"], "a") as log:
        print(host or "0.0.0.0", file=log)
    if host not in ("localhost", "127.0.0.1", "::1"):
        raise PermissionError(f"the test forbids {host}")

sys.addaudithook(watch)
"""


@pytest.fixture
def watched(tmp_path, monkeypatch):
    # MLflow behaves differently under CI and pytest, and the product must switch it off itself.
    for name in (*OFFLINE, "CI", "PYTEST_CURRENT_TEST", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    return {"PYTHONPATH": str(tmp_path), "HOSTS_LOG": str(tmp_path / "hosts")}


def test_every_command_stays_on_loopback(tmp_path, watched):
    synthetic_table().to_csv(tmp_path / "cohort.csv", index=False)
    commands = [
        ["init"],
        ["prepare", *DATA_FLAGS, "--out", "cohort.parquet"],
        ["study", *DATA_FLAGS, *THREE_FOLDS, "model=linear", "--out", "study"],
        ["report", "study"],
        ["predict", "study/models/linear.json", "--data", "cohort.csv", "--out", "risks.csv"],
        ["export", "study/models/linear.json", "--format", "html", "--out", "calculator.html"],
        ["validate", "study", *DATA_FLAGS, "--out", "validation"],
    ]
    for words in commands:
        finish(start(*words, cwd=tmp_path, **watched))
    with serving("ui", cwd=tmp_path, port=free_port(), **watched) as address:
        assert answers(address)
        assert answers(f"{address}/api/2.0/mlflow/experiments/get-by-name?experiment_name=cohort")
    assert not answers(address)
    hosts = set((tmp_path / "hosts").read_text().split())
    assert "127.0.0.1" in hosts
    assert hosts <= {"localhost", "127.0.0.1", "::1"}
