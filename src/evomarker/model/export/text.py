"""The model and its card as plain text."""

from evomarker.expression.describe import describe
from evomarker.model.bedside.points import points_card
from evomarker.model.card import describe_card, title
from evomarker.model.export import SIGNATURE
from evomarker.model.model import Model


def write(model: Model) -> str:
    points = [card.text()] if (card := points_card(model)) else []
    parts = (f"{title(model)}\n{SIGNATURE}.", *points, describe(model), describe_card(model))
    return "\n\n".join(parts) + "\n"


def as_comment(model: Model, mark: str) -> str:
    """The same text at the head of a program. No name can break a line, so none can escape."""
    return "\n".join(f"{mark} {line}".rstrip() for line in write(model).splitlines())
