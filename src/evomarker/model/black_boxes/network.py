"""A neural network with one hidden layer."""

from typing import Literal

import numpy as np
from scipy.special import expit

from evomarker.model.black_boxes.base import BlackBox


class Network(BlackBox):
    """Passes `(x - offset) * scale` through a hidden layer and an output layer.

    With one output, that is the score. With two, the score is the second less the first. With
    more, each is a class's score.

    Attributes:
        hidden_weights: Of shape (features, units).
        output_weights: Of shape (units, outputs).
    """

    offset: np.ndarray
    scale: np.ndarray
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray
    activation: Literal["sigmoid", "tanh"] = "sigmoid"
    output: Literal["linear", "sigmoid"] = "linear"

    def score(self, matrix: np.ndarray) -> np.ndarray:
        rows = np.subtract(matrix, self.offset, order="C") * self.scale
        activate = expit if self.activation == "sigmoid" else np.tanh
        hidden = activate(rows @ self.hidden_weights + self.hidden_bias)
        outputs = hidden @ self.output_weights + self.output_bias
        if self.output == "sigmoid":
            outputs = expit(outputs)
        if outputs.shape[1] == 2:
            return outputs[:, 1] - outputs[:, 0]
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs
