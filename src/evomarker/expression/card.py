"""The model card: what a model predicts, whom it learned from, and how well it did."""

from collections.abc import Mapping
from typing import Any

from evomarker.expression.describe import aligned
from evomarker.expression.model import Model
from evomarker.expression.printing import printable

NOTICE = "For research only. This is not a medical device."
PREVALENCE_NOTE = "Risks hold for patients like those in training, with the same class shares."
_SPELLED = {"auc": "AUC", "ppv": "PPV", "npv": "NPV", "mcc": "MCC", "evomarker": "evomarker"}


def title(model: Model) -> str:
    if outcome := model.card.get("outcome"):
        return printable(outcome)
    if len(model.classes) == 2:
        return printable(f"Risk of {model.classes[1]}")
    return f"Risk of each of {len(model.classes)} classes"


def card_rows(model: Model) -> list[tuple[str, str]]:
    """Each fact that the card holds, under a heading."""
    card = model.card
    shares = zip(model.classes, model.prevalence, strict=True)
    rows = [
        ("Method", card.get("method")),
        ("Trained on", ", ".join(f"{n} {what}" for what, n in _items(card.get("training")))),
        ("Class shares", ", ".join(f"{label}: {share:.1%}" for label, share in shares)),
        *(
            (f"Held-out {_words(metric)}", _estimate(dict(_items(estimate))))
            for metric, estimate in _items(card.get("performance"))
        ),
        ("Validation", card.get("validation")),
        *((_heading(key), value) for key, value in _items(card.get("provenance"))),
    ]
    return [(printable(heading), printable(fact)) for heading, fact in rows if fact]


def describe_card(model: Model) -> str:
    return "\n".join([*aligned(card_rows(model)), "", PREVALENCE_NOTE, NOTICE])


def _items(part: Any) -> list[tuple[str, Any]]:
    """A card may be edited by hand, so a part of the wrong shape is passed over."""
    return list(part.items()) if isinstance(part, Mapping) else []


def _words(key: str) -> str:
    return " ".join(_SPELLED.get(word, word) for word in key.split("_"))


def _heading(key: str) -> str:
    words = _words(key)
    return words if key in _SPELLED else words[:1].upper() + words[1:]


def _estimate(estimate: Mapping[str, Any]) -> str:
    mean, low, high = (
        f"{value:.3f}" if isinstance(value, int | float) and value == value else ""
        for value in map(estimate.get, ("mean", "low", "high"))
    )
    return f"{mean} ({low} to {high})" if mean and low and high else mean
