"""From scores to risks and a class. Each is an expression, which every export prints as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evomarker.expression.nodes import Constant, Defined, Equation, Node, apply
from evomarker.expression.printing import printable
from evomarker.model.scorer import evaluate, score_names
from evomarker.model.steps import Clip

# The name of the output that is the predicted class's position.
PREDICTED = "predicted"
# Bounds that keep every step finite, in a spreadsheet and a database too.
_MOST_LOG_ODDS = 600.0
_LARGEST = 1e300
_LARGEST_TYPED = 9.9e307


@dataclass(frozen=True)
class Outputs:
    """Equations over the scores, computed in order.

    Attributes:
        scores: The names by which the equations refer to the scores.
        columns: The heading of each number that a user gets, and its name here.
    """

    scores: tuple[str, ...]
    equations: tuple[Equation, ...]
    columns: Mapping[str, str]

    def compute(
        self, scores: np.ndarray, features: Mapping[Node, np.ndarray] | None = None
    ) -> dict[str, np.ndarray]:
        """The value of every name, for each row of `scores`. Only strata need the `features`."""
        most = np.finfo(float).max
        columns = scores.reshape(len(scores), len(self.scores)).T.astype(float).clip(-most, most)
        values: dict[Node, np.ndarray] = dict(zip(map(Defined, self.scores), columns, strict=True))
        values |= features or {}
        for name, node in self.equations:
            values[Defined(name)] = evaluate(node, values)
        return {node.name: one for node, one in values.items() if isinstance(node, Defined)}


@dataclass(frozen=True)
class Link:
    """Risk from score: the logistic of `intercept + slope * score`.

    With more than two classes there is an intercept for each, and softmax replaces the logistic.
    """

    slope: float = 1.0
    intercepts: tuple[float, ...] = (0.0,)

    def outputs(self, classes: Sequence[object], threshold: float = 0.0) -> Outputs:
        """The risks and the predicted class."""
        return self.outputs_at(None, classes, threshold)

    def outputs_at(
        self,
        prevalence: tuple[Sequence[float], Sequence[Node]] | None,
        classes: Sequence[object],
        threshold: float,
    ) -> Outputs:
        """`outputs`, at a prevalence that is known only when a patient is scored.

        Args:
            prevalence: The class shares that the risks refer to, and expressions for the others.
        """
        names = score_names(classes)
        scores = [self._bounds.node(Defined(name)) for name in names]
        lines = self._lines(scores)
        if prevalence:
            shifts = prevalence_shifts(*prevalence)
            lines = [apply("add", *pair) for pair in zip(lines, shifts, strict=True)]
        if len(names) == 1:
            equations = (("risk", _logistic(lines[0])), (PREDICTED, above(threshold)))
            return Outputs(names, equations, {"score": names[0], "risk": "risk"})
        columns = {
            f"{kind}_{label}": _name(kind, label)
            for kind in ("score", "risk")
            for label in classes
        }
        return Outputs(names, _highest_and_softmax(lines, classes), columns)

    def printed(self, classes: Sequence[object]) -> tuple[Equation, ...]:
        """The risks for a reader, who needs no guard against overflow, and six decimals."""
        # A move to another prevalence leaves an intercept with sixteen digits.
        short = replace(self, intercepts=tuple(round(one, 6) for one in self.intercepts))
        lines = short._lines([Defined(name) for name in score_names(classes)])
        return (("risk", _logistic(lines[0])),) if len(lines) == 1 else _softmax(lines, classes)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Each class's log odds, of more than two classes."""
        return self._columns("log odds", scores)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class."""
        if scores.ndim > 1:
            return self._columns("risk", scores)
        score = Defined("score")
        values: dict[Node, np.ndarray] = {score: self._bounds.apply(scores)}
        (line,) = self._lines([score])
        sides = (apply("neg", line), line)
        return np.column_stack([evaluate(_logistic(side), values) for side in sides])

    def score_at(self, risk: float) -> float:
        """The score of a two-class model that gives this risk."""
        return float((np.log(risk / (1 - risk)) - self.intercepts[0]) / self.slope)

    def shifted(self, old: Sequence[float], new: Sequence[float]) -> Self:
        """The link for patients with `new` class shares, from this one for `old` shares."""
        shifts = prevalence_shifts(old, [Constant(float(share)) for share in new])
        pairs = zip(self.intercepts, shifts, strict=True)
        return replace(self, intercepts=tuple(one + float(evaluate(by, {})) for one, by in pairs))

    @property
    def _bounds(self) -> Clip:
        """Beyond these a score no longer changes a risk, and could overflow."""
        if len(self.intercepts) > 1 or not self.slope:
            reach = _LARGEST / max(abs(self.slope), 1)
            return Clip(-reach, reach)
        ends = ((side * _MOST_LOG_ODDS - self.intercepts[0]) / self.slope for side in (-1, 1))
        return Clip(*sorted(_within(end, _LARGEST) for end in ends))

    def _lines(self, scores: Sequence[Node]) -> list[Node]:
        """`intercept + slope * score`, without a slope of 1 or an intercept of 0."""
        scaled = (one if self.slope == 1 else apply("mul", self.slope, one) for one in scores)
        return [
            apply("add", intercept, score) if intercept else score
            for intercept, score in zip(self.intercepts, scaled, strict=True)
        ]

    def _columns(self, kind: str, scores: np.ndarray) -> np.ndarray:
        classes = range(len(self.intercepts))
        values = self.outputs(classes).compute(scores)
        return np.column_stack([values[_name(kind, label)] for label in classes])


def above(threshold: float) -> Node:
    """1 where a two-class model predicts the positive class."""
    return apply("gt", Defined("score"), _within(threshold, _LARGEST_TYPED))


def prevalence_shifts(old: Sequence[float], new: Sequence[Node]) -> list[Node]:
    """What Bayes' rule adds to each log odds, where the markers given the class are unchanged."""
    logs: list[Node] = [apply("log", apply("div", *pair)) for pair in zip(new, old, strict=True)]
    return [apply("sub", logs[1], logs[0])] if len(logs) == 2 else logs


