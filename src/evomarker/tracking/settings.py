"""Where runs are recorded."""

import os
from pathlib import Path

from evomarker.errors import ConfigError
from evomarker.files import project_folder
from evomarker.settings import Settings

SQLITE = "sqlite:///"


def sqlite_uri(database: Path) -> str:
    """SQLAlchemy 2.1 reads a path as percent-quoted and 2.0 does not, so it writes the address."""
    from sqlalchemy import URL, make_url

    path = database.absolute().as_posix()
    uri = URL.create("sqlite", database=path).render_as_string()
    if make_url(uri).database != path:
        raise ConfigError(f"SQLAlchemy needs version 2.1 to open a path with a ?, such as {path}.")
    return uri


class TrackingSettings(Settings):
    enabled: bool = True
    uri: str | None = None
    experiment: str | None = None
    upload_rows: bool = False

    def store(self) -> str:
        given = self.uri or os.environ.get("MLFLOW_TRACKING_URI")
        return given or sqlite_uri(project_folder() / "mlflow.db")
