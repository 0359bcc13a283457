"""The five baselines of Vanneschi et al. (2011) in Weka itself, from Debian's `weka` package."""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

JAR = Path("/usr/share/java/weka.jar")
_KERNEL = "weka.classifiers.functions.supportVector.PolyKernel -E {}"
METHODS = {
    **{f"svm_k{d}": ["functions.SMO", "-C", "0.1", "-K", _KERNEL.format(d)] for d in (1, 2, 3)},
    "mlp": ["functions.MultilayerPerceptron", "-L", "0.03", "-M", "0.2", "-N", "500", "-H", "a"],
    "forest": ["trees.RandomForest", "-I", "2500", "-K", "1"],
}


def run_weka(X_train, y_train, X_test, y_test):
    """The CPU seconds that Weka takes over all five methods, and each one's test predictions.

    Classes are numbered from 0. Each fit starts a JVM, as it does from Weka's command line.
    """
    if not JAR.exists() or not shutil.which("java"):
        sys.exit("Skipped: install Debian's weka package.")
    n_classes = int(max(np.max(y_train), np.max(y_test))) + 1
    with tempfile.TemporaryDirectory() as folder:
        train, test = Path(folder, "train.arff"), Path(folder, "test.arff")
        train.write_text(_arff(X_train, y_train, n_classes))
        test.write_text(_arff(X_test, y_test, n_classes))
        began = _child_seconds()
        predictions = {name: _predict(*METHODS[name], train=train, test=test) for name in METHODS}
        return _child_seconds() - began, predictions


def _arff(X, y, n_classes):
    X = np.asarray(X, dtype=float)
    lines = ["@relation cohort", *(f"@attribute x{i} numeric" for i in range(X.shape[1]))]
    lines += [f"@attribute outcome {{{','.join(map(str, range(n_classes)))}}}", "@data"]
    for row, label in zip(X.tolist(), y, strict=True):
        lines.append(",".join(map(repr, [*row, int(label)])).replace("nan", "?"))
    return "\n".join(lines) + "\n"


def _predict(classifier, *options, train, test):
    command = ["java", "-cp", JAR, f"weka.classifiers.{classifier}", "-t", train, "-T", test]
    done = subprocess.run(
        [*command, "-p", "0", *options], capture_output=True, text=True, check=True
    )
    # A prediction reads "row  actual  predicted ...", with a class as "position:label".
    rows = [line.split() for line in done.stdout.splitlines() if ":" in line]
    if not rows:
        raise RuntimeError(f"Weka's {classifier} gave no predictions: {done.stderr}")
    return np.array([int(row[2].partition(":")[2]) for row in rows])


def _child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