def _logistic(log_odds: Node) -> Node:
    return apply("div", 1, apply("add", 1, apply("exp", apply("neg", log_odds))))


def _softmax(log_odds: Sequence[Node], classes: Sequence[object]) -> tuple[Equation, ...]:
    odds, total = [Defined(_name("odds", label)) for label in classes], Defined("total odds")
    risks = (apply("div", one, total) for one in odds)
    return (
        *((one.name, apply("exp", line)) for one, line in zip(odds, log_odds, strict=True)),
        (total.name, apply("add", *odds)),
        *((_name("risk", label), risk) for label, risk in zip(classes, risks, strict=True)),
    )


def _highest_and_softmax(lines: Sequence[Node], classes: Sequence[object]) -> tuple[Equation, ...]:
    """The first class with the highest log odds, and the risks with those subtracted."""
    logits = [Defined(_name("log odds", label)) for label in classes]
    equations = [(one.name, line) for one, line in zip(logits, lines, strict=True)]
    highest: Node = logits[0]
    best: Node = Constant(0.0)
    for position, logit in enumerate(logits[1:], 1):
        names = f"best of {position + 1}", f"highest of {position + 1}"
        equations.append((names[0], apply("if", apply("gt", logit, highest), position, best)))
        equations.append((names[1], apply("max", highest, logit)))
        best, highest = map(Defined, names)
    lowered = [apply("max", apply("sub", logit, highest), -_MOST_LOG_ODDS) for logit in logits]
    return (*equations, *_softmax(lowered, classes), (PREDICTED, best))


def _name(kind: str, label: object) -> str:
    return f"{kind}({printable(label)})"


def _within(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)
