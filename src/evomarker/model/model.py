"""A fitted model: steps for each marker, then a scorer, then outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from evomarker.errors import ConfigError, DataError, EvomarkerError, listing
from evomarker.expression.nodes import Equation
from evomarker.model.explain import Flags, flag_values, named_terms
from evomarker.model.inputs import Input, feature_matrix, raw_values
from evomarker.model.outputs import PREDICTED, Link, Outputs
from evomarker.model.scorer import Expressions, Scorer
from evomarker.outcomes import OutcomeDefinition

Label = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Model:
    """All that is needed to score a new patient from raw, named markers.

    Attributes:
        classes: The outcome's labels. Of two, the second is the positive class.
        threshold: The score above which the positive class is predicted. With more than two
            classes the highest risk wins.
        prevalence: Each class's share of the training rows.
        card: Facts for the reader, as plain JSON: method, outcome, performance, provenance.
        outcome: What was predicted, and how its column was read. A learner that was fitted by
            itself, outside a study, cannot know that.
        stated_prevalence: The class shares that the risks were moved to, if they were.
    """

    inputs: tuple[Input, ...]
    scorer: Scorer
    link: Link
    classes: tuple[Label, ...]
    threshold: float
    prevalence: tuple[float, ...]
    card: Mapping[str, Any] = field(default_factory=dict)
    outcome: OutcomeDefinition | None = None
    stated_prevalence: tuple[float, ...] | None = None

    @property
    def markers_(self) -> list[str]:
        return [one.name for one in self.inputs]

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.classes)

    @property
    def readable(self) -> bool:
        return isinstance(self.scorer, Expressions)

    @property
    def expressions(self) -> Expressions:
        """The scorer of a readable model."""
        if not isinstance(self.scorer, Expressions):
            raise EvomarkerError(
                "This model is a black box, so it has no formula to print or export. "
                "`evomarker predict` scores patients with it."
            )
        return self.scorer

    @property
    def formula_(self) -> str:
        if not isinstance(self.scorer, Expressions):
            raise AttributeError("This model is not readable, so it has no formula.")
        return self.scorer.text(self.classes)

    @cached_property
    def outputs(self) -> Outputs:
        return self.link.outputs(self.classes, self.threshold)

    @property
    def score_equations(self) -> tuple[Equation, ...]:
        return self.expressions.named(self.classes)

    @property
    def risk_equations(self) -> tuple[Equation, ...]:
        return self.link.printed(self.classes)

    @property
    def fallback(self) -> float:
        return self.expressions.fallback

    def risk_at(self, score: float) -> float:
        """The risk that a two-class model gives for this score."""
        return float(self.link.probabilities(np.array([score]))[0, 1])

    @property
    def risk_prevalence(self) -> tuple[float, ...]:
        """The class shares that the risks refer to."""
        return self.stated_prevalence or self.prevalence

    def at_prevalence(self, prevalence: float | Sequence[float]) -> Self:
        """The model for patients among whom the classes have other shares.

        Risks move by Bayes' rule, which assumes that cases and controls each look as they did in
        training. Scores stay as they are, and so does a two-class model's threshold.

        Args:
            prevalence: The positive class's share, or a share for each of `classes`.
        """
        shares = np.array(prevalence, float, ndmin=1)
        if len(shares) == 1 and len(self.classes) == 2:
            shares = np.array([1 - shares[0], shares[0]])
        if len(shares) != len(self.classes) or not (
            shares.min() > 0 and abs(shares.sum() - 1) < 0.011
        ):
            raise ConfigError(
                "A prevalence is a share above 0 and below 1, such as 0.01 for 1%."
                if len(self.classes) == 2
                else f"Give a share above 0 for each of {listing(self.classes)}, in that order. "
                "They must add up to 1."
            )
        stated = tuple((shares / shares.sum()).tolist())
        link = self.link.shifted(self.risk_prevalence, stated)
        return replace(self, link=link, stated_prevalence=stated)

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """The scorer's features for each row."""
        raw = raw_values(_by_name(table), self.inputs)
        return feature_matrix(raw, self.inputs, self.scorer.features)

    def scores(self, table: pd.DataFrame) -> np.ndarray:
        return self.scorer.score(self.matrix(table))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """The position in `classes` that each score predicts."""
        return self.outputs.compute(scores)[PREDICTED].astype(int)

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.decide(self.scores(table))]

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        return self.link.probabilities(self.scores(table))

    def predictions(self, table: pd.DataFrame) -> pd.DataFrame:
        """`score`, `risk` and `predicted`; with more classes, `score_CLASS` and `risk_CLASS`."""
        values = self.outputs.compute(self.scores(table))
        columns = {heading: values[name] for heading, name in self.outputs.columns.items()}
        predicted = self.classes_[values[PREDICTED].astype(int)]
        return pd.DataFrame({**columns, "predicted": predicted}, index=table.index)

    def flags(self, table: pd.DataFrame) -> Flags:
        """Which values are missing, of an unseen category, or outside the usual range."""
        return flag_values(_by_name(table), self.inputs)

    def undefined(self, table: pd.DataFrame) -> np.ndarray:
        """True for patients who get the fallback score, as the formula has no value for them."""
        if not isinstance(self.scorer, Expressions):
            return np.zeros(len(table), bool)
        return np.isnan(self.scorer.values(self.matrix(table), self.scorer.scores)).any(axis=1)

    def explain(self, table: pd.DataFrame) -> pd.DataFrame:
        """The terms that add up to each score, and the names of the markers that are flagged.

        `filled`, `unseen` and `out_of_range` are as in `Flags`. A black box has only those.
        """
        flags = self.flags(table)
        kinds = ("filled", "unseen", "out_of_range")
        flagged = pd.DataFrame({kind: flags.names(getattr(flags, kind)) for kind in kinds})
        if isinstance(self.scorer, Expressions):
            headings, nodes = zip(*named_terms(self.scorer, self.classes), strict=True)
            terms = pd.DataFrame(self.scorer.values(self.matrix(table), nodes), columns=headings)
            flagged = pd.concat([terms, flagged.assign(undefined=self.undefined(table))], axis=1)
        return flagged.set_axis(table.index)


def _by_name(table: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise DataError("A model finds its markers by name. Pass a pandas DataFrame.")
    return table.rename(columns=str)
