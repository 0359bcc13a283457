"""A server that is busy for a while, played by MLflow's own application on loopback."""

import os
import threading
import time

import pytest
from studies import quick_study
from werkzeug.serving import make_server

from evomarker.tracking.settings import sqlite_uri
from evomarker.tracking.store import find_runs, open_client

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:starlette")]


def test_seconds_of_refusals_lose_nothing_and_leave_no_setting(tmp_path, monkeypatch):
    store = sqlite_uri(tmp_path / "mlflow.db")
    client = open_client(store)
    monkeypatch.setenv("_MLFLOW_SERVER_FILE_STORE", store)
    monkeypatch.setenv("_MLFLOW_SERVER_ARTIFACT_ROOT", (tmp_path / "artifacts").as_uri())
    from mlflow.server import app

    spells = {"experiments/search": "503 Busy", "runs/log-batch": "429 Too Many Requests"}
    began = {}

    def busy(request, respond):
        for call, status in spells.items():
            asked = request["PATH_INFO"].endswith(call)
            if asked and time.monotonic() < began.setdefault(call, time.monotonic()) + 4:
                respond(status, [("Retry-After", "1")])
                return [b""]
        return app(request, respond)

    server = make_server("127.0.0.1", 0, busy)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        quick_study(tmp_path / "study", f"tracking.uri='http://127.0.0.1:{server.port}'")
    finally:
        server.shutdown()
        server.server_close()
    runs = find_runs(client, [client.get_experiment_by_name("table").experiment_id])
    assert began.keys() == spells.keys()
    assert [(run.info.status, "auc" in run.data.metrics) for run in runs] == [
        ("FINISHED", True)
    ] * 4
    assert not [name for name in os.environ if name.startswith("MLFLOW_HTTP")]
