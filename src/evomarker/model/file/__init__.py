"""The contents of a model file, and the migrations from earlier versions."""

from typing import Any

from evomarker.errors import ModelFileError

Document = dict[str, Any]


def damaged(reason: str) -> ModelFileError:
    return ModelFileError(f"is damaged ({reason}). Get a fresh copy from its study folder.")


def unknown_kind(kind: object) -> ModelFileError:
    return ModelFileError(
        f"holds a kind of model that this release does not know ({kind!r:.60}). Upgrade evomarker."
    )
