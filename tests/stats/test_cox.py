from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import shared_file

from evomarker.stats.aalen_johansen import aalen_johansen
from evomarker.stats.cox import Cox, proportional_hazards_test
from evomarker.stats.kaplan_meier import kaplan_meier
from evomarker.stats.newton import minimise
from evomarker.stats.risk_sets import RiskSets

FIXTURES = Path(__file__).parent / "fixtures"
COHORT = {name: one.to_numpy() for name, one in pd.read_csv(FIXTURES / "survival.csv").items()}
R = pd.read_csv(FIXTURES / "survival_r.csv").groupby(["case", "what"])["value"].apply(list)
TIME, CAUSE, ONES = COHORT["time"], COHORT["cause"], np.ones(120)
DESIGN, TIMES = np.array([COHORT["a"], COHORT["b"]]), np.array([2, 5, 10])


def agrees(found, case, what):
    assert_allclose(np.ravel(found), R[case, what], rtol=1e-6)


def baselines(loss, fit):
    return [one.at(TIMES) for one in loss.baselines(fit.scores).values()]


@pytest.mark.parametrize("case", ["efron", "breslow", "efron full", "breslow full"])
def test_cox_agrees_with_r_with_ties_weights_and_strata(case):
    weights, strata = (COHORT["weight"], COHORT["stratum"]) if "full" in case else (ONES, None)
    loss = Cox(RiskSets.of(TIME, CAUSE == 1, weights, strata, case.split()[0]), weights)
    fit = minimise(loss, DESIGN, tolerance=1e-16)
    agrees(fit.coefficients, case, "coefficients")
    agrees(-fit.value, case, "log likelihood")
    agrees(np.linalg.inv(fit.curvature), case, "covariance")
    agrees(loss.robust_covariance(fit.scores, DESIGN, COHORT["patient"]), case, "robust")
    agrees(baselines(loss, fit), case, "baseline")
    tests = proportional_hazards_test(loss, fit.scores, DESIGN, TIME)
    agrees([one.chi_squared for one in tests], case, "zph")


def test_a_penalty_and_an_offset_agree_with_r():
    loss = Cox(RiskSets.of(TIME, CAUSE == 1), ONES)
    fit = minimise(loss, DESIGN, ridge=4.0, offset=COHORT["stratum"])
    agrees(fit.coefficients, "penalised", "coefficients")


@pytest.mark.parametrize("case", ["finegray", "finegray strata"])
def test_fine_gray_agrees_with_r(case):
    strata = COHORT["stratum"] if "strata" in case else None
    loss = Cox(RiskSets.of(TIME, CAUSE, strata=strata), ONES)
    fit = minimise(loss, DESIGN)
    agrees(fit.coefficients, case, "coefficients")
    agrees(loss.robust_covariance(fit.scores, DESIGN), case, "robust")
    agrees(baselines(loss, fit), case, "baseline")


def test_weighted_fine_gray_agrees_with_cmprsk_on_repeated_rows():
    weights = COHORT["weight"]
    loss = Cox(RiskSets.of(COHORT["apart"], CAUSE, weights, ties="breslow"), weights)
    fit = minimise(loss, DESIGN)
    agrees(fit.coefficients, "crr", "coefficients")
    agrees(baselines(loss, fit), "crr", "baseline")


@pytest.mark.parametrize("weighted", [False, True])
def test_aalen_johansen_agrees_with_r(weighted):
    curve = aalen_johansen(TIME, CAUSE, COHORT["weight"] if weighted else None)
    for what in ("incidence", "se"):
        agrees(curve.set_index("time")[what][TIMES], f"incidence {str(weighted).upper()}", what)


def test_without_competing_events_the_incidence_and_its_band_are_kaplan_meiers():
    curve, survival = aalen_johansen(TIME, CAUSE > 0), kaplan_meier(TIME, CAUSE > 0)
    assert_allclose(curve[["incidence", "low", "high"]], 1 - survival[["survival", "high", "low"]])


def test_several_weightings_are_fits_of_their_own():
    rng, sets = np.random.default_rng(0), RiskSets.of(TIME, CAUSE, strata=COHORT["stratum"])
    weights, scores = rng.integers(0, 3, (4, 120)).astype(float), rng.normal(size=(4, 120))
    value, gradient = Cox(sets, weights).value_and_gradient(scores + 800)
    alone = [Cox(sets, w).value_and_gradient(s) for w, s in zip(weights, scores, strict=True)]
    assert value == pytest.approx(sum(one[0] for one in alone))
    assert_allclose(gradient, [one[1] for one in alone], atol=1e-10)


def test_the_trend_says_that_an_early_effect_fades():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (1, 600)).astype(float)
    time = rng.weibull(np.where(x[0], 0.6, 1.6))
    loss = Cox(RiskSets.of(time, np.ones(600)), np.ones(600))
    term, _ = proportional_hazards_test(loss, minimise(loss, x).scores, x, time)
    assert term.p < 1e-6
    assert term.trend < 0


@pytest.mark.parametrize("cohort", ["mgus2", "pbc", "melanoma", "aidssi", "byar_prostate"])
def test_public_cohorts_agree_with_r(cohort):
    def oracle(name):
        table = pd.read_csv(shared_file(f"data/competing/oracle_{name}.csv"))
        return table[table["cohort"] == cohort].groupby("cause")

    def causes(rows, wanted):
        return np.select([rows["event"] == wanted, rows["event"] > 0], [1, 2])

    table = pd.read_csv(shared_file(f"data/competing/{cohort}.csv.gz"))
    for wanted, answers in oracle("aalen_johansen"):
        curve = aalen_johansen(table["time"].to_numpy(), causes(table, wanted))
        at = curve.iloc[np.searchsorted(curve["time"], answers["time"], side="right") - 1]
        assert_allclose(at[["incidence", "se"]], answers[["cif", "se"]], rtol=1e-6)
    for wanted, answers in oracle("fine_gray"):
        rows = table.dropna(subset=[one for one in table if answers.term.str.contains(one).any()])
        design = pd.get_dummies(rows, prefix_sep="")[answers["term"]].to_numpy(float).T
        sets = RiskSets.of(rows["time"].to_numpy(), causes(rows, wanted), ties="breslow")
        loss = Cox(sets, np.ones(len(rows)))
        fit = minimise(loss, design)
        # cmprsk counts events as still open to censoring at their time, and allows for
        # the estimation of the censoring weights.
        assert (abs(fit.coefficients - answers["coef"]) < 0.02 * answers["se"]).all()
        se = np.sqrt(loss.robust_covariance(fit.scores, design).diagonal())
        assert_allclose(se, answers["se"], rtol=0.02)
