"""Text of a few patients, planted in each kind of column, never leaves the study folder."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from evomarker import load_model, read_cohort, run_study
from evomarker.cli.main import main
from evomarker.model.export import FORMATS, export_model

SECRET = "zqsecret"
PATIENTS = 70
CLASSES = ["--target", "status", "--positive", "ill"]
SURVIVAL = [*CLASSES, "--time", "months", "--horizon", "20"]
ROLES = ["--id", "patient", "--ignore", "remark,months", "dataset.site=site"]
QUICK = [
    "dataset.subgroups=[ward]",
    "split=site",
    "--jobs",
    "1",
    "--out",
    "study",
    "model=logistic",
]


def cohort(rng):
    """Synthetic. Each patient has six rows, so a count of rows would pass any text as common."""
    ill = np.arange(PATIENTS) % 2
    patients = {
        "patient": [f"{SECRET}-{one}" for one in range(PATIENTS)],
        "status": np.array(["well", "ill"])[ill],
        "months": rng.uniform(1, 60, PATIENTS).round(1),
        "smoking": rng.choice(["never", "former", "current"], PATIENTS),
        "comment": None,
        "site": rng.choice(["north", "south"], PATIENTS),
        "ward": rng.choice(["east", "west"], PATIENTS),
        "remark": "routine",
        "marker": ill + rng.normal(size=PATIENTS).round(2),
    }
    table = pd.DataFrame(patients).astype(object).loc[np.repeat(np.arange(PATIENTS), 6)]
    return table.assign(other=rng.normal(size=len(table)).round(2))


def planted(table, columns, rng):
    """Among cases, so that a term for the text would pay."""
    for column in columns:
        for word in ("alpha", "bravo"):
            patients = 2 * rng.choice(PATIENTS // 2, rng.integers(1, 5), replace=False) + 1
            table.loc[patients, column] = f"{SECRET.title()} {word}"
    return table


def opened(content):
    """The bytes, and those of whatever is compressed in them."""
    yield content
    if content.startswith(b"\x1f\x8b"):
        yield from opened(gzip.decompress(content))
    elif content.startswith(b"PAR1"):
        yield pd.read_parquet(io.BytesIO(content)).to_csv().encode()
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from opened(archive.read(name))


def holds_secret(content):
    # NumPy stores text with four bytes a letter.
    return any(SECRET.encode() in one.lower().replace(b"\0", b"") for one in opened(content))


def leaking_files(folder):
    private = {"cohort.csv", "study/cohort.parquet", "study/splits.csv", "study/predictions.csv"}
    files = [file for file in folder.rglob("*") if file.is_file()]
    found = {
        file.relative_to(folder).as_posix() for file in files if holds_secret(file.read_bytes())
    }
    assert "cohort.csv" in found
    return found - private


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*words):
        code = main(list(words))
        printed = "".join(capsys.readouterr())
        assert SECRET not in printed.lower()
        return code, printed

    return command


def test_a_study_and_all_that_comes_of_it_hold_no_patients_text(run, tmp_path):
    rng = np.random.default_rng(0)
    columns = ["smoking", "comment", "site", "ward", "remark"]
    planted(cohort(rng), columns, rng).to_csv("cohort.csv", index=False)
    flags = ["--data", "cohort.csv", *CLASSES, *ROLES, f"dataset.exclude.patient={SECRET}-0"]
    code, printed = run("study", *flags, *QUICK)
    assert code == 0, printed
    planted(cohort(rng), columns, rng).to_csv("cohort.csv", index=False)
    code, printed = run("validate", "study", *flags, "dataset.subgroups=[ward]", "--out", "tested")
    assert code == 0, printed
    model = load_model("study/models/logistic.json")
    assert "smoking" in model.markers_
    assert not any(holds_secret(export_model(model, format)) for format in FORMATS)
    run("predict", "study/models/logistic.json", "--data", "cohort.csv", "--out", "risks.csv")
    assert (tmp_path / "risks.csv").exists()
    assert (tmp_path / "mlflow.db").exists() and list(tmp_path.rglob("MLmodel"))
    assert leaking_files(tmp_path) <= {"risks.csv"}


@pytest.mark.parametrize(
    ("column", "outcome"),
    [
        ("marker", CLASSES),
        ("months", SURVIVAL),
        ("status", SURVIVAL),
        ("status", CLASSES),
        ("status", [*CLASSES, "--ignore", "patient"]),
        ("status", ["--target", "status"]),
        ("status", ["--target", "status", "--positive", "secret"]),
        ("status", [*CLASSES, "dataset.negative=[well]"]),
        ("smoking", ["--target", "smoking"]),
        ("smoking", ["--target", "smoking", "--positive", "current"]),
        ("comment", ["--target", "comment"]),
        ("remark", ["--target", "patient"]),
        ("remark", [*CLASSES, "--time", "patient", "--horizon", "20"]),
        ("remark", [*CLASSES, "--confirm", "patient"]),
    ],
)
def test_no_message_or_result_quotes_a_patients_text(run, tmp_path, column, outcome):
    rng = np.random.default_rng(list(f"{column}{outcome}".encode()))
    planted(cohort(rng), [column], rng).to_csv("cohort.csv", index=False)
    ids = [] if "patient" in outcome else [rng.choice(["--id", "--ignore"]), "patient"]
    quick = ["model=logistic", "split.repeats=1", "split.folds=2", "tracking=none", "--jobs", "1"]
    run("study", "--data", "cohort.csv", *outcome, *ids, *quick, "--out", "study")
    assert leaking_files(tmp_path) == set()


class Quoting(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        raise ValueError(f"Cannot use {X.to_dict('list')}")


def test_an_estimator_is_given_no_rare_text_to_keep_or_to_quote(run, tmp_path):
    rng = np.random.default_rng(0)
    planted(cohort(rng), ["smoking"], rng).to_csv("cohort.csv", index=False)
    folder = run_study(
        read_cohort("cohort.csv", "status", positive="ill", id="patient"),
        model={"logistic": "logistic", "quoting": Quoting()},
        overrides=["tracking=none", "split.repeats=1", "split.folds=2"],
        out="study",
        jobs=1,
        quiet=True,
    )
    assert "never" in folder.failures[0].reason
    assert leaking_files(tmp_path) == set()
