"""Support vector machines with a polynomial kernel, as Weka's SMO fits them."""

from dataclasses import replace
from multiprocessing.pool import ThreadPool

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn.svm import SVC

from evomarker.learners.base import Learned, Learner
from evomarker.learners.baselines.columns import principal_axes, unit_range
from evomarker.learners.black_boxes.kernel_machine import KernelMachine
from evomarker.learners.cross_fitting import complete_folds, out_of_fold
from evomarker.learners.fitness import class_targets
from evomarker.learners.training import Training

_CALIBRATION_FOLDS = 3
_QUICK_ROWS = 200


class SVMClassifier(Learner):
    """The kernel is (u.v)^degree on inputs scaled to 0 to 1, with gaps filled by the mean.

    The defaults are those of Vanneschi et al. (2011). With more than two classes, each is fitted
    against the rest. The model holds training rows.

    Args:
        C: The cost of a margin violation by a row of average weight.
    """

    degree: PositiveInt = 1
    C: PositiveFloat = 0.1
    tolerance: PositiveFloat = 1e-3

    multiclass = True
    filling = "mean"

    def learn(self, training: Training, rng: np.random.Generator) -> Learned:
        offset, scale = unit_range(training.X)
        rows = scaled = (training.X - offset) * scale
        if scaled.shape[1] > len(scaled) and scaled.any():
            rows = scaled @ principal_axes(scaled)[0]
        targets, weights = class_targets(training.y), training.weights / training.weights.mean()

        def fit(train: np.ndarray) -> tuple[KernelMachine, np.ndarray]:
            dual, intercept = self._solve(rows[train], targets[train], weights[train])
            used = dual.any(axis=1)
            machine = KernelMachine(
                training.features,
                offset=np.zeros(1),
                scale=np.ones(1),
                support=rows[train[used]],
                dual=dual[used, 0] if training.n_classes == 2 else dual[used],
                intercept=intercept,
                kernel="polynomial",
                degree=int(self.degree),
            )
            return machine, train[used]

        machine, support = fit(np.arange(len(rows)))
        folds = complete_folds(training, _CALIBRATION_FOLDS, rng)
        honest = out_of_fold(training, folds, lambda train, test: fit(train)[0].score(rows[test]))
        machine = replace(machine, offset=offset, scale=scale, support=scaled[support])
        return Learned(machine, honest_scores=honest)

    def expected_seconds(self, n_rows: int, n_features: int) -> float:
        return 0.01 + 1e-9 * n_rows**2 * (30 + min(n_features, n_rows)) * self.degree

    def _solve(
        self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The dual coefficients, with a column for each of `targets`, and the intercepts."""
        dual, intercept = np.zeros(targets.shape), np.empty(targets.shape[1])
        svc = SVC(C=self.C, kernel="poly", degree=self.degree, gamma=1, tol=self.tolerance)
        svc.random_state = 0  # Otherwise it draws an unused seed from NumPy's global generator.
        for output, target in enumerate(targets.T):
            if len(rows) <= _QUICK_ROWS:
                svc.fit(rows, target, weights)
            else:
                # libsvm never looks for Ctrl-C, but a wait for its thread does.
                with ThreadPool(1) as thread:
                    thread.apply(svc.fit, (rows, target, weights))
            dual[svc.support_, output], intercept[output] = svc.dual_coef_[0], svc.intercept_[0]
        return dual, intercept
