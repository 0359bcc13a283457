import shutil

import pandas as pd
import pytest
import yaml
from joblib.externals import loky
from studies import DATA_FLAGS, THREE_FOLDS, synthetic_table, timeless

from evomarker.cli.main import main

SWEEP = ["study", "-m", *DATA_FLAGS, *THREE_FOLDS, "tracking=none", "--jobs", "1", "--out", "out"]


@pytest.fixture(autouse=True)
def in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthetic_table().to_csv("cohort.csv", index=False)


def test_a_widened_sweep_keeps_its_jobs_and_counts_each_once(tmp_path, capsys):
    assert main([*SWEEP, "model=linear,linear,majority"]) == 0
    kept = (tmp_path / "out/1-model=linear/results.csv").read_bytes()
    assert main([*SWEEP, "model=signature_score,majority,linear", "model.template=none.csv"]) == 2
    assert "No job of the sweep can run" in capsys.readouterr().err
    assert main([*SWEEP, "model=best_marker,linear"]) == 0
    assert (tmp_path / "out/1-model=linear/results.csv").read_bytes() == kept
    assert main(["report", "out"]) == 0
    listed = pd.read_csv("out/tables/studies.csv").study.tolist()
    assert listed == ["model=linear", "model=majority", "model=best_marker"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dataset.positive=cancer,benign", "given twice"),
        ("out=a,b", "one folder"),
        ("model=glob(none*)", "must give 1 to 1,000"),
        ("seed=range(1000000000)", "must give 1 to 1,000"),
        ("seed=range(999) permutations=range(999) split.repeats=range(999)", "limit is 1,000"),
    ],
)
def test_a_sweep_that_cannot_do_as_asked_is_refused_at_once(words, message, capsys):
    assert main([*SWEEP, *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_jobs_share_their_workers_and_each_gets_its_own_settings(monkeypatch):
    started, executor = [], loky.ProcessPoolExecutor
    monkeypatch.setattr(
        loky,
        "ProcessPoolExecutor",
        lambda *args, **keys: started.append(1) or executor(*args, **keys),
    )
    assert main([*SWEEP[:-3], "2", "--out", "out", "model=linear", "seed=1,2"]) == 0
    assert len(started) == 1
    assert main(["study", *SWEEP[2:-1], "alone", "model=linear", "seed=2"]) == 0
    pd.testing.assert_frame_equal(timeless("out/2-seed=2"), timeless("alone"))


def test_each_jobs_config_can_be_shown(capsys):
    assert main([*SWEEP, "model=linear", "seed=3,4", "--show-config"]) == 0
    assert [job["seed"] for job in yaml.safe_load_all(capsys.readouterr().out)] == [3, 4]


def test_excluded_patients_are_not_named_by_a_sweeps_jobs(tmp_path):
    assert main([*SWEEP, "model=linear", "dataset.exclude.patient=SECRET-001,SECRET-002"]) == 0
    listed = pd.read_csv("out/tables/studies.csv").study.tolist()
    assert listed == ["dataset.exclude.patient=#1", "dataset.exclude.patient=#2"]
    files = [path for path in tmp_path.glob("out/**/*") if path.is_file()]
    naming = {path.name for path in files if b"SECRET" in bytes(path) + path.read_bytes()}
    assert naming <= {"sweep.json", "splits.csv", "predictions.csv", "cohort.parquet"}


def test_two_versions_of_the_data_never_share_a_sweep(tmp_path, capsys):
    default = [*SWEEP[:-2], "model=linear,majority"]
    assert main(default) == 0
    (first,) = tmp_path.glob("studies/*")
    synthetic_table(seed=1).to_csv("cohort.csv", index=False)
    assert main(default) == 0 and len(list(tmp_path.glob("studies/*"))) == 2
    shutil.rmtree(first / "1-model=linear")
    for words in ("model=linear,best_marker", "dataset.only=age,LYM%"):
        assert main([*SWEEP[:-1], str(first), words]) == 2
        assert "differs in its data" in capsys.readouterr().err
