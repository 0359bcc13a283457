import numpy as np
import pandas as pd
from synthetic_models import awkward_patients, marker_formula, model_of, random_model

from evomarker.expression.nodes import Feature, apply
from evomarker.model.scorer import Expressions


def test_terms_add_up_to_each_score_unless_it_is_undefined():
    patients = awkward_patients(20)
    for model in map(random_model, range(60)):
        explained, scores = model.explain(patients), model.scores(patients).reshape(20, -1)
        defined = ~explained.undefined.to_numpy()
        assert (scores[~defined] == model.expressions.fallback).all()
        names = [name for name, _ in model.expressions.named(model.classes)][-scores.shape[1] :]
        for name, score in zip(names, scores.T, strict=True):
            terms = explained.loc[defined, explained.columns.str.startswith(f"{name}: ")]
            np.testing.assert_allclose(terms.sum(axis=1), score[defined], atol=1e-9)


def test_a_repeated_term_counts_twice():
    model = model_of(Expressions((apply("add", Feature("lambda"), Feature("lambda")),)))
    assert model.explain(pd.DataFrame({"lambda": [2.0]}))["score: lambda"].tolist() == [4]


def test_flags_name_the_markers():
    rows = [[35, 70, 2, 61, " YES"], [None, 7000, 0, 5, "peri"], [35, None, None, 61, None]]
    model = marker_formula()
    explained = model.explain(pd.DataFrame(rows, list("xyz"), model.markers_))
    assert explained.filled.to_dict() == {"x": "", "y": "CA-125", "z": "HE4; CEA; Menopause"}
    assert explained.unseen.tolist() == ["", "Menopause", ""]
    assert explained.out_of_range.tolist() == ["", "HE4; CEA; Age", ""]
    assert explained.undefined.tolist() == [False, True, False]


def test_a_patient_gets_the_very_same_risk_alone_as_in_a_batch():
    patients = awkward_patients(19)
    for model in (random_model(seed, depth=4) for seed in range(25)):
        alone = [model.predict_proba(patients[row : row + 1]) for row in range(len(patients))]
        np.testing.assert_array_equal(np.vstack(alone), model.predict_proba(patients))
