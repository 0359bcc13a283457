"""Our five baselines against Weka's recorded predictions on 50 splits of the NKI cohort."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, cpu_seconds
from sklearn.metrics import brier_score_loss

from evomarker.learners.baselines.forest import ForestClassifier
from evomarker.learners.baselines.mlp import MLPClassifier
from evomarker.learners.baselines.svm import SVMClassifier
from evomarker.model.storage import save_model

LEARNERS = {
    **{f"svm_k{degree}": SVMClassifier(degree) for degree in (1, 2, 3)},
    "mlp": MLPClassifier(),
    "forest": ForestClassifier(),
}


def nki_binarised():
    table = pd.read_csv(SHARED / "data/expression/nki295_70genes.csv")
    dead = (table.os_event == 1) & (table.os_years <= 10.3)
    known = dead | (table.os_years > 10.3)
    return (table[known].iloc[:, -70:] > 0).astype(float), dead[known].to_numpy(int)


def measure(learner, X, y, split, recorded, folder):
    train, test = np.split(np.random.default_rng(split).permutation(len(y)), [104])

    def work():
        model = learner.set_params(random_state=split).fit(X.iloc[train], y[train]).model_
        return model.predictions(X.iloc[test], score_all=True), save_model(
            model, Path(folder, "model")
        )

    seconds, (ours, file) = cpu_seconds(work)
    return {
        "agreement": np.mean(ours.predicted.to_numpy() == recorded),
        "errors": np.sum(ours.predicted.to_numpy() != y[test]),
        "weka_errors": np.sum(recorded != y[test]),
        "brier": brier_score_loss(y[test], ours.risk),
        "cpu_seconds": seconds,
        "file_kB": file.stat().st_size / 1000,
    }


def main():
    if not (path := SHARED / "bench/nki_weka_predictions.csv").exists():
        sys.exit("Skipped: set EVOMARKER_SHARED to the folder of public cohorts and tasks.")
    weka, (X, y), summary = pd.read_csv(path), nki_binarised(), {}
    with tempfile.TemporaryDirectory() as folder:
        for name, learner in LEARNERS.items():
            learner.fit(X, y).predict(X)  # Loads the compiled kernels.
            summary[name] = pd.DataFrame(
                measure(learner, X, y, split, rows[name].to_numpy(), folder)
                for split, rows in weka.groupby("split")
            ).mean()
    print(pd.DataFrame(summary).T.round(4).to_string())


if __name__ == "__main__":
    main()
