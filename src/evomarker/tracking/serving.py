"""Running MLflow's server on loopback, over the embedded store or a PostgreSQL of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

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


def serve(store: str, port: int, pages: Mapping[str, str], artifacts: Path | None = None) -> int:
    """Serve until interrupted or terminated. With `artifacts`, clients need no shared disk.

    Once the server answers, the link to each of `pages` is printed under its title.
    """
    silence_mlflow()
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    command += ["--artifacts-destination", artifacts.absolute().as_uri()] if artifacts else []
    # In the environment, a password in the address stays out of the list of processes.
    environment = {**os.environ, "MLFLOW_BACKEND_STORE_URI": store, "PYTHONWARNINGS": "ignore"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    for ending in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, ending):
            signal.signal(getattr(signal, ending), signal.default_int_handler)
    print("MLflow is starting. Ctrl-C stops it.", flush=True)
    with subprocess.Popen(command, env=environment, start_new_session=True) as server:
        try:
            while server.poll() is None and not _is_ready(port):
                time.sleep(0.2)
            for title, page in pages.items() if server.poll() is None else ():
                print(f"{title}:\n  http://{HOST}:{port}/{page}", flush=True)
            while server.poll() is None:
                time.sleep(0.5)  # On Windows, Ctrl-C does not interrupt `wait`.
            return server.returncode
        except KeyboardInterrupt:
            _stop(server.pid)
            return 0


def _is_ready(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=5)) as asked:
        asked.request("GET", "/health")
        return asked.getresponse().status == 200
    return False


def _stop(pid: int) -> None:
    """MLflow's command does not pass a signal on to the server that it starts."""
    with suppress(psutil.NoSuchProcess):
        processes = [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(processes[:1], timeout=10)


def postgres_programs() -> Path | None:
    """The folder of initdb and pg_ctl, which Debian keeps off the PATH."""
    if found := shutil.which("initdb"):
        return Path(found).parent
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


@contextmanager
def postgres(data: Path) -> Iterator[str]:
    """Run PostgreSQL on a private socket, with no TCP port, and give its address."""
    if os.name != "posix":
        raise ConfigError("evomarker server needs Linux or macOS. `evomarker ui` runs anywhere.")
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
