"""One finding of the check."""

from typing import Literal

from evomarker.settings import Settings


class Leak(Settings):
    """A finding. An `evident` one stops a study until its column is ignored or confirmed."""

    kind: Literal["id", "date", "outcome", "missingness", "repeated patients", "technical"]
    column: str | None
    reason: str
    evident: bool = False
    confirmed: bool = False

    def __str__(self) -> str:
        label = (
            "Confirmed input" if self.confirmed else "Leak" if self.evident else "Possible leak"
        )
        return (
            f"{label}: {self.column!r} {self.reason}" if self.column else f"{label}: {self.reason}"
        )
