"""Running MLflow's server on loopback, over the embedded store or a PostgreSQL of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from evomarker.errors import ConfigError, EvomarkerError
from evomarker.tracking.store import silence_mlflow

HOST = "127.0.0.1"


def require_free_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        raise ConfigError(
            f"Port {port} is taken or not allowed. Choose another with --port."
        ) from None


def serve(store: str, port: int, artifacts: Path | None = None) -> int:
    """Serve until interrupted or terminated. With `artifacts`, clients need no shared disk."""
    silence_mlflow()
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    command += ["--artifacts-destination", artifacts.absolute().as_uri()] if artifacts else []
    # In the environment, a password in the address stays out of the list of processes.
    environment = {**os.environ, "MLFLOW_BACKEND_STORE_URI": store, "PYTHONWARNINGS": "ignore"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    print(f"MLflow is starting at http://{HOST}:{port}. Ctrl-C stops it.", flush=True)
    with subprocess.Popen(command, env=environment, start_new_session=True) as server:
        try:
            return server.wait()
        except KeyboardInterrupt:
            os.killpg(server.pid, signal.SIGTERM)
            server.wait()
            return 0


def postgres_programs() -> Path | None:
    """The folder of initdb and pg_ctl, which Debian keeps off the PATH."""
    if found := shutil.which("initdb"):
        return Path(found).parent
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


@contextmanager
def postgres(data: Path) -> Iterator[str]:
    """Run PostgreSQL on a private socket, with no TCP port, and give its address."""
    if not (programs := postgres_programs()) or not find_spec("psycopg2"):
        raise ConfigError(
            "This needs PostgreSQL and the server extra: pip install psycopg2-binary"
        )
    owner = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    data = data.absolute()

    def run(program: str, *arguments: str) -> None:
        command = [str(programs / program), "--pgdata", str(data), *arguments]
        done = subprocess.run(
            command, user=owner, cwd="/", capture_output=True, text=True, start_new_session=True
        )
        if done.returncode:
            raise EvomarkerError(f"PostgreSQL failed in {data}: {done.stderr.strip()}")

    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory() as sockets:
        if owner:
            shutil.chown(data, owner)
            shutil.chown(sockets, owner)
        if not (data / "PG_VERSION").exists():
            run("initdb", "--username=mlflow", "--auth=trust", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", "--log", str(data / "log"), "-o", f"-h '' -k '{sockets}'")
        try:
            yield f"postgresql+psycopg2://mlflow@/postgres?host={sockets}"
        finally:
            run("pg_ctl", "stop")
