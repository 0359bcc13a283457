import pytest

from evomarker.data.problems import Problems
from evomarker.errors import DataError


def test_collected_problems_make_one_flat_list():
    inner, outer = Problems(), Problems()
    inner.add("First.", "Second.")
    with outer.collecting():
        inner.raise_any()
    with outer.collecting():
        raise DataError("Third.")
    outer.add("First.")
    with pytest.raises(DataError, match=r"3 problems.\n 1. First.\n 2. Second.\n 3. Third.$"):
        outer.raise_any()
