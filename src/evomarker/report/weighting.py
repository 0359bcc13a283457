"""What to say beside a figure in which patients do not all count alike."""

from evomarker.evaluation.predictions import Predictions


def weighting_note(predictions: Predictions, of_ranks: bool = False) -> str:
    """A sentence to append, or nothing. A stated prevalence changes no figure `of_ranks`."""
    ways = [] if predictions.weights.all() else ["for censoring"]
    if (prevalence := predictions.decision.prevalence) is not None and not of_ranks:
        ways.append(f"to a prevalence of {prevalence:g}")
    return f" Weighted {' and '.join(ways)}." if ways else ""
