import openpyxl
import pandas as pd
import pytest
from support import ROOT
from synthetic_models import marker_formula, model_of

from evomarker.cli.main import main
from evomarker.expression.nodes import Constant
from evomarker.model.export import FORMATS
from evomarker.model.scorer import Expressions
from evomarker.model.storage import save_model

FROZEN = ROOT / "tests" / "model" / "model_files"
HEADING = "Age,note,patient,Menopause,CEA,HE4,CA-125\n"
ROWS = ["61,a,007,Yes.,2,70,35\n", "40,b,=1+1,peri,0,7000,\n", "55,c,9,yes,1,60,20\n"]
PREDICT = ["predict", "formula.json", "--data", "new.csv", "--out", "risks.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(marker_formula(), "formula")
    (tmp_path / "new.csv").write_text(HEADING + "".join(ROWS))


def test_predict_finds_markers_by_name_and_says_what_it_did(capsys):
    assert main([*PREDICT, "--id", "patient"]) == 0
    risks, said = pd.read_csv("risks.csv"), capsys.readouterr().out
    assert list(risks.columns) == ["id", "score", "risk", "predicted"]
    assert risks.id.tolist() == ["007", "'=1+1", "9"]
    # -5.83 + 0.412 ln(35) + 1.07 ln(35) + 0.64
    assert risks.score[0] == pytest.approx(0.079026, abs=1e-6)
    assert risks.predicted.tolist() == ["malignant", "benign", "malignant"]
    assert "filled in: 1 value, in 'CA-125'" in said and "missing: 1 value, in 'Menopause'" in said
    assert "training: 2 values, in 'HE4', 'CEA'" in said and "undefined: 1" in said


def test_each_row_alone_gets_what_it_got_in_the_batch(tmp_path):
    main([*PREDICT, "--explain"])
    batch = (tmp_path / "risks.csv").read_text().splitlines()
    assert "score: 0.412 * ln([CA-125])" in batch[0] and "out_of_range" in batch[0]
    for row, wanted in zip(ROWS, batch[1:], strict=True):
        (tmp_path / "new.csv").write_text(HEADING + row)
        assert main([*PREDICT, "--explain"]) == 0
        alone = (tmp_path / "risks.csv").read_text().splitlines()[1]
        assert alone.split(",")[1:] == wanted.split(",")[1:]


@pytest.mark.parametrize("clinical", [False, True])
def test_another_hospitals_layout_gives_the_same_risks(clinical, tmp_path, capsys):
    markers = pd.DataFrame({"CA-125": [35, 20], "HE4": [70, 60], "CEA": [2, 1]})
    samples = pd.DataFrame({"sample": ["a", "b"], "Age": [61, 55], "Menopause": ["yes", "no"]})
    theirs = markers.set_axis(["ca 125", "HE_4", "cea"], axis=1)
    samples.to_csv("samples.csv", index=False)
    table = (
        theirs.set_index(samples["sample"]).T.reset_index() if clinical else theirs.join(samples)
    )
    table.to_csv("new.csv", index=False)
    if clinical:
        assert main(PREDICT) == 2 and "--clinical" in capsys.readouterr().err
    assert main([*PREDICT, *["--clinical", "samples.csv"] * clinical]) == 0
    assert "spelled otherwise: 'ca 125', 'HE_4', 'cea'" in capsys.readouterr().out
    wanted = marker_formula().predictions(markers.join(samples))
    assert pd.read_csv("risks.csv").risk.tolist() == pytest.approx(wanted.risk)


@pytest.mark.parametrize(("row", "marker"), [("2,70000,35", "HE4"), ("2,70,1500", "CA-125")])
def test_other_units_and_repeated_ids_are_noticed(row, marker, tmp_path, capsys):
    (tmp_path / "new.csv").write_text(HEADING + f"61,a,1,yes,{row}\n" * 6)
    main([*PREDICT, "--id", "patient"])
    said = capsys.readouterr().out
    assert f"most values of {marker!r} are far" in said and "each scored by itself: 5" in said


@pytest.mark.parametrize("name", ["v1_three_classes.json", "v1_network.npz"])
def test_predict_takes_more_classes_and_black_boxes(name):
    data = ["--data", str(FROZEN / "patients.csv"), "--out", "risks.csv", "--explain"]
    assert main(["predict", str(FROZEN / name), *data]) == 0
    got = pd.read_csv("risks.csv").filter(regex="^risk").iloc[:, -1]
    assert got.tolist() == pytest.approx(pd.read_csv(FROZEN / "risks.csv")[name.split(".")[0]])


def test_a_model_that_reads_no_marker_scores_every_row():
    save_model(model_of(Expressions((Constant(0),))), "formula")
    assert main(PREDICT) == 0 and len(pd.read_csv("risks.csv")) == 3


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("Age,Menopause,CEA,CA-125\n61,yes,2,35\n", "HE4"),
        (HEADING + "61,a,1,yes,2,high,35\n", "HE4"),
    ],
)
def test_predict_names_a_marker_that_it_cannot_read(table, message, tmp_path, capsys):
    (tmp_path / "new.csv").write_text(table)
    assert main(PREDICT) == 2 and not (tmp_path / "risks.csv").exists()
    assert message in (error := capsys.readouterr().err) and "new.csv" in error


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*PREDICT[:-1], "./new.csv"], "also an input"),
        ([*PREDICT[:-1], "formula.json"], "also an input"),
        ([*PREDICT[:-1], "mine.csv"], "would be lost"),
        (["export", "formula.json", "--format", "text", "--out", "mine.csv"], "would be lost"),
        ([*PREDICT[:-1], "."], "is a folder"),
        (["export", "formula.json", "--out", "formula.json"], "also an input"),
        ([*PREDICT[:-1], "risks.xlsx"], "End --out in .csv"),
        (["export", "formula.json", "--out", "model.pdf"], "Give --format"),
        (["export", "formula.json", "--format", "pyton"], "Did you mean 'python'"),
        (["export", "formula.json", "--format", "xlsx"], "Give --out"),
        (["export", "formula.json", "--table", "t"], "only for --format sql"),
        (["export", "new.csv"], "not an evomarker model file"),
        *(
            (["export", str(FROZEN / "v1_network.npz"), "--format", f, "--out", "x"], "black box")
            for f in FORMATS
        ),
    ],
)
def test_mistakes_get_one_line_and_change_nothing(words, message, tmp_path, capsys):
    (tmp_path / "mine.csv").write_text("id,score,grade\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(words) == 2 and message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_replaces_an_earlier_one(format):
    words = ["export", "formula.json", "--format", format, "--out", "model"]
    assert main(words) == main(words) == 0


def test_a_workbook_that_was_typed_in_is_kept():
    words = ["export", "formula.json", "--out", "model.xlsx"]
    main(words)
    openpyxl.load_workbook("model.xlsx").save("model.xlsx")
    assert main(words) == 2


def test_export_goes_by_the_suffix_or_prints_text(tmp_path, capsys):
    assert main(["export", "formula.json"]) == 0
    assert "risk = 1 / (1 + exp(-score))" in capsys.readouterr().out
    assert main(["export", "formula.json", "--out", "out/model.R"]) == 0
    assert "predict_risk <-" in (tmp_path / "out" / "model.R").read_text()


def test_another_spelling_of_categories_and_an_empty_marker_are_warnings(tmp_path, capsys):
    (tmp_path / "new.csv").write_text(HEADING + "61,a,1,post,2,,35\n")
    assert main(PREDICT) == 0
    said = capsys.readouterr().out
    assert "'HE4' are missing" in said and "'Menopause' are categories" in said
