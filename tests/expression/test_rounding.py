import numpy as np
import pytest

from evomarker.expression.rounding import significant, significant_each


@pytest.mark.parametrize("digits", [1, 2, 4])
def test_rounding_many_values_gives_the_very_doubles_of_rounding_each(digits):
    rng = np.random.default_rng(digits)
    ties = rng.integers(-2000, 2000, 2000) / 10.0 ** rng.integers(-2, 6, 2000)
    spread = rng.normal(size=2000) * 10.0 ** rng.integers(-30, 30, 2000)
    edges = [0, 1, 10, 0.001, 999.9999999999999, 2.675, 1e300, 5e-324, np.inf, np.nan]
    values = np.r_[ties, spread, edges]
    for scales in (0 * values.clip(-1, 1), rng.permutation(values), abs(values) / 7):
        wanted = list(map(significant, values, [digits] * len(values), scales))
        np.testing.assert_array_equal(significant_each(values, digits, scales), wanted)
