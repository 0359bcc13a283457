"""From a document of format version 1 to one of version 2."""

from evomarker.model.file import Document
from evomarker.outcomes import OutcomeDefinition


def upgraded(document: Document) -> Document:
    """Version 1 knew its outcome only by its labels, and by the column's name in the card."""
    target = document["card"].get("outcome")
    labels = [str(label) for label in document["classes"]]
    outcome = OutcomeDefinition.from_version_1(str(target or ""), labels)
    return document | {
        "outcome": outcome.as_json(),
        "link": {"kind": "logistic", **document["link"]},
        "scorer": {"kind": "expressions", **document["scorer"]},
    }
