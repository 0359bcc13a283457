"""Each baseline beside scikit-learn on a wide synthetic cohort, in CPU time.

Ours also choose a penalty or calibrate their risks on inner folds, so the peer is given those same
folds to fit. Its bare estimator, which gives neither, is timed too.
"""

import argparse
import warnings
from functools import partial

from common import cpu_seconds
from sklearn import ensemble, linear_model, neural_network, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from synthetic import planted

from evomarker.learners.baselines.boosting import BoostingClassifier
from evomarker.learners.baselines.forest import ForestClassifier
from evomarker.learners.baselines.lasso import LassoClassifier
from evomarker.learners.baselines.linear import LinearClassifier
from evomarker.learners.baselines.logistic import LogisticClassifier
from evomarker.learners.baselines.mlp import MLPClassifier
from evomarker.learners.baselines.svm import SVMClassifier


def tuned(**settings):
    """The estimator that tries ten penalties on five folds, and the one with a fixed penalty."""
    search = linear_model.LogisticRegressionCV(
        scoring="neg_log_loss", l1_ratios=[settings["l1_ratio"]], solver=settings["solver"]
    )
    fixed = linear_model.LogisticRegression(**settings)
    return [make_pipeline(StandardScaler(), one) for one in (search, fixed)]


def calibrated(scaler, estimator, n_folds):
    bare = make_pipeline(scaler, estimator)
    return CalibratedClassifierCV(bare, cv=n_folds, ensemble=False), bare


class CrossFitted:
    """A regression on all rows, and its out-of-fold estimates for calibration."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        return self.estimator.fit(X, y), cross_val_predict(self.estimator, X, y, cv=5)


def pairs():
    """Ours, the peer for the same job, and the bare peer."""
    forest = partial(ensemble.RandomForestClassifier, 2500, criterion="entropy", max_features=1)
    booster = ensemble.HistGradientBoostingClassifier(
        max_iter=60, max_leaf_nodes=8, min_samples_leaf=10, max_features=0.3, max_bins=64
    )
    # Adam on mini-batches: row by row, as ours and Weka's train, the peer would take hours.
    network = neural_network.MLPClassifier(100, activation="logistic", random_state=0)
    least_squares = linear_model.LinearRegression()
    found = {
        "logistic": (LogisticClassifier(), *tuned(l1_ratio=0, solver="lbfgs")),
        "lasso": (LassoClassifier(), *tuned(l1_ratio=1, solver="liblinear")),
        "linear": (LinearClassifier(), CrossFitted(least_squares), least_squares),
        "forest": (ForestClassifier(), forest(oob_score=True), forest()),
        "mlp": (MLPClassifier(), *calibrated(MinMaxScaler((-1, 1)), network, 3)),
        "boosting": (BoostingClassifier(), None, booster),
    }
    for degree in (1, 2, 3):
        machine = svm.SVC(C=0.1, kernel="poly", degree=degree, gamma=1)
        found[f"svm_k{degree}"] = SVMClassifier(degree), *calibrated(MinMaxScaler(), machine, 3)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=pairs(), default=list(pairs()))
    parser.add_argument("--shape", default="300x20000", help="ROWSxCOLUMNS")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y, _ = planted(0, *map(int, arguments.shape.split("x")))
    for name in arguments.models:
        ours, *peers = pairs()[name]
        ours.set_params(random_state=0).fit(X.iloc[:, :5], y)  # Loads the kernels.
        own = cpu_seconds(partial(ours.fit, X, y), repeats=2)[0]
        words = [f"{name:9}{own:6.2f} s"]
        for label, peer in zip(("same job", "bare"), peers, strict=True):
            if peer is not None:
                theirs = cpu_seconds(partial(peer.fit, X.to_numpy(), y))[0]
                words.append(f"{label} {theirs:6.2f} s, {theirs / own:5.1f}x")
        print(*words, sep="   ", flush=True)
