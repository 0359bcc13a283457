"""What every unreadable scorer has."""

from dataclasses import dataclass
from typing import dataclass_transform

import numpy as np

from evomarker.expression.nodes import Feature


@dataclass_transform(frozen_default=True, eq_default=False)
class _Frozen:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)


class BlackBox(_Frozen):
    """Base of the unreadable scorers.

    A subclass's fields are NumPy arrays, numbers or strings, so that it is stored without
    pickling. Its key in `KINDS` and the names of its fields are part of the file format.
    """

    features: tuple[Feature, ...]

    @property
    def holds_rows(self) -> bool:
        """Whether training patients' values can be read back from the arrays."""
        return False

    def score(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError
