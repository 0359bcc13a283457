"""The model and its card as plain text."""

from evomarker.expression.describe import describe
from evomarker.model.card import describe_card, title
from evomarker.model.export import SIGNATURE
from evomarker.model.model import Model


def write(model: Model) -> str:
    return f"{title(model)}\n{SIGNATURE}.\n\n{describe(model)}\n\n{describe_card(model)}\n"


def as_comment(model: Model, mark: str) -> str:
    """The same text at the head of a program. No name can break a line, so none can escape."""
    return "\n".join(f"{mark} {line}".rstrip() for line in write(model).splitlines())
