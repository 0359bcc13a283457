"""What each operator means, and how it is written.

Nothing is protected. A result that is not a finite number (a division by zero, the logarithm of
zero, an overflow) is undefined, held as NaN, and so is everything computed from it. The exception
is `if`, which ignores the branch it does not take. A value is true when it is above zero, and
comparisons and logic give 1 or 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce

import numpy as np


class Binding(IntEnum):
    """How tightly a written operator holds its arguments."""

    LOGIC = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    SIGN = 6
    CALL = 7


@dataclass(frozen=True)
class Operator:
    """A row of the table. One that `chains` takes two or more arguments, from left to right."""

    name: str
    arity: int
    function: Callable[..., np.ndarray]
    text: str
    binding: Binding = Binding.CALL
    chains: bool = False

    def compute(self, *arguments: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            result = reduce(self.function, arguments) if self.chains else self.function(*arguments)
        return np.where(np.isfinite(result), result, np.nan)


def _truth(test: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    def one_or_zero(*arguments: np.ndarray) -> np.ndarray:
        return np.where(reduce(np.logical_or, map(np.isnan, arguments)), np.nan, test(*arguments))

    return one_or_zero


def _choose(condition: np.ndarray, then: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(condition), np.nan, np.where(condition > 0, then, otherwise))


_TABLE = (
    Operator("add", 2, np.add, "{0} + {1}", Binding.SUM, chains=True),
    Operator("sub", 2, np.subtract, "{0} - {1}", Binding.SUM),
    Operator("mul", 2, np.multiply, "{0} * {1}", Binding.PRODUCT, chains=True),
    Operator("div", 2, np.divide, "{0} / {1}", Binding.PRODUCT),
    Operator("neg", 1, np.negative, "-{0}", Binding.SIGN),
    Operator("mean", 2, lambda a, b: (a + b) / 2, "mean({0}, {1})"),
    Operator("min", 2, np.minimum, "min({0}, {1})"),
    Operator("max", 2, np.maximum, "max({0}, {1})"),
    Operator("square", 1, np.square, "square({0})"),
    Operator("sqrt", 1, np.sqrt, "sqrt({0})"),
    Operator("log", 1, np.log, "ln({0})"),
    Operator("exp", 1, np.exp, "exp({0})"),
    Operator("sin", 1, np.sin, "sin({0})"),
    Operator("cos", 1, np.cos, "cos({0})"),
    Operator("tan", 1, np.tan, "tan({0})"),
    Operator("gt", 2, _truth(np.greater), "{0} > {1}", Binding.COMPARISON),
    Operator("lt", 2, _truth(np.less), "{0} < {1}", Binding.COMPARISON),
    Operator("le", 2, _truth(np.less_equal), "{0} <= {1}", Binding.COMPARISON),
    Operator("and", 2, _truth(lambda a, b: (a > 0) & (b > 0)), "{0} AND {1}", Binding.LOGIC, True),
    Operator("or", 2, _truth(lambda a, b: (a > 0) | (b > 0)), "{0} OR {1}", Binding.LOGIC, True),
    Operator("not", 1, _truth(lambda a: a <= 0), "NOT {0}", Binding.NOT),
    Operator("if", 3, _choose, "if({0}, {1}, {2})"),
)
OPERATORS = {operator.name: operator for operator in _TABLE}
