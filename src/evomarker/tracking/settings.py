"""Where runs are recorded."""

import os
from pathlib import Path
from urllib.parse import quote

from evomarker.settings import Settings

SQLITE = "sqlite:///"


def sqlite_uri(database: Path) -> str:
    """Unquoted, a ? or % in the path would silently open another database."""
    return SQLITE + quote(database.absolute().as_posix(), safe="/:")


class TrackingSettings(Settings):
    enabled: bool = True
    uri: str | None = None
    experiment: str | None = None
    upload_rows: bool = False

    def store(self) -> str:
        return self.uri or os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(Path("mlflow.db"))
