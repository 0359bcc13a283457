"""A network of tanh units with linear outputs, trained by L-BFGS and stopped on validation rows.

Weights are one vector: a row of input weights for each unit, then a row of unit weights for each
output, then the outputs' biases. The last input is a constant 1.
"""

from typing import NamedTuple

import numpy as np

from evomarker.compiled import VECTOR_MATH, kernel
from evomarker.learners.panel.regressor import Blocks, Hyperparameter, Regressor
from evomarker.learners.training import Training
from evomarker.model.black_boxes.network import Network
from evomarker.model.scorer import Scorer
from evomarker.stats.folds import hold_out

VALIDATION_SHARE = 0.3
DECAY = 1e-3
# Training ends once the steps exceed both this count and 1.5 times the best step.
LEAST_STEPS = 30
_MOST_STEPS = 500
_MOST_UNITS = 100
_REMEMBERED_STEPS = 5
_ONE = np.float32(1)


class _Rows(NamedTuple):
    """Some patients, a column each, with room for the network's values on them."""

    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    hidden: np.ndarray
    outputs: np.ndarray


class NeuralNetwork(Regressor):
    """One hidden layer, on standardised features. Validation rows are grouped by patient."""

    hyperparameters = (Hyperparameter("hidden_units", 5, _MOST_UNITS, whole=True),)

    def __init__(self, training: Training, n_folds: int, rng: np.random.Generator) -> None:
        super().__init__(training, n_folds, rng)
        everyone, groups = np.arange(len(self.y)), training.groups[self.order]
        self._splits = []
        for rows in [*(np.delete(everyone, fold) for fold in self.folds), everyone]:
            held = hold_out(self.y[rows], groups[rows], VALIDATION_SHARE, rng)
            self._splits.append((rows[~held], rows[held] if held.any() else rows))
        # Candidates start from the same numbers, so that luck tells less between them.
        self._noise = rng.standard_normal((_MOST_UNITS, len(self.values) + 1), np.float32)
        self._output_noise = rng.standard_normal((len(self.targets), _MOST_UNITS))

    def held_out_blocks(self, columns: np.ndarray, *settings: float) -> Blocks:
        inputs, start = self._prepare(columns, n_units := int(settings[0]))
        for rows, split in zip(self.folds, self._splits, strict=False):
            held_out = self._rows(inputs, np.arange(rows.start, rows.stop), n_units)
            _forward(self._train(inputs, start, n_units, *split), held_out)
            yield rows, held_out.outputs.T

    def fit(self, columns: np.ndarray, *settings: float) -> Scorer:
        inputs, start = self._prepare(columns, n_units := int(settings[0]))
        best = self._train(inputs, start, n_units, *self._splits[-1]).astype(float)
        first, second, bias = np.split(best, [n_units * len(inputs), -len(self.targets)])
        first, second = first.reshape(n_units, -1).T.copy(), second.reshape(-1, n_units).T.copy()
        features, offset, scale = self.reading(columns)
        return Network(features, offset, scale, first[:-1], first[-1], second, bias, "tanh")

    def _prepare(self, columns: np.ndarray, n_units: int) -> tuple[np.ndarray, np.ndarray]:
        """The inputs, and the starting weights."""
        inputs = np.concatenate([self.values[columns], np.ones_like(self.values[:1])])
        first = self._noise[:n_units, np.append(columns, -1)] / (2 * np.sqrt(len(inputs)))
        second = self._output_noise[:, :n_units] / np.sqrt(n_units)
        prevalence = self.targets @ self.weights / len(self.y)
        return inputs, np.concatenate([first.ravel(), second.ravel(), prevalence], dtype="f4")

    def _rows(self, inputs: np.ndarray, rows: np.ndarray, n_units: int) -> _Rows:
        targets = self.targets.take(rows, axis=1).astype(np.float32)
        weights, hidden = self.weights[rows].astype("f4"), np.empty((n_units, len(rows)), "f4")
        return _Rows(inputs.take(rows, axis=1), targets, weights, hidden, np.empty_like(targets))

    def _train(
        self,
        inputs: np.ndarray,
        start: np.ndarray,
        n_units: int,
        fitting_rows: np.ndarray,
        validation_rows: np.ndarray,
    ) -> np.ndarray:
        """The weights that did best on the validation rows."""
        fitting = self._rows(inputs, fitting_rows, n_units)
        validation = self._rows(inputs, validation_rows, n_units)
        point, gradient = start.copy(), np.empty_like(start)
        history = np.zeros((2, _REMEMBERED_STEPS, len(start)), np.float32)
        loss = _loss_and_gradient(point, gradient, fitting)
        best, least_error, best_step = start, np.inf, 0
        for step in range(_MOST_STEPS):
            previous, loss = loss, _descend(point, gradient, loss, history, step, fitting)
            if (error := _forward(point, validation)) < least_error:
                best, least_error, best_step = point.copy(), error, step + 1
            if loss >= previous or step >= max(LEAST_STEPS, 1.5 * best_step):
                break
        return best


@kernel(fastmath=VECTOR_MATH)
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-4 of tanh. Unlike tanh, it is vectorised."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    square, constant = x * x, np.float32(135135)
    above = ((square + np.float32(378)) * square + np.float32(17325)) * square + constant
    below = ((np.float32(28) * square + np.float32(3150)) * square + np.float32(62370)) * square
    return x * above / (below + constant)


