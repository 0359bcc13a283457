"""Classes as columns of numbers: one column for two classes, and one a class for more."""

import numpy as np


def class_targets(y: np.ndarray) -> np.ndarray:
    """What a regression is fitted to: a 0/1 column for each class, or just one for two."""
    indicators = np.eye(max(int(y.max()) + 1, 2))
    return np.ascontiguousarray(indicators[y, 1:] if len(indicators) == 2 else indicators[y])


def as_scores(estimates: np.ndarray) -> np.ndarray:
    """Two classes have one output, which takes no axis of its own."""
    return estimates[:, 0] if estimates.shape[1] == 1 else estimates
