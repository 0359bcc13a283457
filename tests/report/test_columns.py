import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from evomarker.report.render.blocks import Table
from evomarker.report.render.columns import lay_out
from evomarker.report.render.document import fragment


def table_of(cells):
    return Table("t", "", pd.DataFrame([1]), cells)


@given(st.lists(st.integers(1, 40), min_size=2, max_size=30))
def test_every_column_is_shown_once_in_a_part_that_fits(widths):
    cells = {str(at): ["9" * width] for at, width in enumerate(widths)}
    layout = lay_out(table_of(cells))
    assert [one.heading for part in layout.parts for one in part[1:]] == list(cells)[1:]
    assert all(part[0].heading == "0" for part in layout.parts)
    assert all(sum(len(one.cells[0]) for one in part) < 108 for part in layout.parts)
    assert layout.stacked or sum(widths) < 50


def test_a_name_does_not_part_at_its_hyphen_and_stays_text():
    html = fragment("", ["CA19-9, held-out and X<b>-1"])
    assert '<span class="name">CA19-9,</span> held-out' in html
    assert "<b>" not in html
