"""Running a study again never mixes old results with new ones."""

import importlib

import pandas as pd
import pytest
from studies import quick_study, synthetic_cohort, synthetic_table, timeless

from evomarker import read_cohort
from evomarker.cli.main import main
from evomarker.config.compose import compose_study
from evomarker.errors import StudyFolderError
from evomarker.study.plan import make_plan


def digest(*words, flags=None, cohort=None):
    return make_plan(compose_study(words, flags), cohort or synthetic_cohort()).digest


def test_an_edited_template_makes_another_study(tmp_path):
    template, study = tmp_path / "template.csv", tmp_path / "study"
    word = f"model.template='{template}'"
    template.write_text("marker,value\nCA 15-3,-1\nLYM%,1\nHLA-A*02,0\n")
    quick_study(study, word, model="signature_score")
    template.write_text("marker,value\nCA 15-3,1\nLYM%,-1\nHLA-A*02,0\n")
    with pytest.raises(StudyFolderError, match="differs in its templates"):
        quick_study(study, word, model="signature_score")


def test_a_corrected_published_score_makes_another_study():
    words = ["model=signature_score", "model.column=age", "model.cutoff=50"]
    tables = (synthetic_table(), synthetic_table().eval("age = age + 1"))
    keys = {"positive": "cancer", "id": "patient", "ignore": ["age"]}
    cohorts = [read_cohort(table, "diagnosis", **keys) for table in tables]
    assert len({digest(*words, cohort=cohort) for cohort in cohorts}) == 2
    assert len({digest("model=linear", cohort=cohort) for cohort in cohorts}) == 1


def test_an_edited_learner_of_the_users_makes_another_study(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for body in ("pass", "filling = 'mean'"):
        (tmp_path / "own_learner.py").write_text(
            f"from studies import LinearClassifier\nclass Own(LinearClassifier):\n    {body}\n"
        )
        importlib.reload(importlib.import_module("own_learner"))
        digests.add(digest(flags={"methods": {"own": {"_target_": "own_learner.Own"}}}))
    assert len(digests) == 2


def test_the_report_follows_the_latest_settings(tmp_path):
    quick_study(tmp_path, "permutations=3")
    (tmp_path / "permutations" / "linear" / ".DS_Store").touch()
    quick_study(tmp_path, "permutations=2")
    assert pd.read_csv(tmp_path / "tables" / "permutations.csv").shuffles.tolist() == [2]


def test_damaged_fits_are_named_by_the_report_and_made_again_by_the_study(tmp_path, capsys):
    whole = quick_study(tmp_path, "split.folds=4", "permutations=1")
    results, predictions = timeless(tmp_path), (tmp_path / "predictions.csv").read_bytes()
    cut = tmp_path / "splits/linear/0/predictions.csv"
    cut.write_text("".join(cut.read_text().splitlines(keepends=True)[:9]))
    assert main(["report", str(tmp_path)]) == 2
    assert f"{cut} is missing or damaged" in capsys.readouterr().err
    (tmp_path / "splits/linear/1/fit.json").unlink()
    for name in ("splits/linear/2/model", "refits/linear/fit", "permutations/linear/0/metrics"):
        (tmp_path / f"{name}.json").write_text("")
    mended = quick_study(tmp_path, "split.folds=4", "permutations=1")
    pd.testing.assert_frame_equal(timeless(tmp_path), results)
    assert (tmp_path / "predictions.csv").read_bytes() == predictions
    assert mended.model("linear", 2).markers_ and len(mended.permuted("linear")) == 1
    assert mended.fits[3] == whole.fits[3]
