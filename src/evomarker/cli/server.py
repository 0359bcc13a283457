"""`evomarker server`"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="holds the database and artifacts"
    )
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")


def run(arguments: argparse.Namespace) -> int:
    from evomarker.tracking.serving import postgres, require_free_port, serve

    require_free_port(arguments.port)
    with postgres(arguments.folder / "postgres") as store:
        return serve(
            store, arguments.port, {"MLflow is ready": ""}, arguments.folder / "artifacts"
        )
