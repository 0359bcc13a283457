import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from contract import ReadableContract
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from evomarker import FormulaClassifier, PointsClassifier, SurvivalPoints, load_model
from evomarker.learners.points.cutoffs import roundest
from evomarker.model.bedside.points import points_card
from evomarker.model.export import export_model
from evomarker.model.storage import save_model
from evomarker.outcomes import TimeToEvent

STAGES = ["I", "II", "III", "IV"]


class TestPoints(ReadableContract):
    learner = PointsClassifier(max_markers=3)
    cuts_at_half_risk = True


def cohort(n_rows=600, seed=0):
    """Markers of each kind, with gaps, and their true log odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 90, n_rows),
            "CA <125>": np.exp(rng.normal(3.5, 1, n_rows)).round(1),
            "albumin": rng.normal(40, 5, n_rows).round(1),
            "stage": rng.choice(STAGES, n_rows),
            "smoker": rng.integers(0, 2, n_rows),
            "noise": rng.normal(size=n_rows),
        }
    )
    score = 0.04 * (X.age - 60) + np.log(X["CA <125>"] / 33) - 0.13 * (X.albumin - 40)
    score += X.stage.map(dict(zip(STAGES, (-1, -1, 0, 1.2), strict=True))) - X.smoker + 0.5
    return X.mask(rng.random(X.shape) < 0.04), score.to_numpy(), rng


@pytest.fixture(scope="module")
def fitted():
    X, score, rng = cohort()
    y = score + rng.logistic(size=len(X)) > 0
    return PointsClassifier(random_state=0).fit(X, y), X, y


def text_card(model):
    """Each marker's bands and each total's risks, from the text export alone."""
    _, bands, totals, *_ = export_model(model, "text").decode().split("\n\n")
    markers = {}
    for line in bands.splitlines()[1:]:
        name, words, points = re.split(r"\s{2,}", line)
        own = markers.setdefault(name, {}) if name else own  # noqa: F821
        own[words] = int(points)
    rows = (re.split(r"\s{2,}", line) for line in totals.splitlines()[1:])
    return markers, {int(total): risks for total, *risks in rows}


def page_card(model):
    page = export_model(model, "html").decode()
    bands, totals = re.search(r'"bands">(.*?)"totals">(.*?)</div>', page, re.S).groups()
    markers = {
        unescape(name): {
            unescape(words): int(points)
            for words, points in re.findall(r">([^<>]+) <b>(\d+) <small>", cells)
        }
        for name, cells in re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', bands, re.S)
    }
    rows = re.findall(r'<th scope="row">(\d+)</th>(.*?)</tr>', totals)
    return markers, {
        int(total): re.findall("<td>(.*?)<", unescape(risks)) for total, risks in rows
    }


def fits(value, words):
    if pd.isna(value) or words == "not measured":
        return pd.isna(value) and words == "not measured"
    if isinstance(value, str):
        return value in words.split(", ")
    low, high = re.search(r"over ([-\d.]+)", words), re.search(r"up to (.+)|(.+) or less", words)
    if not (low or high):
        return value == float(words)
    return (not low or value > float(low[1])) and (not high or value <= float(high[1] or high[2]))


def assert_adds_up(card, model, X, columns):
    markers, risks = card
    patients = [X[:40]]
    for name, bands in markers.items():
        cuts = [float(one) for one in re.findall(r"over ([-\d.]+)", " ".join(bands))]
        edges = [*cuts, *np.nextafter(cuts, np.inf), np.nan]
        patients += [X[:2].assign(**{name: value}) for value in edges]
    patients = pd.concat(patients, ignore_index=True)
    wanted = model.predictions(patients, score_all=True)
    for at, patient in patients.iterrows():
        total = 0
        for name, bands in markers.items():
            (points,) = (one for words, one in bands.items() if fits(patient[name], words))
            total += points
        assert total == wanted.score[at]
        read = [float(one.strip("<>% ")) / 100 for one in risks[total]]
        assert read == pytest.approx(list(wanted.loc[at, columns]), abs=0.001)


@pytest.mark.parametrize("read", [text_card, page_card])
def test_the_printed_card_adds_up_to_the_risk(fitted, read, tmp_path):
    learner, X, _ = fitted
    model = load_model(save_model(learner.model_, tmp_path / "points"))
    assert set(read(model)[0]) == set(X) - {"noise"}
    for one in (model, model.at_prevalence(0.03)):
        assert_adds_up(read(one), one, X, ["risk"])


def test_the_card_gives_the_risk_at_each_horizon():
    X, score, rng = cohort()
    time = rng.exponential(8 * np.exp(-score / 2))
    outcome = TimeToEvent(time.clip(max=12), 1 * (time < 12), (5.0, 2.0, 10.0), "years")
    model = SurvivalPoints(random_state=0).fit(X, outcome).model_
    assert list(points_card(model).risks) == ["2-year risk", "5-year risk", "10-year risk"]
    assert_adds_up(page_card(model), model, X, ["risk_2", "risk_5", "risk_10"])
    risks = model.predict_risk(X, [2, 5, 10]).mean(axis=0)
    assert risks == pytest.approx([np.mean(time < one) for one in (2, 5, 10)], abs=0.02)


def test_bands_are_few_round_and_in_one_direction(fitted):
    markers = text_card(fitted[0].model_)[0]
    for name, sign in {"age": 1, "CA <125>": 1, "albumin": -1, "smoker": -1}.items():
        *bands, _ = markers[name].items()
        points = [one for _, one in bands]
        assert 2 <= len(points) <= 4
        assert (sign * np.diff(points) > 0).all()
        assert min(points) == 0
        assert max(points) <= 9
        cuts = re.findall(r"[\d.]+", " ".join(dict(bands)))
        assert all(len(cut.strip("0.").replace(".", "")) <= 2 for cut in cuts)
    assert list(markers["smoker"]) == ["0", "1", "not measured"]


def test_risks_are_calibrated_and_near_the_formulas(fitted):
    learner, X, y = fitted
    assert learner.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.001)
    new, score, rng = cohort(5000, seed=1)
    outcome = score + rng.logistic(size=len(new)) > 0
    own, smooth = (
        roc_auc_score(outcome, one.predict_proba(new)[:, 1])
        for one in (learner, FormulaClassifier(random_state=0).fit(X, y))
    )
    assert own > smooth - 0.02


def test_a_forced_marker_gets_points_and_a_direction_is_kept(fitted):
    _, X, y = fitted
    learner = PointsClassifier(3, forced=["noise"], directions={"CA <125>": "down"}).fit(X, y)
    assert "noise" in learner.markers_
    assert "CA <125>" not in learner.markers_


def test_other_models_have_no_card(fitted):
    assert points_card(FormulaClassifier(2).fit(*fitted[1:]).model_) is None


@settings(max_examples=60, derandomize=True)
@given(st.floats(-1e6, 1e6).filter(lambda x: not 0 < abs(x) < 1e-9), st.floats(1e-7, 1e4))
def test_the_roundest_number_lies_in_its_range(low, width):
    assert low <= roundest(low, low + width)[0] < low + width


def test_round_numbers_come_first():
    ranges = [(33, 47), (33, 38), (0.0021, 0.0024), (-13, -3), (-1, 4), (95, 130), (1, 2)]
    assert [roundest(*one)[0] for one in ranges] == [40, 35, 0.0021, -10, 0, 100, 1]
