"""Running a study again never mixes old results with new ones."""

import importlib

import pandas as pd
import pytest
from studies import Troubled, quick_study, synthetic_cohort, synthetic_table, timeless

from evomarker import read_cohort
from evomarker.cli.main import main
from evomarker.config.compose import compose_study
from evomarker.errors import EvomarkerError, StudyFolderError
from evomarker.study.fitting import Task
from evomarker.study.plan import make_plan
from evomarker.study.workers import run_if_same_code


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


def test_so_does_an_edited_helper_that_the_learner_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "helped.py").write_text(
        "from studies import LinearClassifier\nclass Own(LinearClassifier):\n"
        "    def learn(self, training, rng):\n        import its_helper\n"
    )
    digests = []
    for text in ("LIMIT = 1", "LIMIT = 2", "LIMIT = 1"):
        (tmp_path / "its_helper.py").write_text(text)
        importlib.invalidate_caches()
        digests.append(digest(flags={"methods": {"own": {"_target_": "helped.Own"}}}))
    assert digests[0] == digests[2] != digests[1]
    (tmp_path / "helped.py").write_text("")
    with pytest.raises(StudyFolderError, match="changed since it was imported"):
        digest(flags={"methods": {"own": {"_target_": "helped.Own"}}})


@pytest.mark.parametrize(
    ("changed", "named"), [("_source_hash", "evomarker code"), ("version", "library versions")]
)
def test_fits_of_other_code_are_never_joined(tmp_path, monkeypatch, changed, named):
    quick_study(tmp_path)
    plan = make_plan(compose_study(["model=linear"]), synthetic_cohort())
    monkeypatch.setattr(f"evomarker.study.code.{changed}", lambda *_: "other")
    with pytest.raises(StudyFolderError, match=f"differs in its {named}"):
        quick_study(tmp_path)
    assert "Its worker has" in run_if_same_code(plan, Task("linear", 0)).reason


def test_a_study_without_a_fit_never_blocks_its_folder(tmp_path):
    (flag := tmp_path / "flag").touch()
    with pytest.raises(EvomarkerError, match="Every fit failed"):
        quick_study(tmp_path, model=Troubled(flag=str(flag)))
    again = quick_study(tmp_path, "seed=1")
    assert again.methods == ["linear"] and not again.failures


def test_edited_results_are_kept_and_the_others_renewed(tmp_path):
    quick_study(tmp_path)
    edited = {}
    for name in ("models/linear.json", "results.csv", "splits.csv", "report.html"):
        edited[name] = (tmp_path / name).read_bytes().replace(b"split", b"fold")
        (tmp_path / name).write_bytes(edited[name])
    (tmp_path / "metrics.json").unlink()
    quick_study(tmp_path)
    assert {name: (tmp_path / name).read_bytes() for name in edited} == edited
    assert (tmp_path / "metrics.json").exists()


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