@kernel(fastmath=VECTOR_MATH)
def _dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@kernel(fastmath=VECTOR_MATH)
def _add_multiple(total: np.ndarray, factor: np.float32, vector: np.ndarray) -> None:
    for index in range(len(total)):
        total[index] += factor * vector[index]


@kernel(fastmath=VECTOR_MATH)
def _forward(point: np.ndarray, rows: _Rows) -> float:
    """Fill `hidden` and `outputs`, and return half the weighted sum of squared errors."""
    inputs, targets, weights, hidden, outputs = rows
    n_first, flat = len(hidden) * len(inputs), hidden.reshape(hidden.size)
    np.dot(point[:n_first].reshape(len(hidden), len(inputs)), inputs, hidden)
    for index in range(len(flat)):
        flat[index] = _tanh(flat[index])
    second = point[n_first : len(point) - len(outputs)]
    np.dot(second.reshape(len(outputs), len(hidden)), hidden, outputs)
    error = 0.0
    for output in range(len(outputs)):
        bias = point[len(point) - len(outputs) + output]
        for row in range(len(weights)):
            outputs[output, row] += bias
            error += weights[row] * (outputs[output, row] - targets[output, row]) ** 2
    return error / 2


@kernel(fastmath=VECTOR_MATH)
def _loss_and_gradient(point: np.ndarray, gradient: np.ndarray, rows: _Rows) -> float:
    """Backpropagation. The derivatives by `outputs` and `hidden` overwrite their values."""
    error = _forward(point, rows)
    inputs, targets, weights, hidden, outputs = rows
    n_units, n_outputs, n_first = len(hidden), len(outputs), len(hidden) * len(inputs)
    for output in range(n_outputs):
        total = np.float32(0)
        for row in range(len(weights)):
            outputs[output, row] = weights[row] * (outputs[output, row] - targets[output, row])
            total += outputs[output, row]
        gradient[len(point) - n_outputs + output] = total
    others = np.zeros(len(weights), np.float32)
    for unit in range(n_units):
        if n_outputs > 1:
            others[:] = 0
        for output in range(1, n_outputs):
            position = n_first + output * n_units + unit
            gradient[position] = _dot(outputs[output], hidden[unit])
            _add_multiple(others, point[position], outputs[output])
        # The first output, often the only one, shares its pass with the derivative of tanh.
        total, weight = np.float32(0), point[n_first + unit]
        for row in range(len(weights)):
            value, slope = hidden[unit, row], outputs[0, row]
            total += slope * value
            hidden[unit, row] = (weight * slope + others[row]) * (_ONE - value * value)
        gradient[n_first + unit] = total
    np.dot(hidden, inputs.T, gradient[:n_first].reshape(n_units, len(inputs)))
    _add_multiple(gradient, np.float32(DECAY), point)
    return error + DECAY / 2 * float(_dot(point, point))


@kernel(fastmath=VECTOR_MATH)
def _direction(gradient: np.ndarray, history: np.ndarray, step: int) -> np.ndarray:
    """The two-loop recursion (Nocedal 1980), over the moves and the changes of gradient."""
    moves, changes, direction = history[0], history[1], np.zeros(len(gradient), np.float32)
    _add_multiple(direction, -_ONE, gradient)
    shares, curvatures = np.zeros((2, len(moves)), np.float32)
    scale = np.float32(0)
    for age in range(len(moves)):
        slot = (step - 1 - age) % len(moves)
        curvatures[slot] = _dot(moves[slot], changes[slot])
        if curvatures[slot] > 0:
            scale = scale or curvatures[slot] / _dot(changes[slot], changes[slot])
            shares[slot] = _dot(moves[slot], direction) / curvatures[slot]
            _add_multiple(direction, -shares[slot], changes[slot])
    scale = scale or np.float32(0.1) / (np.sqrt(_dot(gradient, gradient)) + _ONE)
    for index in range(len(direction)):
        direction[index] *= scale
    for age in range(len(moves)):
        slot = (step + age) % len(moves)
        if curvatures[slot] > 0:
            back = _dot(changes[slot], direction) / curvatures[slot]
            _add_multiple(direction, shares[slot] - back, moves[slot])
    return direction


@kernel(fastmath=VECTOR_MATH)
def _descend(
    point: np.ndarray,
    gradient: np.ndarray,
    loss: float,
    history: np.ndarray,
    step: int,
    rows: _Rows,
) -> float:
    """Move `point` by one step with backtracking, update `gradient`, and return the new loss."""
    direction = _direction(gradient, history, step)
    slope = _dot(direction, gradient)
    move, change = history[0, step % _REMEMBERED_STEPS], history[1, step % _REMEMBERED_STEPS]
    trial, length = np.empty(len(point), np.float32), _ONE
    for _ in range(12):
        for index in range(len(point)):
            move[index] = length * direction[index]
            trial[index] = point[index] + move[index]
        reached = _loss_and_gradient(trial, change, rows)
        if reached <= loss + 1e-4 * length * slope:
            _add_multiple(point, _ONE, move)
            _add_multiple(change, -_ONE, gradient)
            _add_multiple(gradient, _ONE, change)
            return reached
        length *= np.float32(0.3)
    return loss
