import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evomarker.learners.training import usual_ranges


@given(st.floats(-1e9, 1e9).map(lambda limit: round(limit, 6)), st.floats(1e-3, 1e6))
def test_the_usual_range_holds_the_values_at_a_detection_limit(limit, width):
    values = np.r_[np.full(60, limit), np.full(40, limit + width)]
    ((low, high),) = usual_ranges(values[:, None])
    assert low <= limit and values.max() <= high
    assert high - low <= 1.25 * width
