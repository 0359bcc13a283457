"""One method's predictions beside the outcomes, for statistics that take subsets of the rows."""

from dataclasses import dataclass

import numpy as np

from evomarker.evaluation.metrics import score_predictions
from evomarker.outcomes import TimeToEvent


@dataclass(frozen=True, eq=False)
class Predictions:
    """The arguments of `score_predictions`, and a number for each row's patient."""

    y: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    risks: np.ndarray
    weights: np.ndarray
    classes: tuple[str, ...]
    patients: np.ndarray
    survival: TimeToEvent | None = None
    prevalence: float | None = None
    benefit_at: float = 0.5

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions(
            self.y[rows],
            self.predicted[rows],
            self.scores[rows],
            self.risks[rows],
            self.weights[rows],
            self.classes,
            self.patients[rows],
            None if self.survival is None else self.survival.take(rows),
            self.prevalence,
            self.benefit_at,
        )

    def metrics(self) -> dict[str, float]:
        return score_predictions(
            self.y,
            self.predicted,
            self.scores,
            self.risks,
            self.weights,
            self.classes,
            self.survival,
            self.prevalence,
            benefit_at=self.benefit_at,
        )
