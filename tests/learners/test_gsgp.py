"""GSGP: its ancestry against the expanded program, and what it keeps."""

from functools import cache

import numpy as np
import pytest
from contract import LearnerContract, synthetic_cohort
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from evomarker import GSGPClassifier, load_model
from evomarker.errors import ConfigError, EvomarkerError
from evomarker.learners.gsgp.search import Search, log_losses
from evomarker.model.black_boxes.ancestry import NO_MATE
from evomarker.model.storage import save_model


def small(**changes):
    settings = {"population_size": 30, "generations": 25, "random_trees": 60, **changes}
    return GSGPClassifier(random_state=0, **settings)


class TestContract(LearnerContract):
    learner = GSGPClassifier(
        population_size=30, generations=25, mutation_step=3, random_trees=30, calibration_folds=2
    )


def risks_from(scores):
    return expit(scores) if scores.ndim == 1 else softmax(scores, axis=1)


@pytest.mark.parametrize("n_scores", [1, 4])
def test_log_losses_agree_with_scikit_learn(n_scores):
    rng = np.random.default_rng(0)
    scores, y = rng.normal(0, 3, (5, n_scores, 50)), np.arange(50) % max(n_scores, 2)
    shares = rng.dirichlet(np.ones(50))
    expected = [log_loss(y, risks_from(one.T.squeeze()), sample_weight=shares) for one in scores]
    np.testing.assert_allclose(log_losses(scores, y, shares), expected)


def test_the_ancestors_expand_to_the_winner_and_hold_no_one_else():
    rng = np.random.default_rng(0)
    pool, y = rng.random((20, 60)).astype(np.float32), np.arange(60) % 3
    search = Search(pool, y, np.full(60, 1 / 60), 25, 2, 0.5, 1.0, rng)
    lineage, curves = search.evolve(np.zeros(3), 30)

    @cache
    def program(generation, index):
        if generation < 0:
            return np.zeros((3, 60))
        parent, mate, tree, other, score, step = lineage[generation][index].tolist()
        first = program(generation - 1, parent)
        if mate != NO_MATE:
            return pool[tree] * first + (1 - pool[tree]) * program(generation - 1, mate)
        return first + np.outer(np.arange(3) == score, step * (pool[tree] - pool[other]))

    loss = log_loss(y, risks_from(program(30, 0).T))
    assert loss == pytest.approx(curves["best_fitness"][-1], abs=1e-5)
    assert program.cache_info().currsize - 1 == sum(map(len, lineage))
    assert np.all(np.diff(curves["best_fitness"]) <= 0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_stored_model_has_the_fitness_that_the_search_saw(n_classes, tmp_path):
    X, y = synthetic_cohort(200, n_classes=n_classes)
    X = np.exp(X)
    fitted = small().fit(X, y)
    scores = load_model(save_model(fitted.model_, tmp_path / "model")).scores(X)
    best = fitted.learned_.curves["best_fitness"]
    assert log_loss(y, risks_from(scores)) == pytest.approx(best[-1], abs=1e-4)
    assert best[-1] < 0.8 * best[0]


def test_a_model_reads_only_the_markers_of_its_ancestors_trees():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    fitted = small(generations=3).fit(X, y)
    assert len(fitted.markers_) <= 4 * len(fitted.model_.scorer.trees) <= 8 * 15


def test_a_seed_gives_the_same_file_and_blocks_the_same_scores(tmp_path, monkeypatch):
    X, y = synthetic_cohort()
    models = [small().fit(X, y).model_ for _ in range(2)]
    first, second = (save_model(one, tmp_path / "model").read_bytes() for one in models)
    assert first == second
    whole = models[0].scores(X)
    monkeypatch.setattr("evomarker.model.black_boxes.ancestry._CELLS_AT_A_TIME", 3000)
    np.testing.assert_allclose(models[0].scores(X), whole)


def test_the_model_says_that_it_is_not_readable():
    fitted = small(generations=0).fit(*synthetic_cohort())
    assert not hasattr(fitted, "formula_")
    with pytest.raises(EvomarkerError, match="black box"):
        _ = fitted.model_.expressions


def test_a_run_too_long_for_memory_is_refused():
    with pytest.raises(ConfigError, match="limit is 20,000,000"):
        GSGPClassifier(generations=10**6).fit(*synthetic_cohort())
