"""What to say beside a figure in which patients do not all count alike."""

from collections.abc import Mapping

from evomarker.evaluation.predictions import Predictions


def weighting_note(predictions: Predictions, of_ranks: bool = False) -> str:
    """A sentence to append, or nothing. A stated prevalence changes no figure `of_ranks`."""
    ways = [] if predictions.weights.all() else ["for censoring"]
    if (prevalence := predictions.decision.prevalence) is not None and not of_ranks:
        ways.append(f"to a prevalence of {prevalence:g}")
    return f" Weighted {' and '.join(ways)}." if ways else ""


def weighting_notes(notes: Mapping[str, str]) -> str:
    """Of several sets of figures, each of which is named unless all are weighted alike."""
    if len(alike := set(notes.values())) == 1:
        return alike.pop()
    return "".join(f" {name}:{note}" for name, note in notes.items() if note)
