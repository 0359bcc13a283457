"""Keeping an embedded store whole when its folder is renamed, moved or copied.

MLflow records the absolute path of every artifact, and has no call that changes one. So this
edits its tables, and pyproject.toml bounds its version.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evomarker.tracking.views import OUR_TAG

ARTIFACTS = "mlruns"
_PATH_COLUMNS = {
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}
_EXPERIMENTS = """
    SELECT experiment_id, artifact_location,
        experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key = ?)
    FROM experiments"""


def local_folder(location: str) -> Path | None:
    """The folder that an artifact location names, if it is on this machine."""
    if location.startswith("file:"):
        return Path(url2pathname(urlsplit(location).path))
    return Path(location) if Path(location).is_absolute() else None


def follow_move(database: Path) -> None:
    """Point experiments that kept their artifacts beside the database to where it is now."""
    artifacts = database.parent / ARTIFACTS
    with closing(sqlite3.connect(database, timeout=20)) as store, store:
        for number, old, is_ours in store.execute(_EXPERIMENTS, [OUR_TAG]).fetchall():
            if not (then := local_folder(old or "")):
                continue
            now = artifacts if is_ours else artifacts / str(number)
            # Another program's experiment moves only if it had MLflow's default place, now gone.
            went_along = then.parts[-2:] == now.parts[-2:] and not then.parents[1].exists()
            if then.resolve() == now.resolve() or not (is_ours or went_along):
                continue
            store.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                [now.as_uri(), number],
            )
            for table, column in _PATH_COLUMNS.items() if now.exists() else ():
                store.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": now.as_uri()},
                )
