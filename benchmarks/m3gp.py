"""M3GP against the `m3gp` package, and GSGP's time against generations.

python benchmarks/m3gp.py peer|gsgp        (`peer` needs: pip install m3gp)
"""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, bench_tasks, cpu_seconds
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold
from synthetic import laboratory

from evomarker import GSGPClassifier, M3GPClassifier
from evomarker.model.storage import save_model

# The package takes tens of milliseconds an individual, so the search is small.
POPULATION, GENERATIONS, TOURNAMENT, DEPTH = 50, 15, 5, 6
SIZES = [(100_000, 50), (200, 25_000)]


def cohorts():
    pancreatic = bench_tasks().TASKS["pancreatic"]()[0]
    clinical = SHARED / "data/clinical"
    skin = pd.read_csv(clinical / "dermatology.csv")
    yield "dermatology", skin.drop(columns="diagnosis"), skin.diagnosis
    yield (
        "pancreatic",
        pancreatic,
        pd.read_csv(clinical / "pancreatic_debernardi2020.csv").diagnosis,
    )
    yield "wine", *load_wine(return_X_y=True, as_frame=True)


def package(seed):
    # This script has the package's name, so its folder must be searched last.
    sys.path.sort(key=lambda folder: Path(folder) == Path(__file__).resolve().parent)
    from m3gp.M3GP import M3GP

    return M3GP(
        population_size=POPULATION,
        max_generation=GENERATIONS,
        tournament_size=TOURNAMENT,
        max_initial_depth=DEPTH,
        max_depth=DEPTH,
        dim_max=GENERATIONS,
        random_state=seed,
        verbose=False,
    )


def refit_pruned(best, X, y):
    """Version 1.2.1 keeps the classifier of the unpruned features, and then cannot predict."""
    best.model = None
    best.fit(X, y, best.convert(X))


def at_equal_settings(seed):
    """The package's fitness and decision rule. It counts the random first generation."""
    return M3GPClassifier(
        population_size=POPULATION,
        generations=GENERATIONS - 1,
        tournament_size=TOURNAMENT,
        initial_depth=DEPTH,
        max_depth=DEPTH,
        max_size=2**DEPTH - 1,
        max_features=GENERATIONS,
        fitness="accuracy",
        parsimony=0,
        priors=False,
        random_state=seed,
    )


def against_the_package():
    """Our time includes the three inner searches that calibrate the risks."""
    at_equal_settings(0).fit(*laboratory(0, 60))  # Loads the compiled kernels.
    rows = []
    for cohort, X, labels in cohorts():
        y = pd.factorize(labels)[0]
        folds = StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)
        for seed, (train, test) in enumerate(folds):
            filled = X.fillna(X.iloc[train].median()).astype(float)  # The package takes no gaps.
            for name, build in (("package", package), ("ours", at_equal_settings)):
                learner = build(seed)
                seconds, _ = cpu_seconds(partial(learner.fit, filled.iloc[train], y[train]))
                if name == "package":
                    refit_pruned(learner.getBestIndividual(), filled.iloc[train], y[train])
                    nearest = learner.predict(filled.iloc[test])
                else:
                    nearest = learner.scores(filled.iloc[test]).argmax(axis=1)
                accuracy = np.mean(nearest == y[test])
                rows.append((cohort, name, accuracy, seconds))
    table = pd.DataFrame(rows, columns=["cohort", "learner", "accuracy", "cpu_seconds"])
    table = table.groupby(["cohort", "learner"]).mean().unstack()
    return table.assign(speed_up=table.cpu_seconds.package / table.cpu_seconds.ours)


def costs(learner, X, y, n_training, repeats=1):
    fit = partial(learner.fit, X[:n_training], y[:n_training])
    seconds, _ = cpu_seconds(fit, repeats)
    tracemalloc.start()  # It slows Python down, so memory gets a run of its own.
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with tempfile.TemporaryDirectory() as folder:
        size = save_model(learner.model_, Path(folder, "model")).stat().st_size
    return {
        "accuracy": learner.score(X[n_training:], y[n_training:]),
        "cpu_seconds": seconds,
        "peak_MB": peak / 1e6,
        "file_MB": size / 1e6,
    }


def gsgp_by_generations():
    X, y = laboratory(0, 2000)
    GSGPClassifier(generations=1).fit(X, y)
    rows = {
        generations: costs(GSGPClassifier(generations=generations, random_state=0), X, y, 1000, 3)
        for generations in (125, 250, 500, 1000, 2000)
    }
    table = pd.DataFrame(rows).T
    return table.assign(ms_a_generation=1000 * table.cpu_seconds / table.index)


if __name__ == "__main__":
    measures = {"peer": against_the_package, "gsgp": gsgp_by_generations}
    measure = measures.get("".join(sys.argv[1:2])) or sys.exit(__doc__)
    print(measure().round(3).to_string())
