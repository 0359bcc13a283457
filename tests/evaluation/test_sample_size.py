"""The expected sizes are those of pmvalsampsize 0.2.1, which simulates and rounds its errors."""

import numpy as np
import pytest
from evaluation_cases import predictions_of
from pytest import approx
from scipy import special, stats

from evomarker.evaluation.external import sample_size
from evomarker.outcomes import TimeToEvent

GRID = (np.arange(200_000) + 0.5) / 200_000


@pytest.mark.parametrize(
    ("share", "risks", "wanted"),
    [
        (0.43, lambda: special.betaincinv(1.33, 1.75, GRID[50::100]), (510, 2136, 308)),
        (0.018, lambda: special.expit(stats.norm(-5, 2.5).ppf(GRID)), (20975, 4544, 4252)),
    ],
)
def test_rileys_criteria(share, risks, wanted):
    risks = risks()
    found = (
        sample_size.for_observed_over_expected(share),
        sample_size.for_slope(risks, np.ones(len(risks))),
        sample_size.for_auc(share, 0.8),
    )
    assert found == approx(wanted, rel=0.01)


def test_rare_cases_and_censoring_take_more_patients_and_flat_risks_have_no_slope():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=2000)
    time, lost = rng.exponential(np.exp(-scores)), rng.uniform(0, 1.5, 2000)
    censored = TimeToEvent(np.minimum(time, lost), 1 * (time < lost), (0.7,))
    y = time <= 0.7

    def needed(*given, **keys):
        return sample_size.validation_sizes(predictions_of(*given, **keys))

    plain = needed(y, scores)["auc"]
    assert plain.cases == approx(plain.patients * y.mean(), abs=1)
    assert needed(censored.y, scores, survival=censored)["auc"].patients > 1.3 * plain.patients
    rare = needed(y, scores, prevalence=0.01)["auc"]
    assert rare.patients > 20 * plain.patients and rare.cases < plain.cases
    assert "calibration_slope" not in needed(y, 0 * scores)
